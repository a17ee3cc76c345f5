// The repair stage: writes the stack's version and pins into a built wheel, and bundles the libraries that it needs.

#include "repair/repair.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "audit/binaries.hpp"
#include "audit/linux/libc.hpp"
#include "audit/platform_tags.hpp"
#include "binary/device/gpu_list.hpp"
#include "plan/peers.hpp"
#include "plan/setup_once.hpp"
#include "run/steps/content_cache.hpp"
#include "run/steps/installed_set.hpp"
#include "run/steps/setting_names.hpp"
#include "run/steps/stable_torch.hpp"
#include "run/steps/step_environment.hpp"
#include "run/steps/wheel_scripts.hpp"
#include "stack/version.hpp"
#include "wheel/device_variant.hpp"
#include "wheel/edit.hpp"
#include "wheel/prune.hpp"

namespace wheelyard::run {
namespace {

// The literal in a line such as `__version__: str = version = "1.0"`.
std::optional<std::string> version_literal(std::string_view text) {
  for (const std::string& line : split_lines(text)) {
    const size_t open = line.find_first_of("'\"");
    if (!line.starts_with("__version__") || open == std::string::npos) continue;
    const size_t close = line.find(line[open], open + 1);
    if (close != std::string::npos && trim(std::string_view(line).substr(0, open)).ends_with('=')) {
      return line.substr(open + 1, close - open - 1);
    }
  }
  return std::nullopt;
}

void warn_of_stale_version(const StepArgs& step, const wheel::Wheel& built, const packaging::Version& stamped) {
  for (const std::string& member : built.files()) {
    const bool is_near_the_top = std::ranges::count(member, '/') <= 1 && member.ends_with(".py");
    const bool holds_version = is_near_the_top && (member.find('/') == std::string::npos ||
                                                   member.ends_with("/__init__.py") || member.ends_with("version.py"));
    const auto literal = holds_version ? version_literal(built.read(member).value_or("")) : std::nullopt;
    const auto version = literal ? packaging::Version::try_parse(*literal) : std::nullopt;
    if (!version || *version == stamped) continue;
    return step.log.warn(
        fmt::format("the wheel is stamped {}, but {} says __version__ = \"{}\"; a build can take its "
                    "version from BUILD_VERSION",
                    stamped.to_string(), member, *literal));
  }
}

// What the stack writes into a built wheel's metadata: its version, its name, its requirements and its pins.
// Warns if the wheel has a `__version__` that differs from the new version. With `may_have_other_label`, the local part
// of the built wheel's version is dropped: it may be the label of the cell that built it.
wheel::MetadataEdit metadata_edit(const StepArgs& step, const wheel::Wheel& built, bool may_have_other_label) {
  const stack::PackageInCell& package = step.package;
  const stack::Settings& settings = *package.settings;
  lock::InputResolver& resolver = step.resolver;
  wheel::MetadataEdit edit{.remove_requires = settings.remove_requires, .add_requires = settings.add_requires};
  if (!settings.rename.empty()) edit.name = settings.rename;
  edit.floor = prove_torch_floor(step, built.path());

  bool pins_a_label = false;
  for (const std::string& name : settings.run_needs) {
    const stack::Settings* needed = package.resolved->find(name);
    if (!needed || !step.wheels.contains(name)) continue;
    const report::WheelRecord& need = step.wheels.at(name).record;
    // The source's own requirement names the need as it was called before `rename`.
    const auto before = needed->rename.empty() ? Strings{} : resolver.project_names(package.sibling(name));
    for (const std::string& project : before) {
      if (project != packaging::WheelName::parse(need.file).project()) edit.remove_requires.push_back(project);
    }
    const std::string pinned = stack::pinned_version(settings, *needed, need.version);
    if (pinned.empty() || (edit.floor && edit.floor->name == need.distribution)) continue;
    edit.pins.emplace_back(need.distribution, packaging::Version::parse(pinned));
    const std::string& label = needed->versioning.local_version;
    pins_a_label = pins_a_label || (!label.empty() && !edit.pins.back().second.local.empty());
  }

  const bool labelled =
      !plan::is_pure_wheel(built.file_name()) || pins_a_label || resolver.metadata_differs_by_variant(package);
  packaging::Version made = built.name().version;
  if (may_have_other_label) made = made.without_local();
  const std::string source_version =
      settings.versioning.version_file.empty() ? made.to_string() : resolver.stated_version(package).value();
  const auto version = packaging::Version::parse(resolver.version_after_rules(package, source_version, labelled));
  if (version.to_string() != built.name().version.to_string()) {
    edit.version = version.to_string();
    warn_of_stale_version(step, built, version);
  }
  return edit;
}

// The libraries must be found as the build found them. After a cached build, an environment like the build's is set up.
std::shared_ptr<StepEnvironment> environment_for_repair(const RepairArgs& args) {
  if (args.build_environment) return args.build_environment;
  StepEnvironment::Options options = build_environment_options(args.step, args.keep_build_folder);
  // The set-up scripts run again, and must find what the build's did.
  const stack::Build& build = args.step.package.settings->build;
  const bool has_source = args.keep_build_folder && fs::exists(options.folder / "source");
  options.with_source = !has_source && plan::setup_uses_build_folder(build);
  if (build.setup.empty() && args.step.package.settings->repair.scripts().empty()) options.variables.clear();
  return std::make_shared<StepEnvironment>(args.step, options);
}

repair::Options repair_options(const StepArgs& step, environment::Environment& environment) {
  const stack::Settings& settings = *step.package.settings;
  repair::Options options{.output_folder = step.folder(),
                          .plat = settings.repair.plat.empty() ? "auto" : settings.repair.plat,
                          .exclude = settings.repair.exclude,
                          .provided = settings.provided,
                          .pin_against = false,
                          .strip = settings.repair.strip,
                          .threads = step.jobs};
  options.expand_sdks();
  options.cache = content_cache_for(step);
  // `pin-needs` says how the needs themselves are required.
  options.never_require = settings.remove_requires;
  for (const std::string& name : settings.run_needs) {
    if (step.wheels.contains(name)) options.never_require.push_back(step.wheels.at(name).record.distribution);
  }
  options.against = step.paths_of(step.package.resolved->run_closure(step.package.name()));
  options.system.library_path = environment.library_paths();
  options.libc = step.package.cell().system == stack::System::linux_musl ? audit::Libc::musl : audit::Libc::glibc;
  if (Strings folders = environment.supplies().library_folders(); !folders.empty()) {
    append(folders, audit::system_library_folders(audit::BuildMachine({}), audit::Libc::glibc));
    options.system.system_folders = folders;
  }
  options.search.include = settings.repair.include;
  options.windows.no_mangle = settings.repair.no_mangle;
  if (const Variables& variables = environment.variables(); variables.contains("MACOSX_DEPLOYMENT_TARGET")) {
    options.macos.target = audit::parse_macos_version(variables.at("MACOSX_DEPLOYMENT_TARGET"));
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
  std::optional<repair::Result> repaired;
  const InstalledWithNeeds installed = installed_with_needs(step, wheel.file_name());
  repair::Options options = repair_options(step, environment.runner());
  append(options.against, installed.paths);
  try {
    repaired = repair::repair_wheel(wheel, options);
  } catch (const audit::NotPlatformWheel&) {
    step.log.warn("the wheel has a platform tag and no binaries, so it is left as it is");
    return std::nullopt;
  }
  if (!installed.is_known && !repaired->plan.grafts.empty()) {
    throw Error("cannot tell whether to bundle " + repaired->plan.grafts.front().found_at +
                    ", because a wheel that may ship it could not be downloaded",
                "the warnings name that wheel; run again when the index answers");
  }
  RepairResult result{.wheel = repaired->output, .asked = installed.asked};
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

RepairResult edit_and_repair(const RepairArgs& args, bool bundles) {
  const StepArgs& step = args.step;
  const wheel::Wheel wheel(args.built_wheel);
  const wheel::MetadataEdit edit = metadata_edit(step, wheel, args.may_have_other_label);
  const wheel::PlannedEdit planned = wheel::plan_edit(wheel, edit);
  for (const std::string& name : planned.unmatched_removals) {
    if (contains(step.package.settings->remove_requires, name)) step.log.line("no requirement matches " + name);
  }
  const bool enabled = step.package.settings->repair.enabled;
  if (enabled && bundles && !plan::is_pure_wheel(wheel.file_name())) {
    const wheel::Wheel edited = planned.changes_anything ? wheel::as_if_edited(wheel, edit) : wheel;
    if (auto result = bundle_libraries(step, edited, *environment_for_repair(args))) return *result;
  }
  // Even an empty edit corrects RECORD.
  if (planned.changes_anything || enabled) return {wheel::edit_wheel(wheel, edit, step.folder(), step.jobs)};
  return {args.built_wheel};
}

RepairResult repair_with_scripts(RepairArgs args) {
  const stack::Repair& settings = args.step.package.settings->repair;
  args.build_environment = environment_for_repair(args);
  RepairScripts scripts(args.step, *args.build_environment);
  args.built_wheel = scripts.change(settings.before, "repair.before", args.built_wheel);
  const bool has_command = !settings.command.empty() && !plan::is_pure_wheel(args.built_wheel.filename().string());
  RepairResult result = edit_and_repair(args, !has_command);
  if (has_command) result.wheel = scripts.convert(settings.command, "repair.command", result.wheel);
  result.wheel = scripts.change(settings.after, "repair.after", result.wheel);
  scripts.finish(result);
  return result;
}

// It comes after the repair, so that bundled libraries are pruned too, and count for a variant's properties.
fs::path prune_and_label(const StepArgs& step, const fs::path& file) {
  const auto gpus = binary::device::parse_gpus_to_keep(step.package.settings->repair.keep_targets);
  std::optional<std::string> label;
  if (!step.package.settings->wheel_variant.empty()) label = step.package.settings->wheel_variant;
  if (gpus.empty() && !label) return file;
  const wheel::Wheel full(file);
  const wheel::Contents contents = wheel::scan(full, {.threads = step.jobs, .device_code = true});
  wheel::Rewrite rewrite{full.file_name()};
  const wheel::Pruning pruning = wheel::plan_pruning(contents, gpus, rewrite, step.jobs);
  for (const std::string& warning : pruning.warnings()) step.log.warn(warning);
  if (!gpus.empty()) step.log.line(pruning.summary());
  if (pruning.files.empty() && plan::is_pure_wheel(full.file_name())) label.reset();
  const wheel::ProvedVariant proved = wheel::make_device_variant(contents, pruning, label, rewrite);
  for (const std::string& warning : proved.warnings) step.log.warn(warning);
  if (label) step.log.line("variant " + *label + ": " + packaging::describe_properties(proved.properties));
  if (rewrite.patches.empty() && !label) return file;
  return wheel::write_wheel(contents, rewrite, step.folder(), {.threads = step.jobs});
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
  const bool has_scripts = !args.step.package.settings->repair.scripts().empty();
  RepairResult result = has_scripts ? repair_with_scripts(args) : edit_and_repair(args, true);
  // A bundled library may use torch too.
  if (const auto floor = result.bundled.empty() ? std::nullopt : prove_torch_floor(args.step, result.wheel)) {
    const wheel::Wheel repaired(result.wheel);
    if (wheel::plan_edit(repaired, {.floor = floor}).changes_anything)
      result.wheel = wheel::edit_wheel(repaired, {.floor = floor}, args.step.folder(), args.step.jobs);
  }
  const fs::path full = std::exchange(result.wheel, prune_and_label(args.step, result.wheel));
  if (full != args.built_wheel && full.filename() != result.wheel.filename()) remove_tree(full);
  const fs::path chosen = first_equal_wheel(args, result.wheel);
  result.wheel = args.step.folder() / chosen.filename();
  link_or_copy(chosen, result.wheel);
  args.step.log.line("wrote " + chosen.filename().string());
  return result;
}

}  // namespace wheelyard::run
