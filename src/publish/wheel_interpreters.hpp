#pragma once

// The interpreters that a wheel of an index is meant for, going by its tags and its Requires-Python. Versions of the C
// library and of macOS are left out, because a new enough system installs the wheels for all older ones.

#include <string>
#include <vector>

#include "packaging/interpreter.hpp"
#include "publish/index_file.hpp"

namespace wheelyard::publish {

using Interpreters = std::vector<packaging::Interpreter>;

// The platforms that stand for "any".
const Strings& common_platforms();

bool can_install(const packaging::Interpreter& interpreter, const IndexFile& file);
packaging::MarkerEnvironment markers_of(const packaging::Interpreter& interpreter);

// The Pythons that a tag is meant for and that Requires-Python admits. They have no platform.
Interpreters admitted_pythons(const packaging::Tag& tag, const std::string& requires_python);

// A tag that names one Python and one platform gives a group of one. A pure or stable-ABI tag gives a group of all that
// may install the wheel, since it promises none of them in particular.
std::vector<Interpreters> interpreter_groups(const packaging::WheelName& wheel, const std::string& requires_python);
// Those of all its groups.
Interpreters interpreters_of(const IndexFile& file);
bool share_an_interpreter(const IndexFile& a, const IndexFile& b);

}  // namespace wheelyard::publish
