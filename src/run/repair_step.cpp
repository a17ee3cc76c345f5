#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/platform.hpp"
#include "audit/survey.hpp"
#include "repair/describe.hpp"
#include "run/leftovers.hpp"
#include "run/products.hpp"
#include "run/stamp.hpp"
#include "run/step_cache.hpp"
#include "run/steps.hpp"

namespace wheelyard::run {
namespace {

struct Finished {
  fs::path wheel;
  std::vector<report::BundledLibrary> bundled;
  Strings external;
};

// The build's own environment, or after a cached build one like it: the libraries are to be seen as the build saw them.
std::shared_ptr<StepEnvironment> site_for_repair(StepContext& step, const BuiltWheel& built,
                                                 std::shared_ptr<StepEnvironment> of_build) {
  if (of_build) return of_build;
  StepEnvironment::Options options = build_site_options(step);
  options.keep = options.keep || has_build_tree(step, built.entry);
  options.with_source = false;
  options.variables.clear();
  return std::make_shared<StepEnvironment>(step, options);
}

repair::Options repair_options(StepContext& step, StepEnvironment& site, const fs::path& folder) {
  const stack::Settings& settings = *step.unit.settings;
  environment::Environment& environment = site.environment();
  repair::Options options{.output_folder = folder,
                          .plat = settings.repair.plat.empty() ? "auto" : settings.repair.plat,
                          .exclude = settings.repair.exclude,
                          .provided = settings.provided,
                          .require_against = false,
                          .strip = settings.repair.strip,
                          .threads = step.jobs};
  for (const plan::FinishedWheel& need :
       step.run.products_of(step.unit, step.unit.resolved->run_closure(step.unit.name()))) {
    options.against.push_back(need.path);
  }
  options.system.library_path = environment.library_paths();
  options.search.include = settings.repair.include;
  options.windows.no_mangle = settings.repair.no_mangle;
  if (const auto target = environment.variables().find("MACOSX_DEPLOYMENT_TARGET");
      target != environment.variables().end()) {
    options.macos.target = audit::foreign::parse_macos_version(target->second);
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
std::optional<Finished> bundle_libraries(StepContext& step, const wheel::Wheel& wheel, StepEnvironment& site) {
  repair::Result result;
  try {
    result = repair::repair_wheel(wheel, repair_options(step, site, step.folder()));
  } catch (const audit::NotPlatformWheel&) {
    step.warn("the wheel has a platform tag and no binaries, so it is left as it is");
    return std::nullopt;
  } catch (const Error& error) {
    throw Error(error.what(), in_stack_file_terms(error.hint()));
  }
  Finished finished{result.output};
  for (const std::string& line : repair::describe_plan(result.plan, true)) step.log()->line(line);
  // By the name that the search found, so that a link that is pointed at a newer file counts as a change.
  for (const repair::Graft& graft : result.plan.grafts) {
    finished.bundled.push_back({graft.member, graft.found_at, graft.sha256});
  }
  for (const repair::LeftOut& library : result.plan.left_out) finished.external.push_back(library.needed);
  for (const std::string& warning : result.plan.warnings) step.warn(in_stack_file_terms(warning));
  return finished;
}

Finished stamp_and_repair(StepContext& step, const BuiltWheel& built,
                          const std::shared_ptr<StepEnvironment>& of_build) {
  const wheel::Wheel wheel(built.path);
  const wheel::MetadataEdit edit = stack_edit(step, wheel);
  const wheel::PlannedEdit planned = wheel::plan_edit(wheel, edit);
  for (const std::string& name : planned.unmatched_removals) {
    if (contains(step.unit.settings->remove_requires, name)) step.log()->line("no requirement matches " + name);
  }
  const bool enabled = step.unit.settings->repair.enabled;
  if (enabled && !plan::is_pure_wheel(built.entry.file)) {
    const wheel::Wheel stamped = planned.changes_anything ? wheel::as_if_edited(wheel, edit) : wheel;
    if (auto finished = bundle_libraries(step, stamped, *site_for_repair(step, built, of_build))) return *finished;
  }
  // A rewrite also makes RECORD right.
  return {planned.changes_anything || enabled ? wheel::edit_wheel(wheel, edit, step.folder(), step.jobs) : built.path};
}

std::optional<Finished> finished_by(const RunContext& run, const stack::PackageInCell& peer) {
  const auto entry = run.repairs.find(peer.id());
  if (!entry) return std::nullopt;
  return Finished{run.workspace.step_folder(peer.id() + "/repair") / entry->file, entry->bundled, entry->external};
}

// Another Python's cell has finished this very wheel, and would have pinned the same versions.
std::optional<Finished> finished_by_builder(StepContext& step, const BuiltWheel& built) {
  RunContext& run = step.run;
  if (!built.shared_from || built.shared_from->cell().variant != step.unit.cell().variant ||
      plan::recipe_digest(run.resolver, *built.shared_from) != plan::recipe_digest(run.resolver, step.unit)) {
    return std::nullopt;
  }
  for (const std::string& name : step.unit.settings->run_needs) {
    const auto theirs = run.products.find(built.shared_from->cell().id + "/" + name);
    const auto mine = run.products.find(step.unit.sibling(name).id());
    if (!theirs || !mine || theirs->record.version != mine->record.version) return std::nullopt;
  }
  return finished_by(run, *built.shared_from);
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

// One name stands for one file: where an earlier cell has made the same wheel, its bytes are the ones to test.
Finished designated_copy(StepContext& step, Finished mine) {
  const plan::PlannedStep& build = step.run.plan.steps[step.planned.needs.front()];
  for (const size_t index : build.peers) {
    const stack::PackageInCell& peer = step.run.plan.steps[index].unit;
    const auto theirs = finished_by(step.run, peer);
    if (!theirs || theirs->wheel.filename() != mine.wheel.filename()) continue;
    if (have_same_members(theirs->wheel, mine.wheel)) return *theirs;
    if (peer.cell().variant == step.unit.cell().variant || plan::is_pure_wheel(mine.wheel.filename().string())) {
      step.warn(fmt::format("{} made other content under the name {}; an index can hold only one of the two",
                            peer.cell().id, mine.wheel.filename().string()));
    }
  }
  return mine;
}

cache::CacheEntry repair_anew(StepContext& step, const BuiltWheel& built,
                              const std::shared_ptr<StepEnvironment>& of_build, cache::Inputs inputs) {
  auto finished = finished_by_builder(step, built);
  if (finished) {
    step.record.reused = report::Reuse::cell;
  } else {
    finished = designated_copy(step, stamp_and_repair(step, built, of_build));
  }
  const fs::path wheel = step.folder() / finished->wheel.filename();
  link_or_copy(finished->wheel, wheel);
  step.log()->line("wrote " + wheel.filename().string());
  cache::CacheEntry entry = describe_wheel(step, std::move(inputs), wheel);
  entry.bundled = finished->bundled;
  entry.external = finished->external;
  entry.needs_build_tree = std::ranges::any_of(entry.bundled, plan::is_in_build_tree);
  require_one_version(step, entry.version);
  store_cached(step, entry, wheel);
  return entry;
}

void discard_build_tree(const StepContext& step) {
  const fs::path folder = step.run.workspace.step_folder(step.unit.id() + "/build");
  discard_if_killed(folder);
  stack::discard_folder(stack::build_stamp_in(folder));
  stack::discard_folder(folder);
}

}  // namespace

std::string in_stack_file_terms(std::string hint) {
  for (const auto& [flag, key] : {std::pair{"LD_LIBRARY_PATH", "'library-paths'"},
                                  {", or overrule it with --bundle", ""},
                                  {"--add-path", "'library-paths'"},
                                  {"--no-mangle", "'repair.no-mangle'"},
                                  {"--exclude", "'repair.exclude'"},
                                  {"--provided", "'provided'"},
                                  {"`wheelyard repair --against`", "'needs'"},
                                  {"--against", "'needs'"},
                                  {"--plat", "'repair.plat'"},
                                  {"--strip", "'repair.strip'"},
                                  {" and AUDITWHEEL_PLAT", ""}}) {
    hint = replace_all(hint, flag, key);
  }
  return hint;
}

void repair_step(StepContext& step) {
  RunContext& run = step.run;
  const stack::PackageInCell& unit = step.unit;
  if (run.products.find(unit.id())) {
    step.record.reused = report::Reuse::handover;
    return;
  }
  auto site = run.build_sites.take(unit.id()).value_or(nullptr);
  const BuiltWheel built = run.built.find(unit.id()).value();
  discard_if_killed(step.folder());
  remove_tree(step.folder());
  cache::Inputs inputs = plan::repair_inputs(run.resolver, unit, plan::built_identity(built.entry), run.identity());
  auto entry = fetch_cached(step, inputs, step.folder());
  Strings reasons = entry ? plan::changed_libraries(unit, entry->bundled, run.workspace.root()) : Strings{};
  if (entry && reasons.empty() && !site) {
    require_one_version(step, entry->version);
    step.record.warnings = entry->warnings;
    remember_use(step, *entry);
  } else {
    if (!entry && !site && !built.shared_from) {
      reasons = plan::miss_reasons(report::Stage::repair, run.cache.latest(plan::slot_of(unit, report::Stage::repair)),
                                   inputs);
    }
    forgo_reuse(step);
    step.announce(reasons);
    remove_tree(step.folder());
    entry = repair_anew(step, built, site, std::move(inputs));
  }
  site.reset();
  run.repairs.put(unit.id(), *entry);

  plan::FinishedWheel product = make_product(step, step.folder() / entry->file, entry->sha256);
  product.record.bundled = entry->bundled;
  product.record.external = entry->external;
  product.record.changes = built.changes.empty() ? reasons : built.changes;
  deliver(step, std::move(product));
  // After a cached repair the folder may be a failed build's, which stays, or this wheel's if a run was killed here.
  const bool is_spent = step.record.reused != report::Reuse::cache || has_build_tree(step, built.entry);
  if (is_spent && !run.request.incremental && !entry->needs_build_tree) discard_build_tree(step);
}

}  // namespace wheelyard::run
