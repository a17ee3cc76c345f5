#pragma once

// What the link checks of all systems have in common.

#include "audit/providers/installation.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM

constexpr const char* rebuild_hint =
    "build the wheel against these versions of its providers, or require the versions that it was built against";
inline Message unrequired_hint() {
  return {Setting::repair_against, " adds the requirement"};
}

Message missing_library_hint(const Installation& installation);

// Python code can load libraries itself, which no table shows. What it mentions is the best evidence there is.
class PythonCode {
 public:
  explicit PythonCode(const wheel::Contents& contents) : contents_(contents) {}
  bool mentions(const std::string& text);

 private:
  const wheel::Contents& contents_;
  std::map<std::string, bool> answers_;
};

}  // namespace wheelyard::check
