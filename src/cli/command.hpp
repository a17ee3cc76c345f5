#pragma once

// Declares commands and their flags, and parses the command line. It wraps CLI11, whose header is slow to compile, so
// that only one file includes it.

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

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
  // The help lists the values, unless `summary` stands for them.
  Option choices(const Strings& values, const std::string& summary = {});
  // A variable that supplies the value when the flag is absent. An empty one counts as unset.
  Option env(const std::string& variable);

 private:
  CLI::Option* option_;
};

// The program or one of its commands. In its methods, `names` is "-w,--wheel-dir DIR" for a flag with a value, and
// "WHEEL" for a positional argument. The targets must outlive the parse, as those that `action` returns do.
class Command {
 public:
  Command(CLI::App& app, std::function<int()>& chosen_action) : app_(&app), chosen_action_(&chosen_action) {}

  Command subcommand(const std::string& name, const std::string& summary);
  Option flag(const std::string& names, bool& target, const std::string& help);
  // A flag that turns off what is on by default.
  Option negative_flag(const std::string& names, bool& target, const std::string& help);
  Option option(const std::string& names, unsigned& target, const std::string& help);
  // For a string or a path, which may be optional. As in Python's argparse, the last of several values wins.
  template <class Target>
  Option option(const std::string& names, Target& target, const std::string& help) {
    return single_value(names, help, [&target](const std::string& value) { target = value; });
  }
  // A flag takes one value each time it is given; a positional argument takes all that remain.
  template <class Item>
  Option option(const std::string& names, std::vector<Item>& target, const std::string& help) {
    return many_values(names, help, [&target](const Strings& values) { target.assign(values.begin(), values.end()); });
  }
  // Example command lines for the end of the help. Every command must have some; a test parses them.
  void examples(const Strings& lines);
  // What has been declared so far.
  Usage usage() const;
  // Sets the function that runs the command and returns the exit code.
  void action(std::function<int()> body);
  // The same for a function of the command's flags, which returns nothing if the exit code is always 0. Returns the
  // flags that it will be called with, for declaring their options.
  template <class Result, class Flags>
  std::remove_const_t<Flags>& action(Result (*body)(Flags&)) {
    const auto flags = std::make_shared<std::remove_const_t<Flags>>();
    action([flags, body] {
      if constexpr (std::is_void_v<Result>) {
        body(*flags);
        return 0;
      } else {
        return body(*flags);
      }
    });
    return *flags;
  }

 private:
  using StoreOne = std::function<void(const std::string&)>;
  using StoreAll = std::function<void(const Strings&)>;
  Option single_value(const std::string& names, const std::string& help, const StoreOne& store);
  Option many_values(const std::string& names, const std::string& help, const StoreAll& store);

  CLI::App* app_;
  std::function<int()>* chosen_action_;
};

// Parses the command line against what `declare` adds, and runs the chosen command.
int run_command_line(int argc, char** argv, const std::function<void(Command&)>& declare);

}  // namespace wheelyard::cli
