#pragma once

// The interface between process.cpp and its parts for each operating system.

#include "base/process/process.hpp"

namespace wheelyard {

// run_process without its checks for Ctrl-C before and after.
ProcessResult run_child(const Process& process);
// The path of the program to run. Throws if it is not found.
fs::path program_of(const Process& process);
// Sends a piece of a child's output to the result or to the log.
void take_output(const Process& process, std::string_view piece, bool is_captured, ProcessResult& result);

}  // namespace wheelyard
