#pragma once

// The sdist step: asks the back end for an sdist, gives it the stack's name and version, and proves it by building a
// wheel from it, as an installer would.

#include "run/steps/step.hpp"

namespace wheelyard::run {

struct ProvedSdist {
  fs::path file;  // both are in the step's folder
  fs::path wheel;
  bool may_have_read_history = false;
};

// `on_installed` gets the requirements whose versions the installer chose, each time that it has installed some.
ProvedSdist make_sdist(const StepArgs& step, const std::function<void(const Strings&)>& on_installed);

// Puts it into the handover. `contents` is its publish::sdist_content_digest.
StepResult hand_over_sdist(const StepArgs& step, const fs::path& file, const std::string& sha256,
                           const std::string& contents);

}  // namespace wheelyard::run
