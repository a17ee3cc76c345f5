#pragma once

// Whether the wheels of an index install together. Only exact pins are followed, and only onto projects that the index
// has or once had: anything else is the business of another index.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// A project's files, listed or not; null if the index never had it. The files must stay where they are.
using Lookup = std::function<const Files*(const std::string& project)>;
Lookup lookup_in(const Projects& projects);

// Why the listed wheels cannot satisfy the pins of `file`, and theirs in turn, on some Python and platform that it is
// for; nothing if they can.
std::optional<std::string> unresolved_pin(const IndexFile& file, const Lookup& lookup);

// Every listed wheel that a pin of `file` may install, whatever the extras.
std::vector<const IndexFile*> pinned_files(const IndexFile& file, const Lookup& lookup);
// `files` and all that they pin, directly or not.
std::set<const IndexFile*> with_pinned_files(std::vector<const IndexFile*> files, const Lookup& lookup);

// The names of the listed files whose pins resolve.
std::set<std::string> resolving_files(const Projects& projects);
// Unlists those of `suspects` whose pins do not resolve, and those that this breaks in turn, by clearing their history.
// Returns the names, each with its fault.
std::map<std::string, std::string> drop_unresolved(Projects& projects, const std::set<std::string>& suspects);

}  // namespace wheelyard::publish
