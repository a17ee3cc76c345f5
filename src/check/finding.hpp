#pragma once

// The result of a check: how the rules fill it in, and its forms as text and as JSON.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "audit/message.hpp"
#include "base/text/json_fwd.hpp"
#include "check/diagnosis.hpp"

namespace wheelyard::check {

// Its names are also those in the JSON.
enum class Kind { archive, naming, record, tag, requirement, library, version, symbol };

struct Finding {
  bool is_error = true;
  Kind kind = Kind::archive;
  std::string wheel;  // its file name
  std::string file;   // the member, if the finding is about one
  std::string message;
  audit::Message hint;
  std::optional<Diagnosis> diagnosis;  // for a symbol

  // Findings of one rule and severity about files of one wheel become one finding if they have the same cause. It is
  // the message, unless the rule sets this because its messages also have details of each file.
  std::string cause;

  // The Reporter sets these.
  std::string rule;
  Strings files;     // all that have the fault; `file` is the first
  size_t count = 1;  // of the findings that it stands for

  // "wheel: file message", then the diagnosis and the other files on indented lines, and the rule. Without the hint.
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
  std::vector<Finding> allowed;  // those that the user accepts
  std::vector<Unverified> unverified;
  size_t wheels = 0;
  size_t binaries = 0;
  size_t symbols = 0;  // that those binaries import, not counting weak ones
  bool strict = false;
  bool read_host_libraries = false;  // whether the libraries of this machine had a say

  size_t errors() const;
  bool ok() const { return strict ? findings.empty() : errors() == 0; }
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

// Where a rule puts its findings about one wheel. On Linux a binary may be in several graphs, so a finding that has
// been reported already is dropped.
class Reporter {
 public:
  // `allow` is as in CheckOptions.
  Reporter(std::string wheel, CheckResult& result, Strings allow = {})
      : wheel_(std::move(wheel)),
        result_(result),
        allow_(std::move(allow)),
        first_unverified_(std::ssize(result.unverified)) {}

  // The findings from now on are of the rule with this public name.
  void start_rule(std::string_view name) { rule_ = name; }

  // An error is a proof that the wheel will not install, load or run as promised. A risk is a warning.
  // `file` is empty for a finding about the whole wheel.
  void error(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint);
  void warning(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint);
  // Sets the finding's wheel and rule, and groups it with those of the same cause.
  void add(Finding finding);

  // Records a symbol that may come from libraries that are not here.
  void unverified(const std::string& file, const std::string& symbol, const Strings& libraries);

 private:
  bool is_allowed(const Finding& finding) const;

  std::string wheel_;
  CheckResult& result_;
  Strings allow_;
  std::string rule_;
  std::ptrdiff_t first_unverified_;  // this wheel's entries start here, and are sorted by file
  std::set<std::tuple<std::string, bool, std::string, std::string>> reported_;
  // By rule, cause, whether it is an error and whether it is allowed: the position of the finding in its list.
  std::map<std::tuple<std::string, std::string, bool, bool>, size_t> groups_;
};

}  // namespace wheelyard::check
