// Reads and checks [ci.inputs.NAME], [[ci.before]] and [[ci.after]].

#include "stack/layers.hpp"

namespace wheelyard::stack {
namespace {

std::vector<CiStep> read_ci_steps(const std::vector<Table>& tables, const std::string& kind, const fs::path& root) {
  std::vector<CiStep> steps;
  for (const Table& table : merged_tables(tables, kind)) {
    CiStep& step = steps.emplace_back();
    step.jobs = {"build", "test"};
    apply_all(table.fixed, {.ci_step = &step}, root);
    const auto refuse_if = [&](bool wrong, const std::string& what, const std::string& hint) {
      if (wrong) throw table.origin.error(kind + ": " + what, hint);
    };
    refuse_if(step.uses.empty() == step.run.empty(), "a step has either 'uses' or 'run'", "give it one of the two");
    refuse_if(step.uses.empty() && !step.with.empty(), "'with' is for 'uses'", "a script gets its values from 'env'");
    refuse_if(step.run.empty() && !(step.shell.empty() && step.working_directory.empty()),
              "'shell' and 'working-directory' are for 'run'", "remove them");
    refuse_if(step.run.find("${{") != step.run.npos, "an expression in 'run' would become part of the script",
              R"(pass it as data: env = { VALUE = "${{ ... }}" }, and "$VALUE" in the script)");
    refuse_if(!step.select.patterns().empty() && (contains(step.jobs, "lock") || contains(step.jobs, "report")),
              "the lock and report jobs have no cell to select", "give them a step of their own");
  }
  return steps;
}

}  // namespace

void read_ci_lists(const std::vector<Table>& tables, const Stack& stack, CiSettings& ci) {
  for (const Table& table : merged_tables(tables, "ci.inputs")) {
    CiInput& input = ci.inputs.emplace_back();
    input.name = table.name;
    apply_all(table.fixed, {.input = &input}, stack.root);
    if (input.keys.empty()) throw table.origin.error("ci.inputs." + table.name + " sets no key", "add set = \"KEY\"");
    for (const std::string& key : input.keys) {
      with_context(table.origin.to_string() + ": ci.inputs." + table.name, [&] { check_set_key(key, stack.packages); });
    }
  }
  for (const Table& table : tables) {
    const Assignment* install = find_assignment(table.fixed, "ci.install");
    if (install == nullptr || join(install->value.strings(), "").find("${{") == std::string::npos) continue;
    throw install->value.origin.error("ci.install: an expression would become part of the script",
                                      "write the value itself, or put it into $GITHUB_ENV in a [[ci.before]] step");
  }
  ci.before = read_ci_steps(tables, "ci.before", stack.root);
  ci.after = read_ci_steps(tables, "ci.after", stack.root);
}

}  // namespace wheelyard::stack
