#pragma once

// Fills in globs and requirements, in whose syntax the characters of a folder's name could have a meaning.

#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "stack/template.hpp"

namespace wheelyard::stack {

// The files that a glob such as `build.output` names. A relative one starts at `folder`.
std::vector<fs::path> files_named_by(const Template& glob, const fs::path& folder, Placeholders values);

// Lines for pip or uv, which will run in `folder`.
Strings requirement_texts(const Templates& requirements, const fs::path& folder, const Placeholders& values);

}  // namespace wheelyard::stack
