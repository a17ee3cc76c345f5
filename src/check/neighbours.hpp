#pragma once

// What the rules about sets of wheels ask of the packages that are installed beside a wheel.

#include <string>
#include <vector>

#include "binary/binding_marks.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check {

// The packages of other projects that one Python may have along with the wheel: all such judged wheels, and the
// providers that were chosen for it.
Packages neighbours_of(const JudgedWheel& wheel);

// The requirements that limit which version of a project is installed with the wheel: its own; failing those, the
// ones of its extras; failing those, the ones of the packages that it requires.
std::vector<packaging::Requirement> limits_on(const JudgedWheel& wheel, const std::string& project);
// Whether they all admit some release FIRST.SECOND.x. A URL admits no choice.
bool admit_series(const std::vector<packaging::Requirement>& limits, uint64_t first, uint64_t second);
std::string describe_limits(const std::vector<packaging::Requirement>& limits);

// The library and all that it loads, whichever binary of the graph needed each first.
audit::Libraries loaded_with(const Graph& graph, const Library& library);

// `name` is a member of the package's wheel, or else a path on disk.
bool has_same_content(const wheel::Member& member, const Package& package, const std::string& name);

// Whether it calls Python's C API.
bool calls_python(const binary::Binary& binary);
// This inflates the file again, unless the cache has the answer.
binary::BindingMarks binding_marks_of(const JudgedWheel& wheel, const Library& library);

}  // namespace wheelyard::check
