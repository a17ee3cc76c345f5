#pragma once

// Finds what a Python file imports, without running it. Any text is accepted: what is not understood is passed over.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::packaging {

struct PythonSource {
  struct Import {
    std::string module;             // absolute and dotted
    bool may_be_attribute = false;  // `from a import b` gives "a.b", which may also be a variable of `a`
    bool is_optional = false;       // a condition may skip it, or its failure is caught and not raised again
  };

  std::vector<Import> imports;
  std::set<std::string> bound_names;  // that it assigns, defines or takes from another package; "*" for unknown ones

  // Relative imports start at `package`, which is dotted.
  static PythonSource parse(std::string_view text, const std::string& package);
  // The words on and after the lines that say "import". It is far quicker than `parse`, and tells which files need
  // that.
  static std::set<std::string_view> words_near_imports(std::string_view text);
};

}  // namespace wheelyard::packaging
