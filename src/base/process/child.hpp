#pragma once

// Between process.cpp and the file for each operating system.

#include "base/process/process.hpp"

namespace wheelyard {

// run_process, less its care for Ctrl-C before and after.
ProcessResult run_child(const Process& process);
// Throws if it is not found.
fs::path program_of(const Process& process);
// Sends a piece of a child's output to where `process` wants it.
void take_output(const Process& process, std::string_view piece, bool is_captured, ProcessResult& result);

}  // namespace wheelyard
