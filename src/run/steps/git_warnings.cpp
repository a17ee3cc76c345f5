#include "run/steps/git_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/net/url.hpp"
#include "packaging/tag.hpp"

namespace wheelyard::run {
namespace {

constexpr std::string_view missed_history_start = "the build seems to have asked git for history";
constexpr std::string_view unshallow_advice =
    "run `git fetch --unshallow --tags` there, or give the checkout step in CI `fetch-depth: 0`";

bool log_shows_missed_history(StepLog& log) {
  static const Strings complaints = {"is shallow and may cause errors", "is shallow, please correct",
                                     "This is a shallow repository", "No names found, cannot describe anything",
                                     "No tags can describe"};
  constexpr size_t overlap = 64;
  log.flush();
  bool found = false;
  std::string text;
  for_each_piece(InputFile(log.file()->path()), [&](std::string_view piece) {
    text.erase(0, text.size() - std::min(text.size(), overlap));
    text += piece;
    found = found || mentions_any(text, complaints);
  });
  return found;
}

// What setuptools-scm, versioneer and dunamai make of one commit without a tag.
bool is_version_without_tag(const std::string& version, const std::string& commit) {
  if (version.starts_with("0+untagged")) return true;
  const bool names_commit = commit.size() >= 7 && mentions_any(version, {commit.substr(0, 7)});
  return names_commit && matches_any({"0.1.dev1+*", "0.0.1.dev1+*", "0.0.post1+*", "0.0.0.post1*"}, version);
}

// `version` is empty if the build failed.
void warn_if_history_was_missed(const StepArgs& step, const std::string& version) {
  lock::Sources& sources = step.resolver.sources();
  const stack::Source& source = step.package.settings->source;
  const bool is_git = source.kind == stack::Source::Kind::git;
  if (!is_git && source.kind != stack::Source::Kind::path) return;
  const lock::GitUse use = sources.histories().use(step.package).value_or(lock::GitUse{});
  if (use.version || (is_git && use.history)) return;
  // The projects in submodules often try `git describe`, and do well without it.
  const bool has_guests = source.submodules || !step.package.resolved->placed_in(step.package.name()).empty();
  const bool is_log_telling = (is_git && !has_guests) || version.empty() || version.starts_with("0.0");
  const std::string commit = version.starts_with('0') ? sources.commit(step.package).value_or("") : "";
  if (!is_version_without_tag(version, commit) && !(is_log_telling && log_shows_missed_history(step.log))) return;
  constexpr std::string_view announce = "add `git describe --tags --always` to 'build.before'";
  if (is_git) {
    step.log.warn(fmt::format("{}, and its checkout has one commit: to get the history and the tags, {}",
                              missed_history_start, announce));
  } else if (const auto& state = sources.histories().of_folder(step.package); state && state->is_cut_before_a_tag) {
    const std::string more = use.history ? "" : fmt::format("; to put the history in the cache key, {}", announce);
    step.log.warn(fmt::format("{}, and the checkout {} is shallow: {}{}", missed_history_start, state->top.string(),
                              unshallow_advice, more));
  }
}

}  // namespace

void warn_if_shallow(const StepArgs& step) {
  lock::Sources& sources = step.resolver.sources();
  if (!sources.histories().use(step.package).value_or(lock::GitUse{}).version) return;
  std::string shallow;
  if (const auto& state = sources.histories().of_folder(step.package); state && state->is_cut_before_a_tag) {
    shallow = "the checkout " + state->top.string();
  } else if (const auto history = sources.histories().of_git_source(step.package);
             history && !history->cut_at.empty()) {
    const std::string commit = sources.commit(step.package).value_or("");
    const auto is_on_commit = [&](const auto& tag) {
      return source::may_be_version_tag(tag.first) && tag.second.starts_with(commit);
    };
    if (std::ranges::none_of(history->tags, is_on_commit)) {
      shallow = "the repository " + without_credentials(step.package.settings->source.location);
    }
  }
  if (shallow.empty()) return;
  step.log.warn(fmt::format("{} is shallow, so the version that the build takes from git is likely to be wrong: {}",
                            shallow, unshallow_advice));
}

fs::path watch_for_missed_history(const StepArgs& step, const std::function<fs::path()>& build) {
  fs::path wheel;
  try {
    wheel = build();
  } catch (const Error&) {
    try {
      warn_if_history_was_missed(step, "");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the build's own failure says more
    }
    throw;
  }
  warn_if_history_was_missed(step, packaging::WheelName::parse(wheel.filename().string()).version.to_string());
  return wheel;
}

}  // namespace wheelyard::run
