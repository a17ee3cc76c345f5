#include <exception>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/platform.hpp"
#include "cli/command.hpp"
#include "cli/wheel_patterns.hpp"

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
    Strings arguments = cli::with_wheel_patterns_expanded(start_program(argc, argv));
    std::vector<char*> words = mapped(arguments, [](std::string& argument) { return argument.data(); });
    return cli::run_command_line(static_cast<int>(words.size()), words.data(), cli::add_commands);
  } catch (const Error& error) {
    console::error(error.what(), error.hint());
    return error.exit_code();
  } catch (const Interrupted& interruption) {
    console::error(interruption.what());
    return interruption.exit_code();
  } catch (const std::exception& error) {
    console::error(error.what());
    return 1;
  }
}
