// Checks out commits and reads files from them. Submodules are fetched through the cache like any other repository, not
// by `git submodule`.

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "base/os/parallel.hpp"
#include "source/git.hpp"
#include "source/git_cache.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

constexpr unsigned parallel_fetches = 8;

struct Submodule {
  std::string name;
  std::string path;
  GitSource source;
};

// git reads "host:path" as ssh, and anything else without a scheme as a folder.
bool is_local_repository(const std::string& url) {
  return url.starts_with("file://") || fs::path(url).is_absolute() || url.find(':') == std::string::npos ||
         url.find('/') < url.find(':');
}

std::string submodule_url(std::string parent, std::string url) {
  if (!url.starts_with("./") && !url.starts_with("../")) {
    if (is_local_repository(url) && !is_local_repository(parent)) {
      throw Error(
          fmt::format("{} has the submodule {}, which is a folder of this machine", without_credentials(parent), url),
          "a remote repository's submodules must be remote too");
    }
    return url;
  }
  while (parent.ends_with('/')) parent.pop_back();
  char separator = '/';
  for (; url.starts_with("./") || url.starts_with("../"); url.erase(0, url.find('/') + 1)) {
    const size_t cut = parent.find_last_of("/:");
    if (url.starts_with("./") || cut == std::string::npos) continue;
    separator = parent[cut];
    parent.erase(cut);
  }
  return parent + separator + url;
}

// `repository` selects where git looks: the cache, or the checkout in `folder`.
std::vector<Submodule> submodules_of(const GitSource& source, const fs::path& folder, const Strings& repository) {
  const auto with = [&](const Strings& arguments) {
    Strings words = repository;
    append(words, arguments);
    return words;
  };
  const auto declared = ask_git(folder, with({"config", "-z", "--list", "--blob", source.commit + ":.gitmodules"}));
  if (!declared) return {};
  std::map<std::string, std::string> settings;
  std::map<std::string, std::string> names;  // by path
  for (const std::string& item : nul_separated(*declared)) {
    const std::string key = item.substr(0, item.find('\n'));
    settings[key] = item.substr(std::min(key.size() + 1, item.size()));
    if (key.starts_with("submodule.") && key.ends_with(".path")) names[settings[key]] = key.substr(0, key.size() - 5);
  }
  std::vector<Submodule> submodules;
  // Each line is "MODE TYPE ID<tab>PATH".
  for (const std::string& line : nul_separated(git(folder, with({"ls-tree", "-r", "-d", "-z", source.commit})))) {
    const size_t tab = line.find('\t');
    const auto name = names.find(line.substr(tab + 1));
    if (!line.starts_with("160000 ") || name == names.end() || settings[name->second + ".update"] == "none") continue;
    submodules.push_back({.name = name->second,
                          .path = name->first,
                          .source = {.url = submodule_url(source.url, settings[name->second + ".url"]),
                                     .commit = split(line.substr(0, tab), ' ').at(2),
                                     .submodules = true}});
  }
  return submodules;
}

void copy_commit(const GitSource& source, const fs::path& folder, const CachedRepository& cached) {
  remove_tree(folder);
  init_repository(folder, source.commit, false);
  Strings fetch = {"-c",        "protocol.version=2", "-c", "protocol.file.allow=always", "fetch",      "--quiet",
                   "--depth=1", "--no-tags",          "--", cached.path().string(),       source.commit};
  const std::string tag = "refs/tags/" + version_tag_of(source.ref);
  if (tag != "refs/tags/" && cached.try_git({"rev-parse", "--verify", tag + "^{commit}"}) == source.commit) {
    fetch.push_back(tag + ":" + tag);
  }
  git(folder, fetch);
}

// Runs `use` on the cached repository. If that fails and the repository is damaged, fetches it again and retries once.
template <class Use>
auto use_cached(const GitSource& source, const FetchOptions& options, const Use& use) {
  {
    const CachedRepository cached = CachedRepository::with_commit(source, options);
    try {
      return use(cached);
    } catch (const Error&) {
      if (cached.try_git({"fsck", "--no-dangling"})) throw;
    }
  }
  return use(CachedRepository::with_commit(source, options, true));
}

}  // namespace

void check_out(const GitSource& source, const fs::path& folder, const FetchOptions& options) {
  use_cached(source, options, [&](const CachedRepository& cached) { copy_commit(source, folder, cached); });
  git(folder, {"remote", "add", "--", "origin", without_credentials(options.mirrored(source.url))});
  git(folder, {"-c", "checkout.workers=0", "checkout", "--quiet", "--detach", source.commit});
  if (!source.submodules) return;

  const std::vector<Submodule> submodules = submodules_of(source, folder, {});
  parallel_for(submodules.size(), parallel_fetches, [&](size_t i) {
    with_context("submodule " + submodules[i].path,
                 [&] { check_out(submodules[i].source, folder / submodules[i].path, options); });
  });
  // Register the submodules, so that a `git submodule update` in the build finds nothing to do.
  for (const Submodule& submodule : submodules) {
    git(folder, {"config", "--", submodule.name + ".url", without_credentials(options.mirrored(submodule.source.url))});
  }
}

std::optional<std::string> read_git_file(const GitSource& source, const std::string& path,
                                         const FetchOptions& options) {
  const std::string normal = fs::path(path).lexically_normal().generic_string();
  if (normal.starts_with("../") || normal.find('\n') != std::string::npos) return std::nullopt;
  std::vector<Submodule> submodules;
  auto content = use_cached(source, options, [&](const CachedRepository& cached) -> std::optional<std::string> {
    const std::string name = source.commit + ":" + normal;
    const std::string answer =
        git({}, cached.command({"cat-file", "--batch=%(objecttype)", "--follow-symlinks"}), name + "\n");
    if (answer.starts_with("blob\n")) return answer.substr(5, answer.size() - 6);
    // git also answers "missing" for an object that a damaged cache has lost.
    if (git({}, cached.command({"ls-tree", source.commit, "--", normal})).starts_with("100")) {
      throw Error("the git cache has lost " + name);
    }
    if (source.submodules) submodules = submodules_of(source, {}, cached.command({}));
    return std::nullopt;
  });
  for (const Submodule& submodule : submodules) {
    if (normal.starts_with(submodule.path + "/")) {
      return read_git_file(submodule.source, normal.substr(submodule.path.size() + 1), options);
    }
  }
  return content;
}

InnerRepository repository_holding(const GitSource& source, const std::string& path, const FetchOptions& options) {
  if (!source.submodules || path.empty()) return {source, {}};
  const std::string folder = (fs::path(path) / "").lexically_normal().generic_string();
  const auto list = [&](const CachedRepository& cached) { return submodules_of(source, {}, cached.command({})); };
  for (const Submodule& submodule : use_cached(source, options, list)) {
    if (!folder.starts_with(submodule.path + "/")) continue;
    InnerRepository inner = repository_holding(submodule.source, folder.substr(submodule.path.size() + 1), options);
    inner.folder = submodule.path / inner.folder;
    return inner;
  }
  return {source, {}};
}

}  // namespace wheelyard::source
