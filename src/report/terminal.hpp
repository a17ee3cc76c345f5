#pragma once

// Renders a run as text for a terminal. Colours are used only if the stream that the text is meant for shows them.

#include <string>
#include <vector>

#include "base/io/console.hpp"
#include "report/record.hpp"

namespace wheelyard::report {

std::string human_duration(double seconds);  // "0.3s", "42s", "5m 07s", "2h 05m"

// Aligns the columns two spaces apart. Colour codes do not count towards the width.
std::string format_table(const std::vector<Strings>& rows);

// "cp312-manylinux_x86_64 torch test:a100"
std::string step_label(const StepRecord& step);
// One line for a step that has ended.
std::string step_line(const StepRecord& step);
// What failed, the log lines that matter, the findings and how to replay it.
std::string failure_text(const StepRecord& step, console::Stream stream = console::Stream::err);

// A package's state, given the steps of one cell, such as "cached" or "test failed". Empty if it has no step there.
std::string package_state(const std::vector<const StepRecord*>& steps, const std::string& package);
// The packages that have steps, in the order of their first step.
Strings packages_of(const RunRecord& record);
// What the caches did, a line for each.
Strings cache_lines(const RunRecord& record);

// The table of cells, what the caches did and the install lines, for standard output.
std::string summary_text(const RunRecord& record);

}  // namespace wheelyard::report
