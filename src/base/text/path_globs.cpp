#include "base/text/path_globs.hpp"

#include <algorithm>

namespace wheelyard {
namespace {

enum class GlobMatch { none, below, whole };

// Tracks all the places in the pattern that the path so far can have reached, so the time is linear in both.
GlobMatch match_parts(const Strings& pattern, const Strings& path) {
  std::vector<char> reached(pattern.size() + 1);
  reached[0] = 1;
  for (size_t depth = 0;; ++depth) {
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (reached[i] != 0 && pattern[i] == "**") reached[i + 1] = 1;
    }
    if (reached.back() != 0) return GlobMatch::whole;
    if (!contains(reached, 1)) return GlobMatch::none;
    if (depth == path.size()) return GlobMatch::below;
    for (size_t i = pattern.size(); i-- > 0;) {
      if (reached[i] == 0 || pattern[i] == "**") continue;
      reached[i] = 0;
      if (pattern[i] == path[depth] || glob_match(pattern[i], path[depth])) reached[i + 1] = 1;
    }
  }
}

}  // namespace

PathGlobs::PathGlobs(const Strings& patterns) : patterns_(patterns) {
  for (const std::string& pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    Strings parts = split(std::string_view(pattern).substr(excludes ? 1 : 0), '/');
    std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
    globs_.push_back({std::move(parts), excludes});
  }
}

bool PathGlobs::selects(std::string_view path) const {
  const Strings parts = split(path, '/');
  const auto last = std::find_if(globs_.rbegin(), globs_.rend(),
                                 [&](const Glob& glob) { return match_parts(glob.parts, parts) == GlobMatch::whole; });
  return last != globs_.rend() && !last->excludes;
}

bool PathGlobs::may_select_below(std::string_view path) const {
  const Strings parts = split(path, '/');
  bool may_select = false;
  for (const Glob& glob : globs_) {
    const GlobMatch match = match_parts(glob.parts, parts);
    if (glob.excludes ? match == GlobMatch::whole : match != GlobMatch::none) may_select = !glob.excludes;
  }
  return may_select;
}

}  // namespace wheelyard
