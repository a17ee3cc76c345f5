#include <memory>

#include "base/io/console.hpp"
#include "cli/run_request.hpp"
#include "plan/plan_output.hpp"

namespace wheelyard::cli {

void add_plan_command(Command& program) {
  struct Flags {
    RunOptions run;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command =
      program.subcommand("plan", "Print the cells and steps, what would be reused, and why the rest would run");
  add_run_options(command, flags->run);
  command.flag("--json", flags->json, "Print JSON");
  command.examples({"wheelyard plan", "wheelyard plan --lock wheelyard.lock --json"});
  command.action([flags] {
    console::print(plan::describe_plan(make_request(flags->run), flags->json));
    return 0;
  });
}

}  // namespace wheelyard::cli
