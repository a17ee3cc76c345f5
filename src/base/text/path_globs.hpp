#pragma once

// A list of globs that selects files by their relative paths, as in a .dockerignore file.

#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard {

// `*` stays within a folder, `**` crosses any number of folders, and a folder stands for everything in it. A pattern
// that starts with "!" takes away what it matches from what earlier ones selected.
class PathGlobs {
 public:
  explicit PathGlobs(const Strings& patterns);

  bool selects(std::string_view path) const;
  // Whether something below this path could be selected, if it is a folder.
  bool may_select_below(std::string_view path) const;
  const Strings& patterns() const { return patterns_; }

 private:
  struct Glob {
    Strings parts;
    bool excludes;
  };

  Strings patterns_;
  std::vector<Glob> globs_;
};

}  // namespace wheelyard
