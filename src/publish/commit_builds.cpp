#include "publish/commit_builds.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace wheelyard::publish {
namespace {

// "git0123abcd" as `commit-label` and PyTorch write it, "g0123abc" as setuptools-scm does, or just the hash.
bool names_commit(std::string_view part) {
  constexpr size_t shortest_hash = 7;
  if (part.starts_with("git")) return part.size() > 3 && is_hex(part.substr(3));
  if (part.starts_with('g')) part.remove_prefix(1);
  return part.size() >= shortest_hash && is_hex(part);
}

struct CommitBuild {
  std::pair<uint64_t, int64_t> published = {UINT64_MAX, 0};  // the change and the time of its first file
  bool counts = false;
  std::vector<size_t> files;
};

}  // namespace

std::vector<size_t> newer_commit_builds(const Files& files) {
  // By the version and the rest of the label, and then by the whole label.
  std::map<std::pair<packaging::Version, Strings>, std::map<std::string, CommitBuild>> series;
  for (size_t i = 0; i < files.size(); ++i) {
    const IndexFile& file = files[i];
    const packaging::Version& version = file.wheel.version;
    Strings rest = split(version.local, '.');
    if (!file.is_listed() || std::erase_if(rest, names_commit) == 0) continue;
    CommitBuild& build = series[{version.without_local(), rest}][version.local];
    build.published = std::min(build.published, {file.listings.front(), file.upload_time});
    build.counts |= !file.yanked;
    build.files.push_back(i);
  }
  std::vector<size_t> newer(files.size());
  for (const auto& [version, builds] : series) {
    for (const auto& [label, build] : builds) {
      size_t count = 0;
      for (const auto& [other_label, other] : builds) count += other.counts && other.published > build.published;
      for (const size_t i : build.files) newer[i] = count;
    }
  }
  return newer;
}

}  // namespace wheelyard::publish
