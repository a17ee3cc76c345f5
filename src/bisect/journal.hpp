#pragma once

// What a search has fixed and found so far. It is saved after each trial, so that an interrupted search can go on.

#include <optional>
#include <string>
#include <vector>

#include "bisect/search.hpp"
#include "report/record.hpp"
#include "stack/lock.hpp"

namespace wheelyard::bisect {

struct Trial {
  std::string point;
  Mark mark = Mark::untried;
  std::string reason;  // in a few words, unless it is good
  double seconds = 0;
  std::optional<report::StepRecord> failure;
};

struct Journal {
  std::string question;  // a digest of all that the trials depend on besides `lock`
  int64_t started = 0;
  std::string good;
  std::string bad;
  stack::Lock lock;  // every other input
  std::vector<Trial> trials;

  const Trial* find(const std::string& point) const { return find_by(trials, &Trial::point, point); }
};

void save_journal(const fs::path& path, const Journal& journal);
// Nothing if there is no such file.
std::optional<Journal> load_journal(const fs::path& path);

}  // namespace wheelyard::bisect
