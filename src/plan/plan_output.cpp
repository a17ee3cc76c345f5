#include "plan/plan_output.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/os/parallel.hpp"
#include "base/text/json.hpp"
#include "plan/facts.hpp"
#include "plan/host.hpp"
#include "report/terminal.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {
namespace {

stack::Lock lock_of_last_run(const stack::Stack& stack) {
  try {
    return stack::read_lock(stack::Workspace(stack).lock());
  } catch (const Error&) {
    return {};
  }
}

constexpr int plan_format = 1;

Json step_json(const Plan& plan, const PlannedStep& step) {
  static const stack::Step none;
  const bool is_image = step.stage == Stage::image;
  const stack::Step& environment = is_image || !step.environment ? none : *step.environment;
  const auto ids_of = [&](const std::vector<size_t>& indexes) {
    Strings ids;
    for (const size_t index : indexes) add_unique(ids, plan.steps[index].id);
    return ids;
  };
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(18);  // an ordered object copies all its members each time that it grows
  json["id"] = step.id;
  json["stage"] = name_of(step.stage);
  json["cell"] = is_image ? "" : step.package.cell().id;
  json["package"] = is_image || !step.package.settings ? "" : step.package.name();
  json["name"] = step.name;
  json["needs"] = ids_of(step.needs);
  json["after"] = ids_of(step.after);
  json["action"] = name_of(step.action);
  json["reasons"] = step.reasons;
  json["unresolved"] = step.unresolved;
  json["follows"] = step.follows;
  json["uncacheable"] = step.uncacheable;
  json["key"] = step.key;
  json["image"] = environment.image;
  json["runner"] = environment.runner;
  json["timeout"] = environment.timeout;
  json["allow_failure"] = step.allow_failure;
  return json;
}

std::string plan_json(const stack::Request& request, const Plan& plan, lock::InputResolver& resolver) {
  Json json = {{"format", plan_format},
               {"stack_file", request.stack.file.filename().string()},
               {"channel", request.stack.choices.channel},
               {"date", resolver.date()},
               {"sources", Json::array()},
               {"cells", Json::array()}};
  for (const report::SourceRecord& source : describe_sources(plan, resolver)) {
    json["sources"].push_back({{"package", source.package},
                               {"kind", source.kind},
                               {"location", source.location},
                               {"ref", source.ref},
                               {"revision", source.revision}});
  }
  for (const PlannedCell& planned : plan.cells) {
    const stack::Cell& cell = planned.resolved.cell;
    json["cells"].push_back({{"id", cell.id},
                             {"platform", cell.platform},
                             {"arch", cell.arch},
                             {"python", cell.python},
                             {"variant", cell.variant},
                             {"packages", planned.packages},
                             {"skipped", planned.skipped}});
  }
  // There can be tens of thousands of steps, so each is printed by itself, on one line.
  Strings steps(plan.steps.size());
  parallel_for(steps.size(), 0, [&](size_t i) { steps[i] = "\n    " + dump_json(step_json(plan, plan.steps[i]), -1); });
  const std::string head = dump_json(json);
  return fmt::format("{},\n  \"steps\": [{}\n  ]\n}}\n", head.substr(0, head.rfind("\n}")), join(steps, ","));
}

std::string describe_action(const PlannedStep& step) {
  Strings notes = step.reasons;
  if (!step.unresolved.empty()) {
    notes.push_back((step.action == Action::unresolved ? "" : "unresolved: ") + join(step.unresolved, ", "));
  }
  return std::string(name_of(step.action)) + (notes.empty() ? "" : ": " + join(notes, "; "));
}

// A row for each package: its steps, and what becomes of its wheel.
std::vector<Strings> cell_rows(const std::vector<const PlannedStep*>& steps) {
  std::vector<Strings> rows;
  const PlannedStep* build = nullptr;
  for (const PlannedStep* step : steps) {
    if (step->stage == Stage::build) {
      build = step;
      rows.push_back({"  " + step->package.name(), step->environment ? "build" : "wheel", describe_action(*step)});
    } else if (step->stage == Stage::publish) {
      rows.push_back({"  " + step->title(), mask_secrets(step->destination->to.written()), ""});
    } else if (build && step->stage != Stage::image) {
      rows.back()[1] += " " + step->title();
      const bool wheel_exists = build->action == Action::reuse || build->action == Action::share;
      if (step->stage == Stage::repair && wheel_exists && !step->reasons.empty()) {
        rows.back()[2] += "; repair anew: " + join(step->reasons, "; ");
      } else if (step->stage == Stage::sdist && wheel_exists && step->action != Action::reuse) {
        rows.back()[2] += "; sdist: " + describe_action(*step);
      }
    }
  }
  return rows;
}

std::string plan_text(const stack::Request& request, const Plan& plan, lock::InputResolver& resolver) {
  std::string text = fmt::format("{}, channel {}, date {}\n", count_of(plan.cells.size(), "cell"),
                                 request.stack.choices.channel, resolver.date());
  std::vector<Strings> sources;
  for (const report::SourceRecord& source : describe_sources(plan, resolver)) {
    const std::string location = source.kind == "path" ? stack::path_for_user(source.location) : source.location;
    sources.push_back({"  " + source.package, source.kind, location + (source.ref.empty() ? "" : " @ " + source.ref),
                       source.revision.empty() ? "unresolved" : source.revision.substr(0, 12)});
  }
  if (!sources.empty()) {
    const bool from_last_run = !resolver.sources().options().last_run.sources.empty();
    text += fmt::format("\nsources{}\n{}", from_last_run ? ", as the last run found them" : "",
                        report::format_table(sources));
  }

  std::map<const PlannedCell*, std::vector<const PlannedStep*>> steps;
  std::map<Action, size_t> builds;
  std::string images;
  std::map<std::string, std::set<std::string>> followed;
  for (const PlannedStep& step : plan.steps) {
    steps[step.cell].push_back(&step);
    if (step.stage == Stage::build) ++builds[step.action];
    for (const std::string& path : step.follows) followed[step.package.name()].insert(path);
    if (step.stage == Stage::image) {
      images += fmt::format("  {}\n", resolver.image(*step.environment, step.package.cell()).value_or(step.name));
    }
  }
  if (!followed.empty()) text += "\npaths outside the sources, followed into the keys\n";
  for (const auto& [package, paths] : followed) text += fmt::format("  {}  {}\n", package, join(paths, ", "));
  if (!images.empty()) text += "\nimages\n" + images;
  for (const PlannedCell& cell : plan.cells) {
    text += "\n" + console::styled(cell.resolved.cell.id, console::Style::bold, console::Stream::out);
    text += cell.skipped.empty() ? "\n" + report::format_table(cell_rows(steps[&cell]))
                                 : ": skipped: " + cell.skipped + "\n";
  }
  Strings counts;
  for (const auto& [action, count] : builds) counts.push_back(fmt::format("{} {}", name_of(action), count));
  return counts.empty() ? text : text + "\nbuilds: " + join(counts, ", ") + "\n";
}

}  // namespace

std::vector<report::SourceRecord> describe_sources(const Plan& plan, lock::InputResolver& resolver) {
  std::vector<report::SourceRecord> sources;
  std::set<std::string> seen;
  for (const PlannedCell& cell : plan.cells) {
    if (!cell.skipped.empty()) continue;
    for (const stack::Settings& package : cell.resolved.packages) {
      const bool is_used = contains(cell.packages, package.name) || contains(cell.packages, package.place_in.package);
      if (!is_used || !seen.insert(stack::source_key(package, cell.resolved.cell)).second) continue;
      try {
        sources.push_back(resolver.sources().describe({&cell.resolved, &package}));
      } catch (const Error&) {
        if (resolver.offline()) throw;
      }
    }
  }
  return sources;
}

std::string describe_plan(const stack::Request& request, bool as_json) {
  Plan plan = plan_for_host(request, as_json ? SkippedSteps::listed : SkippedSteps::left_out);
  lock::LookUpOptions options = look_up_options(request.stack, lock::LookUpOptions::Mode::offline);
  options.snapshots = {.folder = stack::Workspace(request.stack).snapshots(), .is_trusted = !request.fresh};
  if (!request.lock) options.last_run = lock_of_last_run(request.stack);
  lock::InputResolver resolver(request, std::move(options));
  SurroundingsFinder surroundings(resolver, request.jobs);
  forecast(plan, request, resolver, surroundings, cache::Caches(request.stack.cache, false, request.fresh));
  return as_json ? plan_json(request, plan, resolver) : plan_text(request, plan, resolver);
}

}  // namespace wheelyard::plan
