#pragma once

// Checks that the wheels of an index can be installed together. It follows only exact pins, and only to projects that
// the index has or once had. Any other requirement is expected to come from another index.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// Gives a project's files, listed or not, or null if the index never had the project. The pointers must stay valid.
using Lookup = std::function<const Files*(const std::string& project)>;
Lookup lookup_in(const Projects& projects);

// Why the listed wheels cannot satisfy the pins of `file`, followed transitively, on one of the Pythons and platforms
// that it is for. Nothing if they can.
std::optional<std::string> unresolved_pin(const IndexFile& file, const Lookup& lookup);

// Every listed wheel that a pin of `file` may install, whatever the extras.
std::vector<const IndexFile*> pinned_files(const IndexFile& file, const Lookup& lookup);
// `files` and all that they pin, directly or not.
std::set<const IndexFile*> with_pinned_files(std::vector<const IndexFile*> files, const Lookup& lookup);

// The names of the listed files whose pins resolve.
std::set<std::string> resolving_files(const Projects& projects);
// Unlists the `suspects` whose pins do not resolve, and repeats until all that remain do. It clears their `listings`,
// so use it on a copy of an index. Returns their names, each with the reason.
std::map<std::string, std::string> drop_unresolved(Projects& projects, const std::set<std::string>& suspects);

}  // namespace wheelyard::publish
