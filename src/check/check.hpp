#pragma once

// Proves, without running anything, that wheels are well formed and that their binaries link. The rules are in rules/.

#include <functional>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "check/finding.hpp"
#include "check/options.hpp"

namespace wheelyard::check {

// Throws a UsageError unless the text is RULE or RULE:GLOB, for a rule that exists.
void require_valid_allowance(const std::string& text);

class JudgedWheel;

// The wheels also provide for each other. A damaged one is a finding, like any other fault; a damaged provider throws.
// `observe` is shown each wheel that opens, with its device code, which saves the caller a second reading.
CheckResult check_wheels(const std::vector<fs::path>& wheels, const CheckOptions& options,
                         const std::function<void(const JudgedWheel&)>& observe = {});

}  // namespace wheelyard::check
