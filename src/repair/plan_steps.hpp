#pragma once

// The steps of planning that the systems share: first those of all three, then those of Windows and macOS. Planning
// reads the libraries that it bundles and the Python files that it may change, and writes nothing.

#include <map>
#include <string>

#include "repair/plan.hpp"

namespace wheelyard::repair {

// The SHA-256, in hex, of each library that is bundled.
using Hashes = std::map<const Library*, std::string>;
Hashes hash_libraries(const audit::Libraries& libraries, const FileSystem& files, const Options& options);

// Throws if any of them is missing. `how_to_find` starts the hint.
void refuse_missing(const wheel::Wheel& wheel, const audit::Packages& providers, const TracedNeeds& needs,
                    const Message& how_to_find);
// The folder for bundled libraries: `stem`, and then the suffix that the options give, or else `usual_suffix`.
std::string libraries_folder(const std::string& stem, const Options& options, const std::string& usual_suffix);
// Where a binary of .data/scripts goes if it must be in site-packages, beside its libraries.
std::string moved_member(const wheel::Wheel& wheel, const Library& script);
// Warns of each binary that the wheel holds several times. The contents must have been scanned with hashes.
void warn_of_duplicates(const wheel::Contents& contents, Plan& plan);
// Drops the edits if the repair may not patch, lists the libraries that are left out or linked to, and adds the
// requirements on their providers.
void finish_links(const wheel::Wheel& wheel, const audit::Packages& providers, const TracedNeeds& needs,
                  const Options& options, Plan& plan);
// Sets the file name and WHEEL.
void retag(const wheel::Wheel& wheel, const Strings& added_tags, const Strings& removed_tags, Plan& plan);

struct WholeWheelInput {
  const wheel::Contents& contents;
  const Graph& graph;
  const Strings& archs;
  const FileSystem& files;  // of the build machine
  const Options& options;
  audit::Packages providers = {};
};

// A graft for each library that is bundled, complete except for `member` and `changes`.
using Grafts = std::map<const Library*, Graft>;
// The part that differs by system: it adds the grafts and the edits to the plan.
using LinkPlanner = void(const WholeWheelInput& input, Grafts grafts, Plan& plan);
LinkPlanner plan_windows_links, plan_macos_links;  // in windows/plan.cpp and macos/plan.cpp

// `warnings` are those of the search.
Plan plan_whole_wheel(const WholeWheelInput& input, Messages warnings, LinkPlanner& plan_links);

// Throws if another file has that name in any case, because the usual file systems of both systems ignore case.
void add_graft(const wheel::Contents& contents, Graft graft, Plan& plan);

}  // namespace wheelyard::repair
