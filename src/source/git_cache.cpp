#include "source/git_cache.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

Error missing_commit(const std::string& url, const std::string& commit) {
  return Error(fmt::format("{} has no commit {}", without_credentials(url), commit),
               "check the ref or the pin; if the commit was dropped by a forced push, make a new lock");
}

}  // namespace

std::string version_tag_of(const std::string& ref) {
  if (ref.starts_with("refs/tags/")) return ref.substr(10);
  const bool is_commit = ref.size() >= 7 && is_hex(to_lower(ref));
  const bool has_digit = ref.find_first_of("0123456789") != std::string::npos;
  return has_digit && !is_commit && !ref.starts_with("refs/") && !ref.starts_with("pull/") ? ref : "";
}

CachedRepository::CachedRepository(const std::string& url, std::string_view suffix, const FetchOptions& options) {
  std::string plain = without_credentials(url);
  while (plain.ends_with('/')) plain.pop_back();
  const std::string name = percent_encode(plain.substr(plain.find_last_of("/:") + 1, 40));
  path_ = fs::absolute(options.cache) / "git" / fmt::format("{}-{}{}", name, sha256_hex(plain).substr(0, 16), suffix);
}

Strings CachedRepository::command(const Strings& arguments) const {
  Strings words = {"--git-dir", path_.string()};
  append(words, arguments);
  return words;
}

std::optional<std::string> CachedRepository::try_git(const Strings& arguments) const {
  return fs::exists(path_) ? ask_git({}, command(arguments)) : std::nullopt;
}

void CachedRepository::lock(FileLock::Mode mode) {
  lock_.reset();
  lock_.emplace(path_.string() + ".lock", mode);
}

void CachedRepository::prepare_to_write(std::string_view sample_id) {
  if (!try_git({"for-each-ref", "--count=1"})) {
    remove_tree(path_);
    init_repository(path_, sample_id, true);
  }
  // We hold the exclusive lock, so any lock file of git's was left by a killed run.
  std::vector<fs::path> stale;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
    if (entry.path().extension() == ".lock") stale.push_back(entry.path());
  }
  for (const fs::path& path : stale) remove_tree(path);
}

void CachedRepository::fetch_commit(const GitSource& source, const std::string& marker_ref,
                                    const FetchOptions& options) {
  const std::string url = options.mirrored(source.url);
  const std::string tag = version_tag_of(source.ref);
  // git fetches the tags that point at the commit, but does not move a tag that it already has.
  if (!tag.empty()) try_git({"update-ref", "-d", "refs/tags/" + tag});
  Strings arguments = {"fetch", "--quiet", "--depth=1", "--", url, fmt::format("+{}:{}", source.commit, marker_ref)};
  if (tag.empty()) arguments.insert(arguments.begin() + 1, "--no-tags");
  ProcessResult result = git_with_retries({}, command(arguments), options);
  if (mentions_any(result.err, {"unadvertised object", "does not support"})) {
    // This server gives out neither single commits nor shallow histories.
    arguments = {"fetch", "--quiet", "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
    if (fs::exists(path_ / "shallow")) arguments.insert(arguments.begin() + 1, "--unshallow");
    result = git_with_retries({}, command(arguments), options);
    if (result.ok() && !try_git({"update-ref", marker_ref, source.commit}))
      throw missing_commit(source.url, source.commit);
  }
  if (mentions_any(result.err, {"not our ref"})) throw missing_commit(source.url, source.commit);
  if (!result.ok()) throw_remote_failure(source.url, result, options);
}

CachedRepository CachedRepository::with_commit(const GitSource& source, const FetchOptions& options, bool refetch) {
  if (!is_full_commit(source.commit)) throw Error(fmt::format("\"{}\" is not a full commit", source.commit));
  CachedRepository repository(source.url, "", options);
  // git writes this ref last, so its presence shows that the commit and its tag were fetched completely.
  const std::string marker_ref =
      fmt::format("refs/wheelyard/{}-{}", source.commit, sha256_hex(version_tag_of(source.ref)).substr(0, 8));
  const auto has_commit = [&] {
    return repository.try_git({"rev-parse", "--verify", marker_ref + "^{tree}"}).has_value();
  };
  repository.lock(FileLock::Mode::shared);
  if (!refetch && has_commit()) return repository;

  repository.lock(FileLock::Mode::exclusive);
  if (!refetch && has_commit()) return repository;
  const bool is_damaged = repository.try_git({"rev-parse", "--verify", marker_ref}).has_value();
  if (refetch || is_damaged) remove_tree(repository.path_);
  repository.prepare_to_write(source.commit);
  try {
    repository.fetch_commit(source, marker_ref, options);
  } catch (const Error&) {
    if (repository.try_git({"fsck", "--connectivity-only", "--no-dangling"})) throw;
    remove_tree(repository.path_);
    repository.prepare_to_write(source.commit);
    repository.fetch_commit(source, marker_ref, options);
  }
  return repository;
}

CachedRepository CachedRepository::with_history(const std::string& url, const Strings& commits,
                                                const FetchOptions& options) {
  CachedRepository repository(url, "-history", options);
  repository.lock(FileLock::Mode::exclusive);
  repository.prepare_to_write(commits.empty() ? "" : commits[0]);
  // A filter needs a named remote. Naming it on the command line keeps credentials out of the cache.
  Strings arguments = {
      "-c", "remote.origin.url=" + options.mirrored(url), "fetch", "--quiet", "--no-tags", "--filter=tree:0", "origin"};
  if (commits.empty()) arguments.insert(arguments.end(), {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"});
  for (const std::string& commit : commits) arguments.push_back(fmt::format("+{0}:refs/wheelyard/{0}", commit));
  const ProcessResult result = git_with_retries({}, repository.command(arguments), options);
  for (const std::string& commit : commits) {
    if (mentions_any(result.err, {"not our ref " + commit})) throw missing_commit(url, commit);
  }
  if (!result.ok()) throw_remote_failure(url, result, options);
  return repository;
}

void CachedRepository::fetch_ancestry(const GitSource& source, const std::string& marker_ref,
                                      const FetchOptions& options) {
  prepare_to_write(source.commit);
  const auto fetch = [&](const Strings& what) {
    Strings arguments = {"-c", "remote.origin.url=" + options.mirrored(source.url), "fetch", "--quiet", "--no-tags"};
    append(arguments, {"--prune", "--filter=blob:none", "origin", "+refs/tags/*:refs/tags/*"});
    append(arguments, what);
    return git_with_retries({}, command(arguments), options);
  };
  // This depth means all that there is. It lets the remote be a shallow clone, or have been one at an earlier fetch.
  ProcessResult result = fetch({"--depth=2147483647", fmt::format("+{}:{}", source.commit, marker_ref)});
  if (mentions_any(result.err, {"unadvertised object", "does not support"})) {
    result = fetch({"+refs/heads/*:refs/heads/*"});
    if (result.ok() && !try_git({"update-ref", marker_ref, source.commit}))
      throw missing_commit(source.url, source.commit);
  }
  if (mentions_any(result.err, {"not our ref " + source.commit})) throw missing_commit(source.url, source.commit);
  if (!result.ok()) throw_remote_failure(source.url, result, options);
}

CachedRepository CachedRepository::with_ancestry(const GitSource& source, Fetch when, const FetchOptions& options) {
  if (!is_full_commit(source.commit)) throw Error(fmt::format("\"{}\" is not a full commit", source.commit));
  // It is kept apart from `with_history`, because git does not fetch the folders of a commit that it already has.
  CachedRepository repository(source.url, "-ancestry", options);
  const std::string marker_ref = "refs/wheelyard/" + source.commit;
  const auto is_there = [&] {
    return when == Fetch::if_missing && repository.try_git({"show-ref", "--verify", marker_ref}).has_value();
  };
  repository.lock(FileLock::Mode::shared);
  if (is_there()) return repository;
  repository.lock(FileLock::Mode::exclusive);
  if (is_there()) return repository;
  if (when == Fetch::from_nothing) remove_tree(repository.path_);
  try {
    repository.fetch_ancestry(source, marker_ref, options);
  } catch (const Error&) {
    if (repository.try_git({"fsck", "--connectivity-only", "--no-dangling"})) throw;
    remove_tree(repository.path_);
    repository.fetch_ancestry(source, marker_ref, options);
  }
  return repository;
}

}  // namespace wheelyard::source
