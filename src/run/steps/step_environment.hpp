#pragma once

// Where a build or a test runs: its folders, its Python environment on the host or in a container, and the values of
// its placeholders.

#include <functional>
#include <memory>
#include <string>

#include "environment/install/installer.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

class SharedSetup;

class StepEnvironment {
 public:
  struct Options {
    fs::path folder;
    bool keep = false;                // what an earlier run left in the folder stays
    bool only_inputs = false;         // it is given the files of the build, not the whole source
    bool whole_source = false;        // with `only_inputs`: that applies to {root} alone
    bool with_source = true;          // false sets {source}, and does not write the files
    stack::Templates more_templates;  // of another step that uses the build's environment
    stack::Placeholders values;       // more placeholders
    Variables variables;
  };

  // Writes out the sources and starts the environment. Nothing is installed yet.
  StepEnvironment(const StepArgs& step, Options options);

  // Installs the requirements and the wheels of the package's needs. A test also gets the package's wheel.
  void install(const StepArgs& step);
  // For the step's shell, with the placeholders filled in.
  script::Script script_of(const stack::Template& script) const { return script.script(settings_.shell, values_); }
  // Runs a script in the working folder; `what` names it if it fails.
  void run(const stack::Template& script, const std::string& what, const std::string& hint = {},
           const Variables& variables = {});
  // Runs a script and records what it prints.
  bool probe(const std::string& name, const stack::Template& script, report::StepRecord& record);
  // Runs `body`, and then, even if it fails, keeps the artifacts and records what is installed. The `report` scripts
  // run too, unless `body` returns false because the step is skipped. It may throw environment::SharedFileChanged.
  void with_evidence(const StepArgs& step, const std::function<bool()>& body);

  // Call it when the environment is about to be removed.
  void unlink_wheels();

  // Whether a program may have looked into the git repository of a source since it was written.
  bool may_have_read_history() const;

  environment::Environment& runner() { return *environment_; }
  environment::Installer& installer() { return *installer_; }
  const stack::Placeholders& values() const { return values_; }
  // The project's folder for a build; for a test, an empty one.
  const fs::path& working_folder() const { return working_folder_; }
  const fs::path& source() const { return source_; }
  fs::path out() const { return options_.folder / "out"; }

 private:
  struct OnlyFolders {};

  // Writes out the sources, and starts nothing.
  StepEnvironment(OnlyFolders /*tag*/, const StepArgs& step, Options options);
  void share_setup(const StepArgs& step, const std::string& python, environment::Spec& own);
  stack::Templates templates() const;
  void write_sources(lock::Sources& sources);
  environment::Spec spec(const StepArgs& step);
  void link_wheels(const StepArgs& step, const Strings& packages, const Strings& lines, const Strings& pins);
  void gather_evidence(const StepArgs& step, bool with_reports);

  stack::PackageInCell package_;
  const stack::Test* test_;  // null in the build's environment
  Options options_;
  const stack::Step& settings_;
  std::shared_ptr<Log> log_;
  stack::Placeholders values_;
  std::vector<fs::path> git_heads_;  // every program that opens a repository reads its HEAD
  fs::path source_;
  fs::path working_folder_;
  std::shared_ptr<const SharedSetup> shared_setup_;  // must outlive the container, which starts from its image
  std::unique_ptr<environment::Environment> environment_;
  std::unique_ptr<environment::Installer> installer_;
};

// With `keep`, what an earlier build left in the folder stays.
StepEnvironment::Options build_environment_options(const StepArgs& step, bool keep);
StepEnvironment::Options test_environment_options(const StepArgs& step);

}  // namespace wheelyard::run
