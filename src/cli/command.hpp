#pragma once

// Declares commands and their flags, and parses the command line. It wraps CLI11, whose header is slow to compile, so
// that only one file includes it.

#include <functional>
#include <optional>
#include <string>

#include "base/text/text.hpp"
#include "cli/usage.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
class Option;
}  // namespace CLI

namespace wheelyard::cli {

// A flag or argument that has been declared. Its methods can be chained.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required();
  Option choices(const Strings& values);
  // What the help calls the value, as in "DIR".
  Option value_name(const std::string& name);
  // A variable that supplies the value when the flag is absent. An empty one counts as unset.
  Option env(const std::string& variable);

 private:
  CLI::Option* option_;
};

// The program or one of its commands. In its methods, `names` is "-w,--wheel-dir" for a flag and "WHEEL" for a
// positional argument. The targets must outlive the parse: keep them in a shared_ptr that the action captures.
class Command {
 public:
  Command(CLI::App& app, std::function<int()>& chosen_action) : app_(&app), chosen_action_(&chosen_action) {}

  Command subcommand(const std::string& name, const std::string& summary);
  Option flag(const std::string& names, bool& target, const std::string& help);
  Option option(const std::string& names, std::string& target, const std::string& help);
  Option option(const std::string& names, std::optional<std::string>& target, const std::string& help);
  Option option(const std::string& names, unsigned& target, const std::string& help);
  // A flag takes one value each time it is given; a positional argument takes all that remain.
  Option option(const std::string& names, Strings& target, const std::string& help);
  // Example command lines for the end of the help. Every command must have some; a test parses them.
  void examples(const Strings& lines);
  // What has been declared so far.
  Usage usage() const;
  // Sets the function that runs the command and returns the exit code.
  void action(std::function<int()> body);

 private:
  CLI::App* app_;
  std::function<int()>* chosen_action_;
};

// Parses the command line against what `declare` adds, and runs the chosen command.
int run_command_line(int argc, char** argv, const std::function<void(Command&)>& declare);

}  // namespace wheelyard::cli
