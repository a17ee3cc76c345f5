#pragma once

// The rules of `check`. Each is one function, in the file of this folder that has its name, and serves every system.
// To add one: write that file, add the function to both lists below, and give it a table in tests/unit/check/.

#include <array>

#include "check/finding.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check::rules {

using audit::Message;
using audit::Setting;

using Rule = void(const JudgedWheel& wheel, Reporter& report);

// The wheel's form and metadata.
Rule archive_structure, consistent_names, record_matches, true_tags, compatible_requirements;
// Each binary alone.
Rule segment_alignment, executable_stack, instruction_set, system_symbol_versions;
// The libraries that the binaries need.
Rule missing_library, libpython_link, unreachable_library, library_architecture, unrequired_provider, provider_python,
    renamed_companion;
// The symbols that they take from those.
Rule library_symbol_versions, undefined_symbol;

// In the order of their findings.
inline constexpr std::array all = {
    archive_structure,       consistent_names,    record_matches,   true_tags,
    compatible_requirements, segment_alignment,   executable_stack, instruction_set,
    system_symbol_versions,  missing_library,     libpython_link,   unreachable_library,
    library_architecture,    unrequired_provider, provider_python,  renamed_companion,
    library_symbol_versions, undefined_symbol,
};

inline constexpr const char* rebuild_hint =
    "build the wheel against these versions of its providers, or require the versions that it was built against";

}  // namespace wheelyard::check::rules
