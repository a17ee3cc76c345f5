#pragma once

// What differs by operating system, and facts about the machine that wheelyard runs on.

#include <filesystem>
#include <string>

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

// This machine, and the user who runs wheelyard. Systems and architectures are spelt as in wheel tags.
struct Host {
  std::string system;          // manylinux, musllinux, macosx, win
  std::string arch;            // x86_64, aarch64, arm64, amd64
  std::string system_version;  // of glibc, as in "2.36"; empty on other systems
  std::string name;
  unsigned user = 0;
  unsigned group = 0;
};

const Host& this_host();

// The number of the group that a file belongs to; 0 if that is not known.
unsigned owning_group(const std::filesystem::path& path);

// The folders of the Pythons in Windows's registry (PEP 514).
Strings registered_pythons();

}  // namespace wheelyard
