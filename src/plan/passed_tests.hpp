#pragma once

// A test that passed is not run again in the same folder while nothing that it depends on has changed.

#include <optional>
#include <string>

#include "lock/input_resolver.hpp"
#include "plan/plan.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {

// A digest of all that the test depends on, given the identities of its wheels. Nothing if the test must always run:
// because --stage asked for it, a publish follows, or it uses something that no key covers, such as a device or a file
// of the machine. Also nothing while an input is unresolved.
std::optional<std::string> test_key(const stack::Request& request, lock::InputResolver& resolver,
                                    const PlannedStep& step, const Strings& wheels);

// The record of the step's last pass, if that had this key and its log and artifacts are still there.
std::optional<report::StepRecord> find_pass(const stack::Workspace& workspace, const std::string& step_id,
                                            const std::string& key);
void save_pass(const stack::Workspace& workspace, const report::StepRecord& step, const std::string& key);
void forget_pass(const stack::Workspace& workspace, const std::string& step_id);

}  // namespace wheelyard::plan
