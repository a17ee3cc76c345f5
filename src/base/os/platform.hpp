#pragma once

// What differs by operating system, as far as the layers above need to know.

#include "base/text/text.hpp"

namespace wheelyard {

#ifdef _WIN32
constexpr bool on_windows = true;
#else
constexpr bool on_windows = false;
#endif

// Between the folders of a list such as PATH.
constexpr char list_separator = on_windows ? ';' : ':';

// On Windows, python3 is usually a stub that opens the Microsoft Store.
constexpr const char* python_program = on_windows ? "python" : "python3";
// Windows has no such bit, and MinGW guesses it from a file's suffix.
constexpr bool has_executable_bit = !on_windows;

// Prepares the terminal and the standard streams, and returns the program's arguments in UTF-8, its name first.
Strings start_program(int argc, char** argv);

// A command that prints its environment variables as NAME=VALUE, each with a NUL after it.
Strings variables_dump_command();

}  // namespace wheelyard
