#pragma once

// A test that passed is not run again in the same folder while nothing that it depends on has changed. Its key
// holds what is known before it runs, and plan/watches.hpp what only the run can show.

#include <optional>
#include <string>

#include "lock/input_resolver.hpp"
#include "plan/plan.hpp"
#include "plan/watches.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {

// A digest of what the test is given, with the identities of its wheels. Nothing if the test must always run:
// because --stage asked for it, a publish follows, or it uses something that no key covers, such as a device or a file
// of the machine. Also nothing while an input is unresolved.
std::optional<std::string> test_key(const stack::Request& request, lock::InputResolver& resolver,
                                    const PlannedStep& step, const Strings& wheels);

// The record of the step's last pass, if that had this key, nothing that it watches has changed, and its log and
// artifacts are still there.
std::optional<report::StepRecord> find_pass(const stack::Workspace& workspace, const PlannedStep& step,
                                            const std::string& key, Stamper& stamper);
// Saves nothing if a thing that it would watch has changed during the test.
void save_pass(lock::InputResolver& resolver, const PlannedStep& step, const report::StepRecord& record,
               const std::string& key, const Watches& watches);
void forget_pass(const stack::Workspace& workspace, const std::string& step_id);

}  // namespace wheelyard::plan
