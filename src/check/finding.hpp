#pragma once

// The result of a check: how the rules fill it in, and its forms as text and as JSON.

#include <cstddef>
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

// Where a rule puts its findings about one wheel. On Linux a binary may be in several graphs, so a finding that has
// been reported already is dropped.
class Reporter {
 public:
  Reporter(std::string wheel, CheckResult& result)
      : wheel_(std::move(wheel)), result_(result), first_unverified_(std::ssize(result.unverified)) {}

  // An error is a proof that the wheel will not install, load or run as promised. A risk is a warning.
  // `file` is empty for a finding about the whole wheel.
  void error(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint);
  void warning(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint = {});
  // Sets the finding's wheel.
  void add(Finding finding);

  // Records a symbol that may come from libraries that are not here.
  void unverified(const std::string& file, const std::string& symbol, const Strings& libraries);

 private:
  std::string wheel_;
  CheckResult& result_;
  std::ptrdiff_t first_unverified_;  // this wheel's entries start here, and are sorted by file
  std::set<std::tuple<bool, std::string, std::string>> reported_;
};

}  // namespace wheelyard::check
