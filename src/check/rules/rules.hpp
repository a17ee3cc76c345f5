#pragma once

// The rules of `check`. Each is one function, in the file of this folder that has its name, and serves every system.
// To add one: write that file, give it a line in list.inc and in docs/check.md, and a table in tests/unit/check/.

#include <array>
#include <string_view>

#include "check/finding.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check::rules {

using audit::Message;
using audit::Setting;

using Rule = void(const JudgedWheel& wheel, Reporter& report);

#define WHEELYARD_RULE(function, name) Rule function;
#include "check/rules/list.inc"
#undef WHEELYARD_RULE

struct NamedRule {
  std::string_view name;
  Rule* judge;
};

inline constexpr auto all = std::to_array<NamedRule>({
#define WHEELYARD_RULE(function, name) {name, function},
#include "check/rules/list.inc"
#undef WHEELYARD_RULE
});

inline constexpr const char* rebuild_hint =
    "build the wheel against these versions of its providers, or require the versions that it was built against";

}  // namespace wheelyard::check::rules
