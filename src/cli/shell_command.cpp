#include "base/error.hpp"
#include "cli/stack_flags.hpp"
#include "run/run.hpp"

namespace wheelyard::cli {
namespace {

struct ShellFlags {
  StackFlags stack;
  std::string cell;
  std::string package;
  std::string step = "build";
  std::string script;
};

int open_shell(ShellFlags& flags) {
  flags.stack.only = {flags.cell};
  flags.stack.packages = {flags.package};
  stack::Request request = make_request(flags.stack);
  if (request.cells.size() > 1) {
    const Strings ids = mapped(request.cells, &stack::Cell::id);
    throw UsageError("'" + flags.cell + "' matches several cells", "name one of " + join(ids, ", "));
  }
  return run::open_step_shell(std::move(request), flags.step, flags.script);
}

}  // namespace

void add_shell_command(Command& program) {
  Command command = program.subcommand("shell", "Open the environment of a build or a test");
  ShellFlags& flags = command.action(open_shell);
  command.option("CELL", flags.cell, "The cell, or a pattern that matches only one").required();
  command.option("PACKAGE", flags.package, "The package").required();
  command.option("--step STEP", flags.step, "build (the default), test or test:NAME");
  command.option("-c,--command SCRIPT", flags.script, "Run this script there, and exit with its code");
  add_choice_flags(command, flags.stack);
  command.examples({"wheelyard shell cp312-manylinux_x86_64-xpu backend",
                    "wheelyard shell 'cp312-*-cpu' backend --step test -c 'pytest -x {source}/test'"});
}

}  // namespace wheelyard::cli
