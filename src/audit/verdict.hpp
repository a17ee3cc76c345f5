#pragma once

// Which tag a wheel deserves. A rank is an index into Survey::policies, so a lower one is more portable; the rank
// after the last policy is plain "linux".

#include <algorithm>
#include <set>

#include "audit/survey.hpp"

namespace wheelyard::audit {

// A library from outside the wheel that a policy does not allow.
struct External {
  const Tree* tree;
  const Resolution* resolution;
};

// A symbol or version that a binary takes from the system, and that a policy does not have.
struct Blocker {
  std::string file;
  std::string library;
  std::string version;  // empty for a forbidden symbol
  Strings symbols;

  // As in "demo/e.so needs dlopen (GLIBC_2.34) from libc.so.6".
  std::string describe() const;
};

// How the wheel fares under one policy.
struct Assessment {
  std::map<std::string, External> externals;                       // by needed name
  std::map<std::string, std::set<std::string>> versions;           // needed by the wheel and those, by library
  std::map<std::string, std::set<std::string>> forbidden_symbols;  // by library
};

struct Verdict {
  std::vector<Assessment> assessments;  // one per policy
  size_t linux_rank = 0;

  // The best rank that each check leaves.
  size_t symbols = 0;
  size_t forbidden = 0;
  size_t isa = 0;
  size_t libraries = 0;  // with nothing bundled
  bool ucs2 = false;
  bool pyfpe = false;

  size_t versions_from = 0;  // the assessment that gave `symbols`
  Strings isa_faults;

  // The best rank if external libraries get bundled.
  size_t repairable() const { return ucs2 || pyfpe ? linux_rank : std::max({symbols, forbidden, isa}); }
  // The best rank that bundles no more than `count` libraries; by default, than any policy must.
  size_t fewest_grafts(std::optional<size_t> count = {}) const;
  size_t as_it_is() const { return std::max(repairable(), libraries); }
};

Verdict judge(const Survey& survey, bool check_isa);
std::string tag_of(const Survey& survey, size_t rank);

// The names that loading the tree needs, reached without crossing a library that the policy allows.
std::vector<const Resolution*> reached_under(const Tree& tree, const Policy& policy);

std::vector<Blocker> too_recent_versions(const std::string& file, const binary::Binary& binary, const Policy& policy);
std::vector<Blocker> forbidden_symbols(const std::string& file, const binary::Binary& binary, const Policy& policy);
// Both kinds, in the wheel's binaries and the libraries that would be bundled.
std::vector<Blocker> blockers(const Survey& survey, const Assessment& assessment, const Policy& policy);

}  // namespace wheelyard::audit
