#pragma once

// Plans the repair of a Linux wheel. It reads the libraries that it bundles, and writes nothing.

#include "audit/linux/survey.hpp"
#include "repair/plan.hpp"

namespace wheelyard::repair {

// `files` are those of the build machine.
Plan plan_linux_wheel(const wheel::Contents& contents, const audit::Survey& survey, const FileSystem& files,
                      const Options& options);

}  // namespace wheelyard::repair
