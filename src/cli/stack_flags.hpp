#pragma once

// The flags that the commands on a stack share, and the request that is made from the stack and lock that they name.

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "stack/request.hpp"

namespace wheelyard::cli {

struct StackFlags {
  std::string file = "wheelyard.toml";
  Strings only;
  Strings packages;
  Strings sets;
  Strings sources;
  std::optional<std::string> channel;
  std::optional<std::string> lock;
  unsigned jobs = 0;  // 0: one per core
};

// The flags that `run` and `plan` share.
struct RequestFlags {
  StackFlags stack;
  Strings stages;
  Strings tests;
  Strings destinations;
  bool publish = false;
  bool fresh = false;
};

void add_file_flag(Command& command, std::string& file);
// All of StackFlags but --only and --package.
void add_choice_flags(Command& command, StackFlags& flags);
void add_stack_flags(Command& command, StackFlags& flags);
void add_request_flags(Command& command, RequestFlags& flags);

// The request's lock is that of --lock, checked against the stack. Its choices include those of the command line. It
// has no entries for the packages that --source names, nor for packages whose pins are in their sources.
stack::Request make_request(const StackFlags& flags);
// A run that does not build, and is given no lock, takes that of the wheels that were handed over.
stack::Request make_request(const RequestFlags& flags);

}  // namespace wheelyard::cli
