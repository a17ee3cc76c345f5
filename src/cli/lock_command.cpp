#include <fmt/core.h>

#include "base/io/console.hpp"
#include "cli/stack_flags.hpp"
#include "run/freeze.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::cli {
namespace {

struct LockFlags {
  StackFlags stack;
  std::optional<std::string> output;
  bool json = false;
};

void write_lock(const LockFlags& flags) {
  stack::Request request = make_request(flags.stack);
  request.lock_file.clear();
  const stack::Lock lock = run::make_lock(request);
  const fs::path path = flags.output ? fs::absolute(*flags.output) : request.stack.root / "wheelyard.lock";
  write_file_atomic(path, stack::format_lock(lock));
  console::message(fmt::format("wrote {}: {}, {}, {}{}; channel {}, date {}", stack::path_for_user(path),
                               count_of(lock.sources.size(), "source"),
                               count_of(lock.requirements.size(), "set of requirements", "sets of requirements"),
                               count_of(lock.images.size(), "image"),
                               lock.tools.empty() ? "" : ", " + count_of(lock.tools.size(), "tool"),
                               lock.choices.channel, lock.date));
  if (flags.json) console::print(stack::format_lock(lock));
}

}  // namespace

void add_lock_command(Command& program) {
  Command command = program.subcommand("lock", "Freeze commits, pins, wheels, requirements, images and the date");
  LockFlags& flags = command.action(write_lock);
  add_stack_flags(command, flags.stack);
  command.option("-o,--output FILE", flags.output,
                 "Where to write it (default: wheelyard.lock, beside the stack file)");
  command.flag("--json", flags.json, "Also print the lock");
  command.examples({"wheelyard lock --channel nightly", "wheelyard lock --lock last-green --source backend=pull/42"});
}

}  // namespace wheelyard::cli
