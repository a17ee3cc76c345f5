#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "environment/install/installer.hpp"
#include "run/context.hpp"

namespace wheelyard::run {

// The place where a build or a test happens: its folders, its environment and the values of its placeholders.
class StepEnvironment {
 public:
  struct Options {
    fs::path folder;
    const stack::Test* test = nullptr;  // null for the build's environment
    bool keep = false;                  // what an earlier run left in the folder stays
    bool with_source = true;            // a test gets the source only if it names it, even so
    stack::Templates more_templates;    // of a step that borrows the environment
    stack::Placeholders values;         // on top of those that the site knows
    Variables variables;
  };

  // Writes out the sources and starts the environment. Nothing is installed yet.
  StepEnvironment(StepContext& step, Options options);

  // Installs the requirements with the wheels that the unit needs, and for a test its own.
  void install();
  // For the step's shell, with the placeholders filled in.
  Script prepared(const stack::Template& script) const { return script.script(machine_.shell, values_); }
  // Runs a script in the working folder; `what` names it if it fails.
  void run(const stack::Template& script, const std::string& what, const std::string& hint = {});
  // Runs a script and records what it prints.
  bool probe(const std::string& name, const stack::Template& script, report::StepRecord& record);
  // Runs `body`, and then, even if it fails, records the environment's reports and keeps its artifacts.
  void with_evidence(StepContext& step, const std::function<void()>& body);

  environment::Environment& environment() { return *environment_; }
  environment::Installer& installer() { return *installer_; }
  const stack::Placeholders& values() const { return values_; }
  // The project's folder for a build; for a test, an empty one.
  const fs::path& working_folder() const { return working_folder_; }
  const fs::path& source() const { return source_; }
  fs::path out() const { return options_.folder / "out"; }

 private:
  void write_sources();
  environment::Spec spec(unsigned jobs);
  void gather_evidence(StepContext& step);

  RunContext& run_;
  stack::PackageInCell unit_;
  Options options_;
  const stack::Step& machine_;
  std::shared_ptr<Log> log_;
  stack::Placeholders values_;
  fs::path source_;
  fs::path working_folder_;
  std::unique_ptr<environment::Environment> environment_;
  std::unique_ptr<environment::Installer> installer_;
};

// Where the unit's SDK is installed for steps on that machine.
fs::path sdk_folder_of(lock::InputResolver& resolver, const stack::PackageInCell& unit, const stack::Step& machine);

}  // namespace wheelyard::run
