// Resolves refs and pin files to commits, and lists the commits between two.

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "source/git.hpp"
#include "source/git_cache.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

// The full refs that a short name may mean, in git's order of preference.
Strings full_names_of(const std::string& ref) {
  if (ref.empty() || ref == "HEAD") return {"HEAD"};
  if (ref.starts_with("refs/")) return {ref};
  const Strings parts = split(ref, '/');
  if (parts[0] == "pull" && parts.size() >= 2 && parse_unsigned(parts[1])) {
    return {"refs/" + ref + (parts.size() == 2 ? "/head" : "")};
  }
  return {"refs/tags/" + ref, "refs/heads/" + ref};
}

// Maps the remote's refs to commits. An annotated tag gives the commit that it points to.
std::map<std::string, std::string> remote_refs(const std::string& url, const Strings& names,
                                               const FetchOptions& options) {
  // Asking for just branches and tags spares us the hundreds of thousands of pull-request refs of a large project.
  Strings arguments = {"ls-remote", "--heads", "--tags", "--", options.mirrored(url)};
  if (names.size() == 1) arguments = {"ls-remote", "--", options.mirrored(url), names[0], names[0] + "^{}"};
  // Run in the root folder, so that the settings of a repository around the current folder do not apply.
  const ProcessResult result = git_with_retries("/", arguments, options);
  if (!result.ok()) throw_remote_failure(url, result, options);
  std::map<std::string, std::string> refs;
  for (const std::string& line : split_lines(result.out)) {
    const Strings fields = split(line, '\t');
    if (fields.size() == 2) refs[replace_all(fields[1], "^{}", "")] = fields[0];
  }
  return refs;
}

}  // namespace

bool is_full_commit(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && is_hex(text);
}

std::string resolve_ref(const std::string& url, const std::string& ref, const FetchOptions& options) {
  std::string lower = to_lower(ref);
  if (is_full_commit(lower)) return lower;
  const Strings names = full_names_of(ref);
  const auto refs = remote_refs(url, names, options);
  for (const std::string& name : names) {
    if (const auto found = refs.find(name); found != refs.end()) return found->second;
  }
  if (lower.size() >= 4 && is_hex(lower)) {
    const CachedRepository history = CachedRepository::with_history(url, {}, options);
    if (const auto commit = history.try_git({"rev-parse", "--verify", lower + "^{commit}"})) return *commit;
    throw Error(fmt::format("{} has no single commit that starts with {}", without_credentials(url), ref),
                "give the commit in full: an abbreviated one must be on a branch or tag");
  }
  const auto short_name = [](const auto& entry) { return entry.first.substr(entry.first.find('/', 5) + 1); };
  const auto near = nearest(ref, mapped(refs, short_name));
  throw Error(fmt::format("{} has no ref \"{}\"", without_credentials(url), ref.empty() ? "HEAD" : ref),
              near ? fmt::format("did you mean \"{}\"?", *near)
                   : "give a branch, a tag, a commit or pull/NUMBER; `git ls-remote` lists what there is");
}

std::string parse_pin(std::string_view text, const std::string& what) {
  Strings refs;
  for (const std::string& line : split_lines(without_bom(text))) {
    const std::string_view ref = trim(std::string_view(line).substr(0, line.find('#')));
    if (!ref.empty()) refs.emplace_back(ref);
  }
  if (refs.size() != 1 || refs[0].find_first_of(" \t") != std::string::npos) {
    throw Error(fmt::format("the pin file {} {}", what, refs.empty() ? "is empty" : "holds more than one ref"),
                "a pin file holds one commit, tag or branch, and perhaps # comments");
  }
  return refs[0];
}

std::vector<Commit> list_commits(const std::string& url, const std::string& good, const std::string& bad,
                                 const FetchOptions& options) {
  const CachedRepository history = CachedRepository::with_history(url, {good, bad}, options);
  if (!history.try_git({"merge-base", "--is-ancestor", good, bad})) {
    throw Error(fmt::format("{} is not an ancestor of {} in {}", good, bad, without_credentials(url)),
                "the good commit must be the older one, and in the history of the bad one");
  }
  const Strings fields =
      nul_separated(git({}, history.command({"log", "-z", "--first-parent", "--reverse", "--no-show-signature",
                                             "--format=%H%x00%an%x00%ct%x00%s", good + ".." + bad})));
  std::vector<Commit> commits;
  for (size_t i = 0; i + 3 < fields.size(); i += 4) {
    commits.push_back(
        {fields[i], fields[i + 1], static_cast<int64_t>(parse_unsigned(fields[i + 2]).value_or(0)), fields[i + 3]});
  }
  return commits;
}

std::map<std::string, Strings> commits_changing(const std::string& url, const std::string& last, size_t count,
                                                const Strings& names, const FetchOptions& options) {
  std::map<std::string, Strings> changed;
  if (names.empty() || count == 0) return changed;
  const TempDir scratch;
  const fs::path repository = scratch.path() / "git";
  init_repository(repository, last, true);
  const ProcessResult fetched =
      git_with_retries({},
                       {"--git-dir", repository.string(), "-c", "remote.origin.url=" + options.mirrored(url), "fetch",
                        "--quiet", "--no-tags", "--filter=blob:none", fmt::format("--depth={}", count + 1), "origin",
                        "+" + last + ":refs/heads/last"},
                       options);
  if (!fetched.ok()) throw_remote_failure(url, fetched, options);
  Strings arguments{"--git-dir",
                    repository.string(),
                    "log",
                    "-z",
                    "--first-parent",
                    "-m",
                    "--no-renames",
                    "--name-only",
                    "--no-show-signature",
                    "--format=/%H",
                    fmt::format("{0}~{1}..{0}", last, count),
                    "--"};
  for (const std::string& name : names) arguments.push_back(":(glob)**/" + name);
  std::string commit;
  // No path starts with a slash.
  for (const std::string& field : nul_separated(git({}, arguments))) {
    const std::string_view text = trim(field);
    if (text.starts_with('/')) {
      commit = text.substr(1);
    } else if (!text.empty()) {
      add_unique(changed[commit], text.substr(text.rfind('/') + 1));
    }
  }
  return changed;
}

}  // namespace wheelyard::source
