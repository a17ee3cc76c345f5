#include <exception>

#include "base/console.hpp"
#include "base/error.hpp"
#include "cli/command.hpp"

namespace wheelyard::cli {

#define WHEELYARD_COMMAND(add) void add(Command& program);
#include "cli/commands.inc"
#undef WHEELYARD_COMMAND

void add_commands([[maybe_unused]] Command& program) {
#define WHEELYARD_COMMAND(add) add(program);
#include "cli/commands.inc"
#undef WHEELYARD_COMMAND
}

}  // namespace wheelyard::cli

int main(int argc, char** argv) {
  using namespace wheelyard;
  try {
    return cli::run_command_line(argc, argv, cli::add_commands);
  } catch (const Error& error) {
    console::error(error.what(), error.hint());
    return error.exit_code();
  } catch (const std::exception& error) {
    console::error(error.what());
    return 1;
  }
}
