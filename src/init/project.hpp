#pragma once

// What a Python project's files say about it. None of its code is run.

#include <filesystem>
#include <string>

#include "packaging/specifier.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {

struct Project {
  std::filesystem::path folder;  // as the user named it
  stack::Node pyproject;         // an empty table if there is no such file
  std::string name;              // always a valid one
  bool name_is_stated = false;   // otherwise it is derived from the folder's name
  packaging::SpecifierSet requires_python;

  // The text of a file in the folder; empty if there is none.
  std::string read(const std::filesystem::path& file) const;
  // Whether `requires_python` admits the late releases of a Python, such as "3.13t".
  bool admits(std::string_view python) const;
};

// Throws a UsageError if the folder holds no project, or its pyproject.toml cannot be built from.
Project read_project(const std::filesystem::path& folder);

// Guesses the modules that the wheel will have, for `test.imports`. Returns none if the project's files leave any
// doubt, because a wrong name would fail the test.
Strings modules_of(const Project& project);

// The value of a keyword argument of setup(), if it is a plain string or a name that is assigned one. Otherwise empty.
std::string setup_argument(std::string_view setup_py, std::string_view keyword);
// The items of a list that is written out as such an argument, as far as they are plain strings.
Strings setup_list_argument(std::string_view setup_py, std::string_view keyword);
// Splits into words, strings with their quotes, line ends outside brackets, and single characters. Four line ends are
// added, so that callers can look ahead.
Strings python_tokens(std::string_view text);

// Parses a TOML file; an empty table if there is no such file.
stack::Node read_toml(const std::filesystem::path& file);
// The value under a path of keys, as in {"tool", "maturin"}; null if there is none.
const stack::Node* find_node(const stack::Node& table, std::initializer_list<std::string_view> keys);
// Empty unless that value is a string.
std::string text_at(const stack::Node& table, std::initializer_list<std::string_view> keys);

}  // namespace wheelyard::init
