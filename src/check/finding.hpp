#pragma once

// The result of a check, and its forms as text and as JSON.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "audit/message.hpp"
#include "base/text/json_fwd.hpp"
#include "check/diagnosis.hpp"

namespace wheelyard::check {

enum class Kind { archive, naming, record, tag, requirement, library, version, symbol };

struct Finding {
  bool is_error = true;
  Kind kind = Kind::archive;
  std::string wheel;  // its file name
  std::string file;   // the member, if the finding is about one
  std::string message;
  audit::Message hint;
  std::optional<Diagnosis> diagnosis;  // for a symbol

  // "wheel: file message", then the diagnosis on indented lines. Without the hint.
  std::string text() const;
};

// Symbols of one binary that may come from libraries that are not here.
struct Unverified {
  std::string wheel;
  std::string file;
  std::set<std::string> symbols;
  std::set<std::string> libraries;
};

struct CheckResult {
  std::vector<Finding> findings;
  std::vector<Unverified> unverified;
  size_t wheels = 0;
  size_t binaries = 0;
  size_t symbols = 0;  // that those binaries import, not counting weak ones

  size_t errors() const;
  bool ok() const { return errors() == 0; }
  // One line.
  std::string summary() const;
};

inline constexpr std::string_view check_limits =
    "Symbol tables do not show changes to the layout of a class, to inline code or to return types, nor libraries "
    "opened with dlopen. Only a test can find those.";

// The findings, each hint once, what is unverified, the summary and the limits.
std::string check_text(const CheckResult& result, const audit::SettingNames& names);
Json check_json(const CheckResult& result, const audit::SettingNames& names);
Json diagnosis_json(const Diagnosis& diagnosis);

}  // namespace wheelyard::check
