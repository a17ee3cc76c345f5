#pragma once

// Where a rule puts its findings about one wheel.

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "check/finding.hpp"

namespace wheelyard::check {

// On Linux a binary may be in several graphs, so a finding that has been reported already is dropped.
class Reporter {
 public:
  Reporter(std::string wheel, CheckResult& result) : wheel_(std::move(wheel)), result_(result) {}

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
  std::set<std::tuple<bool, std::string, std::string>> reported_;
  std::map<std::string, size_t> unverified_index_;  // by file
};

}  // namespace wheelyard::check
