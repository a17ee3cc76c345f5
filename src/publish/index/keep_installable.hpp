#pragma once

// What a rebuild unlists or leaves out, so that each project that could be installed still can. Like drop_faulty, both
// functions clear `listings`, and return the names of those files with the reasons.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// Unlists the files that have a fault, except those that are in use and can still be installed on some machine.
std::map<std::string, std::string> drop_uninstallable(
    Projects& projects, const std::function<std::optional<std::string>(const IndexFile&)>& fault_of,
    const std::function<bool(const IndexFile&)>& is_in_use);

// One more wheel can make a project uninstallable: a final release hides the pre-releases, and a build tag hides the
// other wheels of its version. Unlists the `newcomers` that would do so.
std::map<std::string, std::string> drop_harmful(Projects& projects, const std::set<std::string>& newcomers);

}  // namespace wheelyard::publish
