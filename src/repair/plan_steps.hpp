#pragma once

// The steps of planning that Linux, Windows and macOS share.

#include <map>
#include <string>
#include <vector>

#include "repair/plan.hpp"

namespace wheelyard::repair {

// A need, and the graph that can tell what led to it.
struct TracedNeed {
  const Graph& graph;
  const Need& need;
};
using TracedNeeds = std::vector<TracedNeed>;

// The SHA-256, in hex, of each library that is bundled.
using Hashes = std::map<const Library*, std::string>;
Hashes hash_libraries(const audit::Libraries& libraries, const FileSystem& files, unsigned threads);

// Throws unless `missing` is empty. `how_to_find` starts the hint.
void refuse_missing(const TracedNeeds& missing, const Message& how_to_find);
// The folder for bundled libraries: `stem`, and then the suffix that the options give, or else `usual_suffix`.
std::string libraries_folder(const std::string& stem, const Options& options, const std::string& usual_suffix);
// Warns of each binary that the wheel holds several times. The contents must have been scanned with hashes.
void warn_of_duplicates(const wheel::Contents& contents, Plan& plan);
// For a repair that may not patch: throws if the wheel would not work without the plan's edits, and drops them.
void drop_edits(Plan& plan);
// Lists the libraries that are left out or linked to, and adds the requirements on their providers.
void record_unbundled(const wheel::Wheel& wheel, const TracedNeeds& needs, const Options& options, Plan& plan);
// Sets the file name and WHEEL.
void retag(const wheel::Wheel& wheel, const Strings& added_tags, const Strings& removed_tags, Plan& plan);

}  // namespace wheelyard::repair
