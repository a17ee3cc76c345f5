#pragma once

// Parsing, printing and comparing the versions of Python packages.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::packaging {

// A PEP 440 version: [epoch!]release[{a|b|rc}N][.postN][.devN][+local].
struct Version {
  struct Pre {
    std::string phase;  // "a", "b" or "rc"
    uint64_t number = 0;
    auto operator<=>(const Pre&) const = default;
  };

  uint64_t epoch = 0;
  std::vector<uint64_t> release = {0};
  std::optional<Pre> pre;
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  std::string local;  // normalised, without the "+"; empty if there is none

  // Accepts every spelling that PEP 440 does. Numbers outside the local label must fit 64 bits.
  static Version parse(std::string_view text);
  static std::optional<Version> try_parse(std::string_view text);

  // The normal form, which is also the one in wheel file names.
  std::string to_string() const;
  Version without_local() const;
  // Only the epoch and the release.
  Version base() const;
  // Replaces the local label; an empty one removes it. Throws if it is not valid.
  Version with_local(std::string_view label) const;
  bool is_prerelease() const { return pre || dev; }

  // PEP 440's order, in which 1.0 equals 1.0.0.
  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace wheelyard::packaging
