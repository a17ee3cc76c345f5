#include <fmt/core.h>

#include "environment/install/pep517.hpp"
#include "lock/versions.hpp"
#include "run/generated_files.hpp"
#include "run/leftovers.hpp"
#include "run/products.hpp"
#include "run/step_cache.hpp"
#include "run/steps.hpp"
#include "stack/version.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

Variables variables_offering(const std::string& version) {
  const stack::StringMap variables = stack::version_variables(version);
  return {variables.begin(), variables.end()};
}

fs::path built_wheel_folder(const StepContext& step) {
  return step.run.workspace.step_folder(step.unit.id() + "/wheel");
}

// A wheel that another cell has built from the same inputs, or whose tags say that it serves this cell too.
std::optional<BuiltWheel> wheel_of_a_peer(StepContext& step, const cache::Inputs& portable,
                                          const cache::Inputs& inputs) {
  for (const size_t index : step.planned.peers) {
    const stack::PackageInCell& peer = step.run.plan.steps[index].unit;
    auto built = step.run.built.find(peer.id());
    if (!built) continue;
    if (built->entry.inputs.parts() == inputs.parts() ||
        (built->portable.parts() == portable.parts() &&
         plan::wheel_serves(built->entry.file, peer.cell(), step.unit.cell()))) {
      built->shared_from = peer;
      return built;
    }
  }
  return std::nullopt;
}

// A library that only a build's own folders hold cannot be bundled anew once these are gone.
bool repair_would_lack_build_tree(StepContext& step, const BuiltWheel& built) {
  const RunContext& run = step.run;
  cache::CacheSlot slot = built.entry.slot;
  slot.stage = "repair";
  const auto last = built.shared_from ? run.repairs.find(built.shared_from->id()) : run.cache.latest(slot);
  if (!last || !last->needs_build_tree || has_build_tree(step, built.entry)) return false;
  if (built.shared_from && built.shared_from->cell().variant == step.unit.cell().variant) return false;
  const cache::Inputs inputs =
      plan::repair_inputs(run.resolver, step.unit, plan::built_identity(built.entry), run.identity());
  const auto repaired = inputs.unresolved().empty() ? run.cache.peek(inputs.key()) : std::nullopt;
  return !repaired || !plan::changed_libraries(step.unit, repaired->bundled, run.workspace.root()).empty();
}

std::optional<BuiltWheel> existing_wheel(StepContext& step, const cache::Inputs& portable,
                                         const cache::Inputs& inputs) {
  auto built = wheel_of_a_peer(step, portable, inputs);
  if (built) {
    step.record.reused = report::Reuse::cell;
    step.record.reasons = {"from " + built->shared_from->cell().id};
  } else if (auto entry = fetch_cached(step, inputs, built_wheel_folder(step))) {
    built = {*entry, built_wheel_folder(step) / entry->file, portable};
  }
  return built;
}

fs::path run_build_command(StepEnvironment& site, const stack::Build& build) {
  site.run(build.command, "build.command");
  const std::string pattern =
      (build.output.empty() ? stack::Template("{out}/*.whl") : build.output).text(site.values());
  const std::vector<fs::path> files = files_matching(site.working_folder(), pattern);
  if (files.size() == 1) return files.front();
  Strings names;
  for (const fs::path& file : files) names.push_back(file.filename().string());
  throw Error(files.empty()
                  ? fmt::format("build.command left no file that matches {}", pattern)
                  : fmt::format("build.command left several files that match {}: {}", pattern, join(names, ", ")),
              "make 'build.output' match exactly the one wheel that the command writes");
}

fs::path run_backend(StepContext& step, StepEnvironment& site) {
  const stack::Settings& settings = *step.unit.settings;
  environment::BackendCall call{.project = site.working_folder()};
  for (const auto& [name, values] : settings.build.config_settings)
    call.config_settings[name] = stack::texts(values, site.values());
  // A version that the source does not state is asked of the back end, so that the build can still be offered one.
  if (!site.values().contains("version") &&
      stack::changes_version(settings.versioning, step.run.request.stack.choices.channel)) {
    const auto metadata = environment::prepare_metadata(site.installer(), call);
    if (const auto version = metadata ? packaging::Metadata::parse(*metadata).get("Version") : std::nullopt) {
      call.variables = variables_offering(lock::ruled_version(step.run.resolver, step.unit, *version, true));
    }
  }
  return environment::build_wheel(site.installer(), call, site.out());
}

void require_usable(const fs::path& file, const stack::Cell& cell) {
  constexpr const char* hint = "the package's build wrote this wheel: correct the build";
  const Strings faults =
      with_context("the built wheel is damaged", [&] { return wheel::verify(wheel::Wheel(file)); }, hint);
  // The repair writes RECORD anew, so only what an installer would refuse counts here.
  if (const Strings naming = faults.empty() ? faults : wheel::naming_faults(wheel::Wheel(file)); !naming.empty()) {
    throw Error(fmt::format("the built wheel {} is malformed: {}", file.filename().string(), join(naming, "; ")), hint);
  }
  if (!plan::wheel_serves(file.filename().string(), cell, cell)) {
    throw Error(fmt::format("the built wheel {} is not for Python {}", file.filename().string(), cell.python),
                "build with the `python` on PATH, which is the cell's");
  }
}

// A file that has other names is copied: the build could change it through those.
void move_built_wheel(const fs::path& file, const fs::path& target) {
  if (fs::is_symlink(file) || fs::hard_link_count(file) > 1) {
    write_file_atomic(target, InputFile(file));
  } else {
    link_or_copy(file, target);
  }
  remove_tree(file);
}

BuiltWheel build_anew(StepContext& step, cache::Inputs portable, cache::Inputs inputs, Strings changes) {
  const stack::Build& build = step.unit.settings->build;
  step.announce(changes);
  remove_tree(step.run.workspace.artifacts(step.planned.id));
  remove_tree(stack::build_stamp_in(step.folder()));
  // An incremental build keeps its tree, but must not find the last wheel again.
  remove_tree(step.folder() / "out");
  const auto site = std::make_shared<StepEnvironment>(step, build_site_options(step));
  fs::path file;
  site->with_evidence(step, [&] {
    site->install();
    if (!build.probe.empty() && !site->probe("probe", build.probe, step.record)) throw Error("build.probe failed");
    check_generated_files(step, *site);
    site->run(build.before, "build.before");
    file = build.command.empty() ? run_backend(step, *site) : run_build_command(*site, build);
    site->installer().check_stack_wheels();
    require_usable(file, step.unit.cell());
  });
  for (const cache::Inputs::Part& part : inputs.parts()) {
    if (part.name == "compiler") step.record.environment["compiler"] = join(part.shown, " ");
  }

  const fs::path wheel = built_wheel_folder(step) / file.filename();
  move_built_wheel(file, wheel);
  cache::CacheEntry entry = describe_wheel(step, std::move(inputs), wheel);
  store_cached(step, entry, wheel);
  write_file_atomic(stack::build_stamp_in(step.folder()), entry.key());
  step.run.build_sites.put(step.unit.id(), site);
  return {std::move(entry), wheel, std::move(portable), std::move(changes)};
}

}  // namespace

bool has_build_tree(const StepContext& step, const cache::CacheEntry& built) {
  const fs::path stamp = stack::build_stamp_in(step.run.workspace.step_folder(step.unit.id() + "/build"));
  return try_read_file(stamp) == built.key();
}

StepEnvironment::Options build_site_options(StepContext& step) {
  lock::InputResolver& resolver = step.run.resolver;
  StepEnvironment::Options options{.folder = step.run.workspace.step_folder(step.unit.id() + "/build"),
                                   .keep = step.run.request.incremental};
  const std::string stated = lock::stated_version(resolver, step.unit).value();
  if (stated.empty() && contains(stack::placeholder_names(stack::build_templates(*step.unit.settings)), "version")) {
    throw Error(fmt::format("the build uses {{version}}, and the source of {} does not state one", step.unit.name()),
                "set 'version' or 'version-file'");
  }
  if (stated.empty()) return options;
  options.values["version"] = lock::ruled_version(resolver, step.unit, stated, true);
  if (stack::changes_version(step.unit.settings->versioning, resolver.stack().choices.channel)) {
    options.variables = variables_offering(options.values["version"]);
  }
  return options;
}

void build_step(StepContext& step) {
  RunContext& run = step.run;
  const stack::PackageInCell& unit = step.unit;
  if (const auto product = plan::reusable_product(run.request, run.resolver, run.handover, unit, run.identity())) {
    plan::Handover::verify(*product);
    step.record.reused = report::Reuse::handover;
    return deliver(step, *product);
  }
  run.handover.clear(unit);
  discard_if_killed(built_wheel_folder(step));
  remove_tree(built_wheel_folder(step));
  cache::Inputs portable = plan::portable_inputs(run.resolver, unit);
  cache::Inputs inputs = plan::build_inputs(run.resolver, unit, portable, run.identity());
  auto built = existing_wheel(step, portable, inputs);
  if (built && !repair_would_lack_build_tree(step, *built)) {
    remember_use(step, built->entry);
    return run.built.put(unit.id(), *built);
  }
  forgo_reuse(step);
  Strings changes = built ? Strings{"the repair needs libraries from the build's folders"}
                          : plan::miss_reasons(report::Stage::build,
                                               run.cache.latest(plan::slot_of(unit, report::Stage::build)), inputs);
  run.built.put(unit.id(), build_anew(step, std::move(portable), std::move(inputs), std::move(changes)));
}

}  // namespace wheelyard::run
