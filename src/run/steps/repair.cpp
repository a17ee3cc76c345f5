#include "run/steps/repair.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>

#include "audit/binaries.hpp"
#include "audit/platform_tags.hpp"
#include "plan/peers.hpp"
#include "repair/describe.hpp"
#include "run/steps/build.hpp"
#include "run/steps/repair_metadata.hpp"
#include "run/steps/setting_names.hpp"

namespace wheelyard::run {
namespace {

// The libraries must be found as the build found them. After a cached build, an environment like the build's is set up.
std::shared_ptr<StepEnvironment> environment_for_repair(const RepairArgs& args) {
  if (args.build_environment) return args.build_environment;
  StepEnvironment::Options options = build_environment_options(args.step, args.keep_build_folder);
  options.with_source = false;
  options.variables.clear();
  return std::make_shared<StepEnvironment>(args.step, options);
}

repair::Options repair_options(const StepArgs& step, environment::Environment& environment) {
  const stack::Settings& settings = *step.package.settings;
  repair::Options options{.output_folder = step.folder(),
                          .plat = settings.repair.plat.empty() ? "auto" : settings.repair.plat,
                          .exclude = settings.repair.exclude,
                          .provided = settings.provided,
                          .require_against = false,
                          .strip = settings.repair.strip,
                          .threads = step.jobs};
  options.against = step.paths_of(step.package.resolved->run_closure(step.package.name()));
  options.system.library_path = environment.library_paths();
  options.search.include = settings.repair.include;
  options.windows.no_mangle = settings.repair.no_mangle;
  if (const auto target = environment.variables().find("MACOSX_DEPLOYMENT_TARGET");
      target != environment.variables().end()) {
    options.macos.target = audit::parse_macos_version(target->second);
    options.search.fallback_folders = {"/usr/local/lib"};
  }
  if (!environment.spec().container) return options;
  options.system.files = environment.files();
  options.query = [&environment](const Strings& argv) -> std::optional<std::string> {
    if (!environment.find_program(argv.front())) return std::nullopt;
    const ProcessResult result = environment.run(argv, {.capture = true});
    return result.ok() ? std::optional(result.out) : std::nullopt;
  };
  return options;
}

// Nothing if the wheel has no binaries.
std::optional<RepairResult> bundle_libraries(const StepArgs& step, const wheel::Wheel& wheel,
                                             StepEnvironment& environment) {
  const auto repaired = audit::with_setting_names(stack_file_names(), [&]() -> std::optional<repair::Result> {
    try {
      return repair::repair_wheel(wheel, repair_options(step, environment.runner()));
    } catch (const audit::NotPlatformWheel&) {
      step.log.warn("the wheel has a platform tag and no binaries, so it is left as it is");
      return std::nullopt;
    }
  });
  if (!repaired) return std::nullopt;
  RepairResult result{repaired->output};
  for (const std::string& line : repair::describe_plan(repaired->plan, true)) step.log.line(line);
  // The path is the one that the search found, so that pointing a symbolic link at a newer file counts as a change.
  for (const repair::Graft& graft : repaired->plan.grafts) {
    result.bundled.push_back({graft.member, graft.found_at, graft.sha256});
  }
  for (const repair::LeftOut& library : repaired->plan.left_out) result.external.push_back(library.needed);
  for (const audit::Message& warning : repaired->plan.warnings) {
    if (const std::string text = warning.spell(stack_file_names()); !text.empty()) step.log.warn(text);
  }
  return result;
}

RepairResult edit_and_repair(const RepairArgs& args) {
  const StepArgs& step = args.step;
  const wheel::Wheel wheel(args.built_wheel);
  const wheel::MetadataEdit edit = metadata_edit(step, wheel, args.may_have_other_label);
  const wheel::PlannedEdit planned = wheel::plan_edit(wheel, edit);
  for (const std::string& name : planned.unmatched_removals) {
    if (contains(step.package.settings->remove_requires, name)) step.log.line("no requirement matches " + name);
  }
  const bool enabled = step.package.settings->repair.enabled;
  if (enabled && !plan::is_pure_wheel(wheel.file_name())) {
    const wheel::Wheel edited = planned.changes_anything ? wheel::as_if_edited(wheel, edit) : wheel;
    if (auto result = bundle_libraries(step, edited, *environment_for_repair(args))) return *result;
  }
  // Even an empty edit corrects RECORD.
  if (planned.changes_anything || enabled) return {wheel::edit_wheel(wheel, edit, step.folder(), step.jobs)};
  return {args.built_wheel};
}

bool have_same_members(const fs::path& one, const fs::path& other) {
  const auto members = [](const fs::path& path) {
    const wheel::Wheel wheel(path);
    std::map<std::string, std::pair<uint32_t, uint64_t>> found;
    for (const zip::Entry& entry : wheel.archive().entries()) found[entry.name] = {entry.crc, entry.size};
    return found;
  };
  return members(one) == members(other);
}

// An index holds one file for each name. If an earlier cell has made the same wheel, that file is the one to test.
fs::path first_equal_wheel(const RepairArgs& args, const fs::path& wheel) {
  const std::string file = wheel.filename().string();
  for (const OtherRepair& other : args.others) {
    if (other.wheel.filename() != file) continue;
    if (have_same_members(other.wheel, wheel)) return other.wheel;
    if (other.cell->variant == args.step.package.cell().variant || plan::is_pure_wheel(file)) {
      args.step.log.warn(fmt::format("{} made other content under the name {}; an index can hold only one of the two",
                                     other.cell->id, file));
    }
  }
  return wheel;
}

}  // namespace

RepairResult run_repair(const RepairArgs& args) {
  RepairResult result = edit_and_repair(args);
  const fs::path chosen = first_equal_wheel(args, result.wheel);
  result.wheel = args.step.folder() / chosen.filename();
  link_or_copy(chosen, result.wheel);
  args.step.log.line("wrote " + chosen.filename().string());
  return result;
}

}  // namespace wheelyard::run
