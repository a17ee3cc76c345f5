#pragma once

// The stack file's [ci] table, from which `wheelyard ci` generates workflows.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stack/cell.hpp"
#include "stack/settings.hpp"

namespace wheelyard::stack {

// [ci.inputs.NAME]: an input of manual and called runs.
struct CiInput {
  std::string name;
  Strings keys;  // the key `set`
  std::string description;
  Strings choices;
};

// [[ci.before]] and [[ci.after]]: a step that the user adds to the jobs. Members are named as in GitHub Actions.
struct CiStep {
  Strings jobs;     // the kinds of job that get it
  Selector select;  // the cells whose jobs get it
  bool before_checkout = false;
  std::string name;
  std::string id;
  std::string condition;  // the key `if`
  std::string uses;
  StringMap with;
  std::string run;
  std::string shell;
  std::string working_directory;
  StringMap env;
  bool continue_on_error = false;
  uint64_t timeout_minutes = 0;
};

struct CiSettings {
  std::string name = "wheels";
  std::string install;  // script; empty for the default
  std::string wheelyard_wheels;
  Strings on = {"push", "pull_request", "workflow_dispatch"};
  Strings branches = {"main"};
  Strings tags = {"v*"};
  Strings paths;
  Strings schedule;
  std::string push_channel = "dev";
  std::string tag_channel = "release";
  std::string pull_request_channel = "dev";
  std::string schedule_channel = "nightly";
  std::string manual_channel = "dev";
  std::string pull_request_lock;  // "last-green", or a file; empty for a fresh one
  std::vector<CiInput> inputs;
  Strings runner = {"ubuntu-24.04"};
  Strings secrets;
  std::string owner;
  uint64_t max_parallel = 0;
  uint64_t retention_days = 14;
  uint64_t timeout = uint64_t{6} * 3600;
  std::optional<bool> cancel_in_progress;  // by default, only for pull requests
  std::string group = "cell";              // cell, platform
  bool job_per_package = false;
  bool submodules = false;
  std::optional<uint64_t> fetch_depth;  // by default all history if a build may read it, and otherwise one commit
  bool setup_python = true;
  std::vector<CiStep> before;
  std::vector<CiStep> after;

  bool groups_by_platform() const { return group == "platform"; }
};

}  // namespace wheelyard::stack
