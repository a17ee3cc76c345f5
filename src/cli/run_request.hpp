#pragma once

// The flags of `run` and `plan`, and the request that is made from them.

#include "cli/stack_options.hpp"
#include "stack/request.hpp"

namespace wheelyard::cli {

struct RunOptions {
  StackOptions stack;
  Strings stages;
  Strings tests;
  Strings destinations;
  bool publish = false;
};

// The stack's flags, and --stage, --test, --publish and --destination.
void add_run_options(Command& command, RunOptions& options);

stack::Request make_request(const StackOptions& options);
// A run that does not build, and is given no lock, takes that of the wheels that were handed over.
stack::Request make_request(const RunOptions& options);

}  // namespace wheelyard::cli
