#pragma once

// Which tag a Linux wheel deserves. A rank is an index into Survey::policies, so a lower rank is more portable. The
// rank after the last policy stands for the plain "linux" tag.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/linux/survey.hpp"

namespace wheelyard::audit {

// Symbols that a binary takes from the system, and that a policy does not promise.
struct Blocker {
  std::string file;
  std::string library;
  std::string version;  // empty for forbidden symbols
  Strings symbols;
  std::string reason;  // for a symbol that only a later glibc gives

  // As in "demo/e.so needs dlopen (GLIBC_2.34) from libc.so.6".
  std::string describe() const;
};

// What the wheel needs from outside under one policy.
struct Assessment {
  // The libraries that would have to be bundled, by needed name. Null for one that is missing.
  std::map<std::string, const Library*> externals;
  // By system library: the versions that the wheel and those libraries need, and the forbidden symbols in use.
  std::map<std::string, std::set<std::string>> versions;
  std::map<std::string, std::set<std::string>> forbidden_symbols;
};

struct Verdict {
  std::vector<Assessment> assessments;  // one per policy
  size_t linux_rank = 0;

  // The best rank that each test allows.
  size_t rank_by_versions = 0;
  size_t rank_by_forbidden_symbols = 0;
  size_t rank_by_isa = 0;
  // Modules for Python builds that no policy admits.
  bool uses_ucs2 = false;
  bool uses_pyfpe = false;

  size_t versions_assessment = 0;  // the one that gave `rank_by_versions`
  Strings isa_faults;

  size_t rank_by_symbols() const { return std::max(rank_by_versions, rank_by_forbidden_symbols); }
  // The best rank once the external libraries are bundled.
  size_t rank_after_repair() const {
    return uses_ucs2 || uses_pyfpe ? linux_rank : std::max(rank_by_symbols(), rank_by_isa);
  }
  size_t rank_without_repair() const { return std::max(rank_after_repair(), rank_bundling_at_most(0)); }
  // The best rank that bundles no more than `count` libraries; by default, no more than the newest policy does.
  size_t rank_bundling_at_most(std::optional<size_t> count = {}) const;
};

Verdict judge(const Survey& survey, bool check_isa);
std::string tag_of(const Survey& survey, size_t rank);

// The needs that loading the graph's root reaches without passing through a library that the policy allows.
Needs needs_beyond_policy(const Graph& graph, const Policy& policy);

std::vector<Blocker> too_recent_versions(const std::string& file, const binary::Binary& binary, const Policy& policy);
std::vector<Blocker> forbidden_symbols(const std::string& file, const binary::Binary& binary, const Policy& policy);
// What the wheel's binaries, and the libraries that would be bundled, need of a later glibc without naming a version.
std::vector<Blocker> unversioned_needs(const Survey& survey, const Assessment& assessment, const Policy& policy);
// All three kinds, in the wheel's binaries and in the libraries that would be bundled.
std::vector<Blocker> blockers(const Survey& survey, const Assessment& assessment, const Policy& policy);

}  // namespace wheelyard::audit
