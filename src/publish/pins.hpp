#pragma once

// Checks that the wheels of an index can be installed together. It follows only exact pins, and only to projects that
// the index has or once had. Any other project is expected to come from another index. An sdist counts as a pure
// wheel, and the pins among its build requirements must resolve too.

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
// that it is for. Nothing if they can. Floors (publish/floors.hpp) count for a wheel that is yet to be listed: one that
// an index already has may have been meant for a torch from elsewhere.
enum class Followed { pins, pins_and_floors };
std::optional<std::string> unresolved_pin(const IndexFile& file, const Lookup& lookup,
                                          Followed followed = Followed::pins);

// Every listed wheel that a pin of `file` may install, whatever the extras.
std::vector<const IndexFile*> pinned_files(const IndexFile& file, const Lookup& lookup);
// `files` and all that they pin, directly or not.
std::set<const IndexFile*> with_pinned_files(std::vector<const IndexFile*> files, const Lookup& lookup);

// The requirements of `file` on projects of the index that no listed wheel matches, on any Python and platform that
// `file` is for. With `in_extras`, those of its extras count too.
std::vector<const packaging::Requirement*> unmatched_requirements(const IndexFile& file, const Lookup& lookup,
                                                                  bool in_extras = false);
std::string describe_unmatched(const IndexFile& file, const packaging::Requirement& requirement);
// A pin that resolved in the index `before` and no longer does, or a requirement that has lost its last match.
std::optional<std::string> new_fault(const IndexFile& file, const Lookup& before, const Lookup& now);

// The names of the listed files whose pins resolve.
std::set<std::string> resolving_files(const Projects& projects);
// Unlists the files that have a fault, and repeats until none has. It clears their `listings`, so use it on a copy of
// an index. Returns their names, each with the fault.
std::map<std::string, std::string> drop_faulty(
    Projects& projects, const std::function<std::optional<std::string>(const IndexFile&)>& fault_of);
// The same for those of the `suspects` whose pins do not resolve.
std::map<std::string, std::string> drop_unresolved(Projects& projects, const std::set<std::string>& suspects);

}  // namespace wheelyard::publish
