#pragma once

// The notes that tell the user which of cibuildwheel's settings were not converted, or work differently now.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stack/document.hpp"

namespace wheelyard::init {

// Each member is a single line.
struct Note {
  std::string where;   // pyproject.toml:12, or a variable
  std::string option;  // cibuildwheel's name for it
  std::string text;

  std::string to_string() const { return where + ": " + option + ": " + text; }
  bool operator==(const Note&) const = default;
};

// The same option is converted for every cell, so repeated notes are dropped.
class Notes {
 public:
  void add(const stack::Origin& origin, std::string_view option, std::string_view text);
  // By file and line.
  std::vector<Note> sorted() const;

 private:
  std::multimap<std::pair<std::string, uint32_t>, Note> notes_;
};

}  // namespace wheelyard::init
