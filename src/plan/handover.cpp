#include "plan/handover.hpp"

#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/text/json.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {
namespace {

constexpr int handover_format = 1;
constexpr const char* rebuild_hint = "run the build stage again, or copy its .wheelyard/handover here anew";

template <class Decode>
auto read_handover_file(const fs::path& path, Decode&& decode) {
  const std::string what = stack::path_for_user(path);
  try {
    return decode_json(read_file(path), what, [&](const Json& json) {
      if (json.at("format").get<int>() > handover_format) {
        throw Error(what + " was written by a newer wheelyard", "use one version of wheelyard for all stages");
      }
      return decode(json, what);
    });
  } catch (Error& error) {
    error.add_context("the handover is unusable", rebuild_hint);
    throw;
  }
}

Json settings_json(const std::optional<StepSettings>& settings) {
  return settings ? Json{{"written", settings->written}, {"files", settings->files}} : Json();
}

std::optional<StepSettings> settings_in(const Json& file) {
  const Json settings = file.value("settings", Json());
  if (settings.is_null()) return std::nullopt;
  using Digests = std::map<std::string, std::string>;
  return StepSettings{settings.at("written").get<Digests>(), settings.at("files").get<Digests>()};
}

template <class Map>
std::string conflicting_key(const Map& a, const Map& b) {
  for (const auto& [key, value] : a) {
    if (b.contains(key) && b.at(key) != value) return key;
  }
  return {};
}

std::map<std::string, std::string> digests_of(const cache::Inputs& inputs) {
  std::map<std::string, std::string> digests;
  for (const cache::Inputs::Part& part : inputs.parts()) digests[part.name] = part.digest;
  return digests;
}

cache::Inputs inputs_at(const Json& json, const char* key) {
  cache::Inputs inputs;
  const Json digests = json.value(key, Json::object());
  for (const auto& [name, digest] : digests.items()) inputs.insert({name, digest.get<std::string>()});
  return inputs;
}

}  // namespace

bool FinishedWheel::was_made_from(const WheelInputs& inputs) const {
  if (old_recipe != inputs.old_recipe()) return false;
  // If only the old recipe was recorded, any input beyond it may have changed.
  const cache::Inputs recorded = recipe.parts().empty() ? inputs.select(Use::old_recipe) : recipe;
  return inputs.select(Use::recipe).changes_since(recorded).empty();
}

FinishedWheel Handover::put_wheel(const stack::PackageInCell& package, FinishedWheel wheel) const {
  const fs::path folder = folder_of(package);
  link_or_copy(wheel.path, folder / wheel.record.file);
  wheel.path = folder / wheel.record.file;
  write_file_atomic(folder / "wheel.json", dump_json({{"format", handover_format},
                                                      {"identity", wheel.identity},
                                                      {"needs", wheel.needs},
                                                      {"lock", wheel.lock},
                                                      {"origin", wheel.locked_sources},
                                                      {"recipe", wheel.old_recipe},
                                                      {"inputs", digests_of(wheel.recipe)},
                                                      {"surroundings", digests_of(wheel.surroundings)},
                                                      {"tools", digests_of(wheel.tools)},
                                                      {"incremental", wheel.incremental},
                                                      {"settings", settings_json(wheel.settings)},
                                                      {"wheel", parse_json(to_json_text(wheel.record), "a wheel")}}));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".whl" && entry.path() != wheel.path) remove_tree(entry.path());
  }
  return wheel;
}

std::optional<FinishedWheel> Handover::wheel(const stack::PackageInCell& package) const {
  const fs::path file = folder_of(package) / "wheel.json";
  if (!fs::exists(file)) return std::nullopt;
  return read_handover_file(file, [&](const Json& json, const std::string& what) {
    FinishedWheel wheel{.record = report::parse_wheel(dump_json(json.at("wheel")), what),
                        .identity = json.at("identity"),
                        .needs = json.at("needs"),
                        .lock = json.at("lock"),
                        .locked_sources = json.at("origin"),
                        .recipe = inputs_at(json, "inputs"),
                        .old_recipe = json.at("recipe"),
                        .incremental = json.at("incremental"),
                        .settings = settings_in(json),
                        .surroundings = inputs_at(json, "surroundings"),
                        .tools = inputs_at(json, "tools")};
    wheel.record.file = fs::path(wheel.record.file).filename().string();
    wheel.path = folder_of(package) / wheel.record.file;
    return wheel;
  });
}

void Handover::verify(const FinishedWheel& wheel) {
  if (!fs::is_regular_file(wheel.path)) throw Error(stack::path_for_user(wheel.path) + " is missing", rebuild_hint);
  if (file_sha256_hex(wheel.path) != wheel.record.sha256) {
    throw Error(stack::path_for_user(wheel.path) + " is damaged: its checksum is not the one that its build recorded",
                rebuild_hint);
  }
}

fs::path Handover::put_sdist(const stack::PackageInCell& package, const FinishedSdist& sdist) const {
  const fs::path folder = folder_of(package) / "sdist";
  remove_tree(folder);
  link_or_copy(sdist.path, folder / sdist.record.file);
  write_file_atomic(folder / "file.json", dump_json({{"format", handover_format},
                                                     {"contents", sdist.contents},
                                                     {"source", sdist.source},
                                                     {"sdist", parse_json(to_json_text(sdist.record), "an sdist")}}));
  return folder / sdist.record.file;
}

std::optional<FinishedSdist> Handover::sdist(const stack::PackageInCell& package, const CellWheels& wheels) const {
  const fs::path file = folder_of(package) / "sdist" / "file.json";
  if (!package.settings->build.sdist || !fs::exists(file)) return std::nullopt;
  const auto step = result(package, "sdist", digest_of_wheels(package, wheels));
  if (!step || step->state != report::State::passed) return std::nullopt;
  return read_handover_file(file, [&](const Json& json, const std::string& what) {
    report::WheelRecord record = report::parse_wheel(dump_json(json.at("sdist")), what);
    record.file = fs::path(record.file).filename().string();
    return FinishedSdist{record, file.parent_path() / record.file, json.at("contents"), json.at("source")};
  });
}

fs::path Handover::result_file(const stack::PackageInCell& package, const std::string& title) const {
  return folder_of(package) / (replace_all(title, ":", "-") + ".json");
}

void Handover::put_result(const stack::PackageInCell& package, const report::StepRecord& step,
                          const std::string& wheels_digest, const std::optional<StepSettings>& settings) const {
  write_file_atomic(result_file(package, step.title()),
                    dump_json({{"format", handover_format},
                               {"subject", wheels_digest},
                               {"settings", settings_json(settings)},
                               {"step", parse_json(to_json_text(step), "a step")}}));
}

std::optional<report::StepRecord> Handover::result(const stack::PackageInCell& package, const std::string& title,
                                                   const std::string& wheels_digest) const {
  const fs::path file = result_file(package, title);
  if (!fs::exists(file)) return std::nullopt;
  return read_handover_file(file, [&](const Json& json, const std::string& what) -> std::optional<report::StepRecord> {
    if (json.at("subject").get<std::string>() != wheels_digest) return std::nullopt;
    return report::parse_step(dump_json(json.at("step")), what);
  });
}

std::optional<StepSettings> Handover::settings_of_result(const stack::PackageInCell& package,
                                                         const std::string& title) const {
  return read_handover_file(result_file(package, title),
                            [](const Json& json, const std::string& /*what*/) { return settings_in(json); });
}

void Handover::put_lock(const stack::Lock& lock) const {
  write_file_atomic(folder_ / "locks" / (stack::lock_id(lock) + ".lock"), stack::format_lock(lock));
}

stack::Lock Handover::lock(const std::string& id) const {
  const fs::path file = folder_ / "locks" / fs::path(id + ".lock").filename();
  if (!fs::exists(file)) throw Error("the handover lacks the lock " + stack::path_for_user(file), rebuild_hint);
  return stack::read_lock(file);
}

void Handover::drop_unused_locks() const {
  if (!fs::is_directory(folder_ / "locks")) return;
  std::string manifests;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
    if (entry.path().filename() == "wheel.json") manifests += read_file(entry.path());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "locks")) {
    if (manifests.find(entry.path().stem().string()) == std::string::npos) remove_tree(entry.path());
  }
}

void Handover::put_skipped(const stack::Cell& cell, const std::string& reason) const {
  const fs::path folder = folder_ / cell.id;
  remove_tree(reason.empty() ? folder / "skipped" : folder);
  if (!reason.empty()) write_file_atomic(folder / "skipped", reason);
}

std::string Handover::skipped(const stack::Cell& cell) const {
  const fs::path folder = folder_ / cell.id;
  if (!fs::exists(folder / "skipped")) return {};
  // Merged artifacts may come from one machine that skipped the cell and from another that built it.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) return {};
  }
  return read_file(folder / "skipped");
}

std::string difference_between(const stack::Lock& a, const stack::Lock& b) {
  if (a.choices.channel != b.choices.channel) {
    return fmt::format("the channel ({} and {})", a.choices.channel, b.choices.channel);
  }
  if (a.date != b.date) return fmt::format("the date ({} and {})", a.date, b.date);
  if (a.choices.sources != b.choices.sources) return "--source";
  if (const std::string key = conflicting_key(a.sources, b.sources); !key.empty()) return "the source " + key;
  if (const std::string key = conflicting_key(a.histories, b.histories); !key.empty()) return "the git tags of " + key;
  if (const std::string key = conflicting_key(a.images, b.images); !key.empty()) return "the image " + key;
  if (const std::string key = conflicting_key(a.tools, b.tools); !key.empty()) return "the " + key;
  if (const std::string key = conflicting_key(a.requirements, b.requirements); !key.empty()) {
    return "the requirements of " + key;
  }
  return {};
}

std::string digest_of_wheels(const stack::PackageInCell& package, const CellWheels& wheels) {
  std::string identities;
  for (const std::string& name : package.with_run_needs()) {
    identities += wheels.contains(name) ? wheels.at(name).identity : "none";
  }
  return sha256_hex(identities);
}

std::string describe_outdated(const std::string& title, const stack::PackageInCell& package, const Strings& changes) {
  return fmt::format("{} of {} ran under other settings than today's: {}", title, package.name(), join(changes, "; "));
}

Verdict Handover::verdict(const stack::PackageInCell& package, const CellWheels& wheels,
                          lock::InputResolver& resolver) const {
  const stack::Settings& settings = *package.settings;
  Verdict verdict;
  const auto is_outdated = [&](const std::string& title, const std::optional<StepSettings>& then,
                               const StepSettings& today) {
    const std::string step = title + " of " + package.name();
    if (!then) verdict.unverified.push_back(step + " is from an earlier wheelyard, which did not record its settings");
    const Strings changes = then ? today.changes_since(*then) : Strings();
    if (changes.empty()) return false;
    verdict.missing.push_back(title);
    verdict.outdated.push_back(describe_outdated(title, package, changes));
    return true;
  };
  const std::string digest = digest_of_wheels(package, wheels);
  const auto judge = [&](const std::string& title, const auto& todays_settings, bool may_fail) {
    const auto step = result(package, title, digest);
    if (step && is_outdated(title, settings_of_result(package, title), todays_settings())) return;
    const report::State state = step ? step->state : report::State::not_run;
    if (state == report::State::failed) {
      (step->allowed_failure && may_fail ? verdict.allowed_failures : verdict.failed).push_back(title);
    } else if (state == report::State::skipped) {
      verdict.skipped.push_back(title);
    } else if (state != report::State::passed) {
      verdict.missing.push_back(title);
    }
  };
  is_outdated("build", wheels.at(package.name()).settings, settings_of_build(resolver.stack(), package));
  if (settings.is_built() && settings.check.enabled) {
    judge("check", [&] { return settings_of_check(resolver, package); }, settings.build.allow_failure);
  }
  for (const stack::Test* test : tests_of(settings)) {
    judge(title_of(*test), [&] { return settings_of_test(resolver, package, *test); }, test->allow_failure);
  }
  return verdict;
}

}  // namespace wheelyard::plan
