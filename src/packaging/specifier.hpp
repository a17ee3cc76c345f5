#pragma once

// Version specifiers, which say what versions a requirement accepts.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/version.hpp"

namespace wheelyard::packaging {

// One PEP 440 clause, such as ">=1.2" or "==2.*".
struct Specifier {
  std::string op;       // "~=", "==", "!=", "<=", ">=", "<", ">" or "==="
  std::string operand;  // as written

  static std::optional<Specifier> try_parse(std::string_view text);
  bool contains(const Version& version) const;
  // Whether it names one version: "==" without a wildcard, or "===".
  bool is_exact() const;
};

// Clauses that must all hold. With none, every version matches.
struct SpecifierSet {
  std::vector<Specifier> clauses;

  static SpecifierSet parse(std::string_view text);
  // Pre-releases match like any other version; whether to prefer a final release is up to the caller.
  bool contains(const Version& version) const;
  // Whether it contains any release FIRST.SECOND.x.
  bool admits_series(uint64_t first, uint64_t second) const;
  bool is_exact() const;
  bool empty() const { return clauses.empty(); }
  std::string to_string() const;
};

}  // namespace wheelyard::packaging
