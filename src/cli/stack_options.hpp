#pragma once

// The flags that the stack commands share.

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
  Strings packages;                // of --package, checked; empty for all
  // Of --lock, known to fit. Its choices are the stack's: the lock's own, then the command line's. It has no entries
  // for the packages that --source names, nor for those whose pins they hold.
  std::optional<stack::Lock> lock;
  unsigned jobs = 1;
};

// `last_green` fetches the text of the lock that "--lock last-green" means, or throws.
using LastGreen = std::function<std::string(const stack::Stack&, const std::vector<stack::Cell>&)>;
OpenedStack open_stack(const StackOptions& options, const LastGreen& last_green = {});

}  // namespace wheelyard::cli
