#pragma once

#include <string>
#include <vector>

#include "base/text/text.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM

// Something that was not carried over, or that works differently now. All three are single lines.
struct Note {
  std::string where;   // pyproject.toml:12, or a variable
  std::string option;  // cibuildwheel's name for it
  std::string text;

  std::string to_string() const { return where + ": " + option + ": " + text; }
  bool operator==(const Note&) const = default;
};

// Every cell meets the same options, so a note is kept once.
class Notes {
 public:
  void add(const Origin& origin, std::string_view option, std::string_view text);
  // By file and line.
  std::vector<Note> sorted() const;

 private:
  std::vector<std::pair<Origin, Note>> notes_;
};

// A place that is not a line of a file.
Origin origin_named(std::string name);

}  // namespace wheelyard::init
