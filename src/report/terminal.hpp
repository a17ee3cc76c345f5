#pragma once

// A run as text for a person. Colours follow the stream that the text is meant for.

#include <string>
#include <vector>

#include "base/io/console.hpp"
#include "report/record.hpp"

namespace wheelyard::report {

std::string human_duration(double seconds);  // "0.3s", "42s", "5m 07s", "2h 05m"

// Columns two spaces apart. Colours take no room.
std::string format_table(const std::vector<Strings>& rows);

// "cp312-manylinux_x86_64 torch test:a100"
std::string step_label(const StepRecord& step);
// One line for a step that has ended.
std::string step_line(const StepRecord& step);
// What failed, the log lines that matter, the findings and how to replay it.
std::string failure_text(const StepRecord& step, console::Stream stream = console::Stream::err);

// A package's state in a cell in a word or two, such as "cached" or "test failed"; empty if the cell lacks it.
std::string package_state(const RunRecord& record, const std::string& cell, const std::string& package);
// The packages that have steps, in the order of the first of these.
Strings packages_of(const RunRecord& record);
// What the caches did, a line for each.
Strings cache_lines(const RunRecord& record);

// The table of cells, what the caches did and the install lines, for standard output.
std::string summary_text(const RunRecord& record);

}  // namespace wheelyard::report
