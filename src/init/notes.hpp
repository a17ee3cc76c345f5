#pragma once

// The notes that tell the user which of cibuildwheel's settings were not converted, or work differently now.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "init/toml_text.hpp"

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
  void add(const stack::Origin& origin, std::string_view option, std::string_view text) {
    const Note note{one_line(origin.to_string()), one_line(option), one_line(text)};
    if (find_by(notes_, &ByPlace::value_type::second, note) == nullptr)
      notes_.insert({{origin.name, origin.line}, note});
  }
  // By file and line.
  std::vector<Note> sorted() const { return mapped(notes_, &ByPlace::value_type::second); }

 private:
  using ByPlace = std::multimap<std::pair<std::string, uint32_t>, Note>;
  ByPlace notes_;
};

}  // namespace wheelyard::init
