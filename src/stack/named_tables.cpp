// [publish.NAME], [ci.inputs.NAME], [[ci.before]] and [[ci.after]].

#include <algorithm>

#include "base/net/url.hpp"
#include "stack/layers.hpp"

namespace wheelyard::stack {
namespace {

// The tables of one kind, with those of one name merged: a --set adds to the file's.
std::vector<Table> merged_tables(const std::vector<Table>& tables, std::string_view kind) {
  std::vector<Table> merged;
  for (const Table& table : tables) {
    if (table.kind != kind) continue;
    const auto same = table.name.empty() ? merged.end() : std::ranges::find(merged, table.name, &Table::name);
    if (same == merged.end()) {
      merged.push_back(table);
    } else {
      append(same->fixed, table.fixed);
    }
  }
  return merged;
}

void check_destination(const Destination& destination, const Origin& origin) {
  const std::string& to = destination.to.written();
  const auto refuse_if = [&](bool wrong, const std::string& what, const std::string& hint) {
    if (wrong) throw origin.error("publish." + destination.name + ": " + what, hint);
  };
  const bool is_pypi = to == "pypi" || to.starts_with("pypi+");
  const bool is_anaconda = to.starts_with("anaconda://");
  const bool is_s3 = to.starts_with("s3://");
  const std::string kinds = "it is a folder, s3://bucket/prefix, pypi, pypi+URL or anaconda://owner/label";
  refuse_if(to.empty(), "'to' is missing", kinds);
  refuse_if(!is_pypi && !is_anaconda && !is_s3 && has_scheme(to), "'to' is no kind of destination", kinds);
  refuse_if(!is_anaconda && destination.on_existing == "overwrite", "only anaconda:// can overwrite",
            "files in an index never change; --respin N gives a rebuild new names");
  refuse_if(is_pypi && destination.kind == "conda", "PyPI takes no conda packages", "remove 'kind'");
  refuse_if(!is_pypi && destination.max_size != 0, "'max-size' is for PyPI", "remove it");
  refuse_if(destination.keep == 0 && destination.grace != Destination().grace, "'grace' needs 'keep'", "add keep = N");
  refuse_if(!is_s3 && !(destination.acl.empty() && destination.endpoint.empty()), "'acl' and 'endpoint' are for s3://",
            "remove them");
  refuse_if(destination.keep != 0 && (is_pypi || is_anaconda || destination.kind == "conda"),
            "'keep' is for an index of wheels in a folder or bucket", "remove it");
}

std::vector<CiStep> read_ci_steps(const std::vector<Table>& tables, const std::string& kind, const fs::path& root) {
  std::vector<CiStep> steps;
  for (const Table& table : merged_tables(tables, kind)) {
    CiStep& step = steps.emplace_back();
    step.jobs = {"build", "test"};
    SettingSlot target;
    target.ci_step = &step;
    apply_all(table.fixed, target, root);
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

std::vector<Destination> read_destinations(const std::vector<Table>& tables, const Stack& stack) {
  std::vector<Destination> destinations;
  for (const Table& table : merged_tables(tables, "publish")) {
    Destination& destination = destinations.emplace_back();
    destination.name = table.name;
    destination.kind.clear();
    destination.on_existing = stack.choices.channel == "nightly" ? "skip" : "refuse";
    SettingSlot target;
    target.destination = &destination;
    apply_all(table.fixed, target, stack.root);
    if (destination.kind.empty())
      destination.kind = destination.to.written().starts_with("anaconda://") ? "conda" : "wheel";
    check_destination(destination, table.origin);
  }
  return destinations;
}

void read_ci_lists(const std::vector<Table>& tables, const Stack& stack, CiSettings& ci) {
  for (const Table& table : merged_tables(tables, "ci.inputs")) {
    CiInput& input = ci.inputs.emplace_back();
    input.name = table.name;
    SettingSlot target;
    target.input = &input;
    apply_all(table.fixed, target, stack.root);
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
