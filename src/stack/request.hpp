#pragma once

// What the user asked `run`, `plan` or `lock` for: the stack, and the cells, packages and stages chosen from it.

#include <optional>
#include <string>
#include <vector>

#include "stack/lock.hpp"
#include "stack/stack.hpp"

namespace wheelyard::stack {

// Repair needs the machine that built the wheel, so it is part of `build`.
struct Stages {
  bool image = false;  // builds every declared image; other stages build only those that they use
  bool build = true;
  bool check = true;
  bool test = true;
  bool conda = true;
  bool publish = false;
  bool chosen = false;  // by --stage

  // From the values of --stage and from --publish. Throws a UsageError if they do not go together.
  static Stages parse(const Strings& values, bool publish);
  Strings names() const;
  bool uses_wheels() const { return build || check || test || conda || publish; }
};

struct Request {
  Stack stack;
  std::vector<Cell> cells;
  Strings packages;  // empty for all
  std::optional<Lock> lock;
  unsigned jobs = 1;

  Stages stages;
  Strings tests;         // names; empty for all
  Strings destinations;  // likewise
  bool publish = false;  // publishing and pushing images are allowed
  bool keep_going = false;
  bool incremental = false;
  bool fresh = false;  // nothing is taken from a cache
  unsigned respin = 0;

  // A trial, such as one point of a bisection, prints no progress and leaves the wheelhouse, the logs, the run
  // record and the last green lock as they are.
  bool trial = false;

  // For the command that a failed step prints to repeat itself.
  std::string lock_file;  // if `lock` was read from one
  Strings choice_flags;   // --set, --source and --channel, with their values
};

}  // namespace wheelyard::stack
