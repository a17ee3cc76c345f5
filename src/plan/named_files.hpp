#pragma once

// Finds the files that a step's settings name beside the stack file, and digests files in a way that gives the same on
// every machine with that checkout.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::plan {

// The words of a script that may be paths. Comment lines are left out, and variables and placeholders stay whole.
Strings path_words(std::string_view script);

// These look at a file or folder once in a process. So a step and the verdict on it see the same.

// Digests by the path from `root`, of the scripts among these files and in these folders, and of the scripts that they
// name in turn. Other files are left out, because the step may have written them.
std::map<std::string, std::string> digests_of_scripts(const fs::path& root, const std::vector<fs::path>& paths);
// Of a file's text, whatever its line ends. Empty if there is no such file.
std::string digest_of_text(const fs::path& file);
// Of what git tracks in the folder, and of its new scripts, but not of logs and downloads that lie about. Empty if it
// has no commit.
std::string digest_of_checkout(const fs::path& folder);

}  // namespace wheelyard::plan
