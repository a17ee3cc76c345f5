#include <fmt/core.h>

#include <memory>

#include "base/io/console.hpp"
#include "cli/run_request.hpp"
#include "run/freeze.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::cli {

void add_lock_command(Command& program) {
  struct Flags {
    StackOptions stack;
    std::optional<std::string> output;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = program.subcommand("lock", "Freeze commits, pins, wheels, requirements, images and the date");
  add_stack_options(command, flags->stack);
  command.option("-o,--output", flags->output, "Where to write it (default: wheelyard.lock, beside the stack file)")
      .value_name("FILE");
  command.flag("--json", flags->json, "Also print the lock");
  command.examples({"wheelyard lock --channel nightly", "wheelyard lock --lock last-green --source backend=pull/42"});
  command.action([flags] {
    stack::Request request = make_request(flags->stack);
    request.lock_file.clear();
    const stack::Lock lock = run::make_lock(request);
    const fs::path path = flags->output ? fs::absolute(*flags->output) : request.stack.root / "wheelyard.lock";
    write_file_atomic(path, stack::format_lock(lock));
    console::message(fmt::format("wrote {}: {}, {}, {}; channel {}, date {}", stack::path_for_user(path),
                                 count_of(lock.sources.size(), "source"),
                                 count_of(lock.requirements.size(), "set of requirements", "sets of requirements"),
                                 count_of(lock.images.size(), "image"), lock.choices.channel, lock.date));
    if (flags->json) console::print(stack::format_lock(lock));
    return 0;
  });
}

}  // namespace wheelyard::cli
