#pragma once

// The flags that the commands on a stack share, and loading the stack and the lock that they name.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "stack/lock.hpp"
#include "stack/stack.hpp"

namespace wheelyard::cli {

struct StackOptions {
  std::string file = "wheelyard.toml";
  Strings only;
  Strings packages;
  Strings sets;
  Strings sources;
  std::optional<std::string> channel;
  std::optional<std::string> lock;
  unsigned jobs = 0;  // 0: one per core
};

void add_file_option(Command& command, std::string& file);
// -f, --only, --package, --set, --source, --channel, --lock and --jobs.
void add_stack_options(Command& command, StackOptions& options);
// The same without --only and --package.
void add_choice_options(Command& command, StackOptions& options);

struct OpenedStack {
  stack::Stack stack;
  std::vector<stack::Cell> cells;  // after --only
  Strings packages;                // of --package, known to exist; empty for all
  // The lock of --lock, checked against the stack. Its choices include those of the command line. It has no entries for
  // the packages that --source names, nor for packages whose pins are in their sources.
  std::optional<stack::Lock> lock;
  unsigned jobs = 1;
};

// `last_green` fetches the text of the lock that "--lock last-green" means, or throws.
using LastGreen = std::function<std::string(const stack::Stack&, const std::vector<stack::Cell>&)>;
OpenedStack open_stack(const StackOptions& options, const LastGreen& last_green = {});

}  // namespace wheelyard::cli
