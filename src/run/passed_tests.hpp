#pragma once

// A test that passed is not run again in the same folder while nothing that it depends on has changed.

#include <optional>
#include <string>

#include "run/context.hpp"

namespace wheelyard::run {

// Stands for all that the step's test depends on. Nothing if the test must always run: because it was asked for by
// --stage, precedes a publish, or reaches for something that no key covers, such as a device or a file of the machine.
std::optional<std::string> test_key(StepContext& step);

// If the test last passed with this key, fills the step's record from then.
bool reuse_pass(StepContext& step, const std::string& key);
// Without a key, an earlier pass is forgotten.
void note_pass(StepContext& step, const std::optional<std::string>& key);

}  // namespace wheelyard::run
