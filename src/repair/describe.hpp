#pragma once

// A repair as lines of text, and as the JSON of `repair --json`.

#include "base/text/json_fwd.hpp"
#include "repair/repair.hpp"

namespace wheelyard::repair {

// A line for each library that is bundled, linked or left out, and each search-path entry that is removed; with
// `every_edit`, also the changes to each binary.
Strings describe_plan(const Plan& plan, bool every_edit);
Json result_json(const Result& result, const audit::SettingNames& names);

}  // namespace wheelyard::repair
