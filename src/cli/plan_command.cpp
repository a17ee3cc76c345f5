#include "base/io/console.hpp"
#include "cli/stack_flags.hpp"
#include "plan/plan_output.hpp"

namespace wheelyard::cli {
namespace {

struct PlanFlags {
  RequestFlags run;
  bool json = false;
};

void print_plan(const PlanFlags& flags) {
  console::print(plan::describe_plan(make_request(flags.run), flags.json));
}

}  // namespace

void add_plan_command(Command& program) {
  Command command =
      program.subcommand("plan", "Print the cells and steps, what would be reused, and why the rest would run");
  PlanFlags& flags = command.action(print_plan);
  add_request_flags(command, flags.run);
  command.flag("--json", flags.json, "Print JSON");
  command.examples({"wheelyard plan", "wheelyard plan --lock wheelyard.lock --json"});
}

}  // namespace wheelyard::cli
