#pragma once

// What an index's pages offered before a rebuild. Where the state is lost, or another tool wrote the index, the pages
// are the only record of what users could install, and of what was yanked.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "store/store.hpp"

namespace wheelyard::publish {

// By file name, the reason for its yank if it is yanked.
using OfferedFiles = std::map<std::string, std::optional<std::string>>;

OfferedFiles offered_files(store::Store& store, const std::set<std::string>& projects);

}  // namespace wheelyard::publish
