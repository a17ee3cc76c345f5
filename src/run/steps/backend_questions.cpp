// setuptools answers by running setup.py, which takes seconds if that imports torch. So its answer is kept, and counts
// while the source has the same names, and the files that it read have the same content. Their access times tell which
// those are, whatever program read them.

#include "run/steps/backend_questions.hpp"

#include <algorithm>
#include <map>

#include "base/io/hash.hpp"
#include "base/os/file_state.hpp"
#include "base/packed.hpp"
#include "environment/install/requirement_lines.hpp"
#include "run/steps/content_cache.hpp"

namespace wheelyard::run {

// Of a back end that needs nothing more.
struct KeptAnswer {
  std::optional<std::string> version;
  std::map<std::string, std::string> read;  // the digests of the files, by path
};

}  // namespace wheelyard::run

namespace wheelyard {
WHEELYARD_FIELDS(run::KeptAnswer, version, read);
}

namespace wheelyard::run {
namespace {

using TextByName = std::map<std::string, std::string>;
using StateByPath = std::map<std::string, os::FileState>;

// Marking more would take as long as the question.
constexpr size_t most_watched_files = 20'000;

// Without git's own files. Nothing if there are too many.
std::optional<StateByPath> states_under(const fs::path& source) {
  StateByPath states;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(source, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else {
      states[entry->path().lexically_relative(source).generic_string()] = os::state_of(entry->path());
    }
    if (states.size() > most_watched_files) return std::nullopt;
  }
  return error ? std::nullopt : std::optional(std::move(states));
}

// A script could carry a part of the source to a place that is not watched, and so could installing it.
bool may_keep_answer(const StepArgs& step, StepEnvironment& environment, const environment::BackendCall& call) {
  const stack::Settings& settings = *step.package.settings;
  const stack::Build& build = settings.build;
  Strings requirements = step.resolver.listed_requirements(step.package, nullptr).value();
  append(requirements, mapped(build.requirements, &stack::Template::written));
  const auto is_from_index = [](const std::string& line) {
    const auto requirement = environment::parse_requirement_line(line);
    return requirement && requirement->url.empty();
  };
  const auto is_other_source = [](const auto& value) { return value.first.starts_with("source:"); };
  return !step.request.incremental && build.env_from.empty() && std::ranges::all_of(requirements, is_from_index) &&
         build.setup.empty() && build.activate.empty() && build.probe.empty() && build.before.empty() &&
         settings.generated.command.empty() && fs::exists(call.project / "setup.py") &&
         std::ranges::none_of(environment.values(), is_other_source) && environment::is_built_by_setuptools(call);
}

// All but the content of the source.
std::string key_of_question(const StepArgs& step, StepEnvironment& environment, const StateByPath& states) {
  TextByName names;
  for (const auto& [path, state] : states) {
    const bool is_link = state.kind == os::FileState::Kind::link;
    names[path] = packed(state.kind) + packed(state.mode) + packed(state.size == 0) +
                  (is_link ? fs::read_symlink(environment.source() / path).string() : "");
  }
  TextByName needs;
  for (const auto& [name, wheel] : step.wheels) needs[name] = wheel.record.sha256;
  const TextByName values(environment.values().begin(), environment.values().end());
  return packed(std::vector{names, needs, values, environment::installed_packages(environment.runner())});
}

// A build that is not asked first must find the source as it would have been. It writes these again by itself.
bool has_only_metadata_changed(const StateByPath& before, const std::optional<StateByPath>& after) {
  const auto stamps = [](const StateByPath& states) {
    TextByName found;
    for (const auto& [path, state] : states) {
      if (matches_any({"*.egg-info/*", "*/__pycache__/*"}, "/" + path + "/")) continue;
      found[path] = state.kind == os::FileState::Kind::folder ? "" : state.stamp();
    }
    return found;
  };
  return after && stamps(before) == stamps(*after);
}

std::optional<std::string> version_among(const environment::BackendAnswers& answers) {
  return answers.metadata ? packaging::Metadata::parse(*answers.metadata).get("Version") : std::nullopt;
}

}  // namespace

std::optional<std::string> ask_backend(const StepArgs& step, StepEnvironment& environment,
                                       const environment::BackendCall& call, bool wants_version,
                                       const std::string& other_inputs) {
  const auto ask = [&] { return environment::prepare_build(environment.installer(), call, wants_version); };
  const fs::path& source = environment.source();
  auto states = !other_inputs.empty() && may_keep_answer(step, environment, call) ? states_under(source) : std::nullopt;
  if (!states) return version_among(ask());

  constexpr auto part = zip::ContentCache::Part::binaries;
  const auto cache = content_cache_for(step);
  const std::string key = packed(
      Strings{"setuptools' answer", other_inputs, packed(wants_version), key_of_question(step, environment, *states)});
  const auto is_as_it_was = [&](const auto& file) { return file_sha256_hex(source / file.first) == file.second; };
  if (const auto kept = unpacked<KeptAnswer>(cache->get(part, key));
      kept && std::ranges::all_of(kept->read, is_as_it_was)) {
    step.log.line("The back end needs nothing more, as it said of the same files before");
    return kept->version;
  }

  TextByName digests;
  for (auto& [path, state] : *states) {
    if (state.kind != os::FileState::Kind::file) continue;
    digests[path] = file_sha256_hex(source / path);
    os::mark_unread(source / path);
    state = os::state_of(source / path);
  }
  const environment::BackendAnswers answers = ask();
  std::erase_if(digests, [&](const auto& file) { return os::is_marked_unread(source / file.first); });
  auto version = version_among(answers);
  // A container's mount may not pass the access times on.
  const bool saw_reads = !os::is_marked_unread(call.project / "setup.py");
  if (answers.requirements.empty() && saw_reads && !environment.may_have_read_history() &&
      has_only_metadata_changed(*states, states_under(source))) {
    cache->put(part, key, packed(KeptAnswer{version, digests}));
  }
  return version;
}

}  // namespace wheelyard::run
