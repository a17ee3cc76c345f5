// How a wheel gets into the handover: after its repair, from a `wheel` source, or from an earlier run.

#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/io/known_digests.hpp"
#include "base/net/url.hpp"
#include "base/packed.hpp"
#include "base/version.hpp"
#include "plan/origin.hpp"
#include "run/steps/content_cache.hpp"
#include "run/steps/step.hpp"
#include "wheel/edit.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

Error missing_wheel_error(const plan::Handover& handover, const stack::PackageInCell& package) {
  for (const char* title : {"build", "repair"}) {
    const auto result = handover.result(package, title, "");
    if (!result || result->state != report::State::failed) continue;
    return Error(fmt::format("its {} failed in an earlier run: {}", title, result->error), "see that run's log");
  }
  return Error(fmt::format("there is no wheel in {}", stack::path_for_user(handover.folder_of(package))),
               "run the build stage first, or copy its .wheelyard/handover here");
}

void warn_if_malformed(const StepArgs& step, const fs::path& file, const std::string& sha256) {
  const lock::Sources& sources = step.resolver.sources();
  const std::string question =
      fmt::format("{}\nfault of {} by {}", sha256, file.filename().string(), program_version());
  auto fault = step.request.fresh ? std::nullopt : sources.remembered(question);
  if (!fault) {
    const Strings faults = wheel::verify(wheel::Wheel(file));
    fault.emplace(faults.empty() ? std::nullopt : std::optional(faults.front()));
    sources.remember(question, *fault);
  }
  if (*fault) step.log.warn(**fault);
}

// The wheel's Name, and then its requirements. Opening a wheel such as torch means reading thousands of names.
Strings name_and_requirements(const StepArgs& step, const fs::path& file, const std::string& sha256) {
  const auto cache = content_cache_for(step);
  const std::string key = fmt::format("the requirements of {} {}", file.filename().string(), sha256);
  if (auto kept = unpacked<Strings>(cache->get(zip::ContentCache::Part::binaries, key))) return std::move(*kept);
  const wheel::Wheel wheel(file);
  Strings fields{wheel.metadata().get("Name").value_or(wheel.name().name)};
  append(fields, wheel.metadata().get_all("Requires-Dist"));
  cache->put(zip::ContentCache::Part::binaries, key, packed(fields));
  return fields;
}

}  // namespace

plan::FinishedWheel describe_finished_wheel(const StepArgs& step, const fs::path& file, const std::string& sha256,
                                            const std::string& lock_id, const plan::WheelInputs& inputs) {
  const stack::PackageInCell& package = step.package;
  const auto name = packaging::WheelName::parse(file.filename().string());
  const Strings fields = name_and_requirements(step, file, sha256);
  plan::FinishedWheel finished{.record = {.package = package.name(),
                                          .cells = {package.cell().id},
                                          .file = file.filename().string(),
                                          .distribution = fields.front(),
                                          .version = name.version.to_string(),
                                          .tag = name.tag_set(),
                                          .size = fs::file_size(file),
                                          .sha256 = sha256,
                                          .commit = step.resolver.sources().commit(package).value_or(""),
                                          .requirements = {fields.begin() + 1, fields.end()}},
                               .path = file,
                               .identity = sha256,
                               .lock = lock_id,
                               .locked_sources = plan::digest_of_lock_and_sources(step.resolver, package, lock_id),
                               .old_recipe = inputs.old_recipe(),
                               .incremental = step.request.incremental,
                               .settings = plan::settings_of_build(step.resolver.stack(), package)};
  const cache::Inputs recipe = inputs.select(plan::Use::recipe);
  for (const cache::Inputs::Part& part : recipe.parts()) {
    if (!part.digest.empty()) finished.recipe.insert(part);
  }
  if (!package.settings->is_built()) return finished;
  Strings needs = package.resolved->build_closure(package.name());
  append(needs, package.resolved->run_closure(package.name()));
  for (const std::string& need : needs) finished.needs[need] = step.wheels.at(need).identity;
  return finished;
}

plan::FinishedWheel hand_over(const StepArgs& step, plan::FinishedWheel finished) {
  const std::string tag = std::to_string(step.request.respin);
  if (step.request.respin != 0 && step.package.settings->is_built() &&
      packaging::WheelName::parse(finished.record.file).build != tag) {
    finished.path = wheel::edit_wheel(wheel::Wheel(finished.path), {.build_tag = tag},
                                      step.handover.folder_of(step.package), step.jobs);
    finished.record.file = finished.path.filename().string();
    finished.record.size = fs::file_size(finished.path);
    finished.record.sha256 = file_sha256_hex(finished.path);
  }
  return step.handover.put_wheel(step.package, std::move(finished));
}

fs::path take_source_wheel(const StepArgs& step) {
  lock::Sources& sources = step.resolver.sources();
  const fs::path cache = sources.fetch_options().cache;
  const fs::path folder = step.handover.folder_of(step.package);
  // The wheel of the last run may stay. Without its record, no later stage finds it.
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().extension() != ".whl") remove_tree(entry.path());
  }
  const std::string name = sources.locked(step.package).value().filename;
  const std::string sha256 = sources.content_id(step.package).value();
  fs::path taken = folder / name;
  if (!fs::is_regular_file(taken) || known_sha256_hex(taken, cache) != sha256) {
    remove_tree(taken);
    const fs::path file = sources.fetch_file(step.package);
    if (file.parent_path().parent_path() == cache / "downloads") {
      link_or_copy(file, taken);
    } else {
      // With a link, a later change to the user's file would change the wheel that was tested.
      write_file_atomic(taken, InputFile(file));
      if (file_sha256_hex(taken) != sha256) {
        throw Error(stack::path_for_user(file) + " has changed since the run began", "run again");
      }
    }
    note_sha256_hex(taken, sha256, cache);
  }
  if (step.package.settings->source.local) warn_if_malformed(step, taken, sha256);
  if (is_web_url(sources.locked(step.package).value().url)) write_file_atomic(folder / "fetchable", "");
  return taken;
}

plan::FinishedWheel take_handed_over_wheel(const StepArgs& step) {
  const auto wheel = step.handover.wheel(step.package);
  if (!wheel) throw missing_wheel_error(step.handover, step.package);
  const std::string& file = wheel->record.file;
  const std::string difference = plan::difference_between(step.handover.lock(wheel->lock), step.resolver.lock());
  if (!difference.empty()) {
    throw Error(fmt::format("{} was built from another lock, which differs in {}", file, difference),
                "give every stage the same --lock, or run the build stage again");
  }
  for (const auto& [name, identity] : wheel->needs) {
    if (step.wheels.contains(name) && step.wheels.at(name).identity == identity) continue;
    throw Error(fmt::format("{} was made with another wheel of {} than the one handed over", file, name),
                "run the build stage again");
  }
  if (!step.package.settings->is_built() && fs::exists(wheel->path.parent_path() / "fetchable") &&
      !fs::exists(wheel->path)) {
    link_or_copy(step.resolver.sources().fetch_file(step.package), wheel->path);
  }
  plan::Handover::verify(*wheel);
  return *wheel;
}

}  // namespace wheelyard::run
