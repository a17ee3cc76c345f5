#pragma once

// What an index keeps of the inputs that a cell built a file from, so that a later run on any machine can say which of
// them differs. An index is often public, so the note has only a few digits of a digest for each input: enough to tell
// a change, and too few to confirm a guess at the value.

#include <map>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard::publish {

// `recipe` is one digest of all the inputs, and `inputs` has a digest for each name. The note's first line is the
// recipe, and each further line is "<digits> <name>".
std::string make_build_note(const std::string& recipe, const std::map<std::string, std::string>& inputs);

std::string recipe_in(const std::string& note);
// As in "variable MODE changed".
Strings changed_inputs(const std::string& earlier_note, const std::string& note);

}  // namespace wheelyard::publish
