#include "plan/plan_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "base/text/json.hpp"
#include "plan/forecast.hpp"
#include "plan/host.hpp"
#include "report/terminal.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {
namespace {

std::optional<stack::Lock> lock_of_last_run(const stack::Workspace& workspace) {
  try {
    return stack::read_lock(workspace.lock());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string step_title(const PlannedStep& step) {
  return std::string(name_of(step.stage)) + (step.name.empty() ? "" : ":" + step.name);
}

// Writes a step as one line of JSON. A large matrix has tens of thousands, and a tree for each would take longer than
// planning them.
class StepLine {
 public:
  explicit StepLine(std::string& text) : text_(text) {}

  void write(const Plan& plan, const PlannedStep& step) {
    static const stack::Step no_machine;
    const bool is_image = step.stage == Stage::image;
    const stack::Step& machine = is_image || !step.machine ? no_machine : *step.machine;
    add("{\"id\":", step.id);
    add(",\"stage\":", name_of(step.stage));
    add(",\"cell\":", is_image ? std::string_view() : step.unit.cell().id);
    add(",\"package\":", is_image || !step.unit.settings ? std::string_view() : step.unit.name());
    add(",\"name\":", step.name);
    add_list(",\"needs\":[", ids_of(plan, step.needs));
    add_list(",\"after\":[", ids_of(plan, step.after));
    add(",\"action\":", name_of(step.action));
    add_list(",\"reasons\":[", step.reasons);
    add_list(",\"unresolved\":[", step.unresolved);
    add(",\"key\":", step.key);
    add(",\"image\":", machine.image);
    add_list(",\"runner\":[", machine.runner);
    text_.append(",\"timeout\":").append(std::to_string(machine.timeout));
    text_ += step.allow_failure ? ",\"allow_failure\":true}" : ",\"allow_failure\":false}";
  }

 private:
  const std::vector<std::string_view>& ids_of(const Plan& plan, const std::vector<size_t>& indexes) {
    ids_.clear();
    for (const size_t index : indexes) {
      if (!contains(ids_, plan.steps[index].id)) ids_.emplace_back(plan.steps[index].id);
    }
    return ids_;
  }

  void add(std::string_view before, std::string_view value) {
    const auto is_plain = [](unsigned char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    text_ += before;
    if (!std::ranges::all_of(value, is_plain)) {
      text_ += dump_json(value, -1);
      return;
    }
    text_ += '"';
    text_ += value;
    text_ += '"';
  }

  template <class Texts>
  void add_list(std::string_view before, const Texts& values) {
    text_ += before;
    for (const auto& value : values) add(&value == values.data() ? "" : ",", value);
    text_ += ']';
  }

  std::string& text_;
  std::vector<std::string_view> ids_;
};

std::string plan_json(const stack::Request& request, const Plan& plan, lock::InputResolver& resolver) {
  Json json = {{"format", plan_format},
               {"stack_file", request.stack.file.filename().string()},
               {"channel", request.stack.choices.channel},
               {"date", resolver.date()},
               {"sources", Json::array()},
               {"cells", Json::array()},
               {"steps", Json::array()}};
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
  std::string text = dump_json(json);
  text.erase(text.rfind(']'));
  constexpr size_t long_line = 600;
  text.reserve(text.size() + plan.steps.size() * long_line);
  StepLine line(text);
  for (const PlannedStep& step : plan.steps) {
    text += &step == plan.steps.data() ? "\n    " : ",\n    ";
    line.write(plan, step);
  }
  text += "\n  ]\n}\n";
  return text;
}

std::string forecast_words(const PlannedStep& step) {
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
      rows.push_back({"  " + step->unit.name(), step->machine ? "build" : "wheel", forecast_words(*step)});
    } else if (step->stage == Stage::publish) {
      rows.push_back({"  " + step_title(*step), mask_secrets(step->destination->to.written()), ""});
    } else if (build && step->stage != Stage::image) {
      rows.back()[1] += " " + step_title(*step);
      const bool wheel_exists = build->action == Action::reuse || build->action == Action::share;
      if (step->stage == Stage::repair && wheel_exists && !step->reasons.empty()) {
        rows.back()[2] += "; repair anew: " + join(step->reasons, "; ");
      }
    }
  }
  return rows;
}

std::string plan_text(const stack::Request& request, const Plan& plan, lock::InputResolver& resolver,
                      bool from_last_run) {
  std::string text = fmt::format("{}, channel {}, date {}\n", count_of(plan.cells.size(), "cell"),
                                 request.stack.choices.channel, resolver.date());
  std::vector<Strings> sources;
  for (const report::SourceRecord& source : describe_sources(plan, resolver)) {
    const std::string location = source.kind == "path" ? stack::path_for_user(source.location) : source.location;
    sources.push_back({"  " + source.package, source.kind, location + (source.ref.empty() ? "" : " @ " + source.ref),
                       source.revision.empty() ? "unresolved" : source.revision.substr(0, 12)});
  }
  if (!sources.empty()) {
    text += fmt::format("\nsources{}\n{}", from_last_run ? ", as the last run found them" : "",
                        report::format_table(sources));
  }

  std::map<const PlannedCell*, std::vector<const PlannedStep*>> steps;
  std::map<Action, size_t> builds;
  std::string images;
  for (const PlannedStep& step : plan.steps) {
    steps[step.cell].push_back(&step);
    if (step.stage == Stage::build) ++builds[step.action];
    if (step.stage == Stage::image) {
      images += fmt::format("  {}\n", resolver.image(*step.machine, step.unit.cell()).value_or(step.name));
    }
  }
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
  const stack::Workspace workspace(request.stack);
  // Never freed: that would take a large matrix a tenth of its time, just before the program ends.
  static auto* const kept = new std::list<Plan>();
  Plan& plan = kept->emplace_back(plan_for_host(request, as_json ? SkippedSteps::listed : SkippedSteps::left_out));
  const auto last_run = request.lock ? std::nullopt : lock_of_last_run(workspace);
  lock::LookUpOptions options = look_up_options(request.stack, lock::LookUpOptions::Mode::offline);
  options.last_run = last_run;
  lock::InputResolver resolver(request, std::move(options));
  forecast(plan, request, resolver, cache::WheelCache(cache::cache_folder()), Handover(workspace.handover()));
  const bool from_last_run = last_run && !last_run->sources.empty();
  return as_json ? plan_json(request, plan, resolver) : plan_text(request, plan, resolver, from_last_run);
}

}  // namespace wheelyard::plan
