#pragma once

// The binaries of a wheel as Python's import system sees them: which file each promised Python takes for a module's
// name, and which function it then calls. The contents must outlive this.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/binaries.hpp"
#include "audit/python/pythons.hpp"

namespace wheelyard::audit {

// A binary that is not a program, whether or not it turns out to be a module.
struct Extension {
  const wheel::Member* member = nullptr;
  std::string module;       // the name that its place gives it, as in "demo._core"
  std::string suffix;       // ".abi3.so"
  bool has_init = false;    // it exports PyInit_NAME
  bool has_export = false;  // it exports PyModExport_NAME
  // Set if the wheel has it once for each of several Pythons, as in py311/e.so and py312/e.so. Python code chooses.
  std::optional<unsigned> only_for_minor;

  const std::string& path() const { return member->name(); }
  const binary::Binary& binary() const { return *member->binary; }
  bool is_module() const { return has_init || has_export; }
  std::string last_name() const { return module.substr(module.rfind('.') + 1); }
  // The ABI that its suffix names, such as "cp312" or "abi3". Empty if it names none.
  std::string named_abi() const;
  // Whether its code is for that Python's machine, and its place is not for another version.
  bool is_meant_for(const Python& python) const;
  // Whether any slice imports a symbol that `matches` accepts.
  template <class Matches>
  bool imports(const Matches& matches) const {
    return std::ranges::any_of(binary().per_arch(), [&](const binary::Binary& slice) {
      return std::ranges::any_of(slice.imports,
                                 [&](const auto& symbol) { return !symbol.weak && matches(symbol.name); });
    });
  }
};

class Extensions {
 public:
  explicit Extensions(const wheel::Contents& contents);

  const std::vector<Python>& pythons() const { return pythons_; }
  // The files of each module name.
  const std::map<std::string, std::vector<Extension>>& by_module() const { return by_module_; }
  std::vector<const Extension*> all() const;

  // The file that `import MODULE` opens; null if that Python finds none.
  const Extension* found_by(const Python& python, const std::string& module) const;
  // The Pythons for which that is this file.
  Pythons finders_of(const Extension& file) const;
  // Whether the wheel has it as Python code too.
  bool has_source(const std::string& module) const;

 private:
  const wheel::Contents& contents_;
  std::vector<Python> pythons_;
  std::map<std::string, std::vector<Extension>> by_module_;
};

// Those that a Python looks for, in its order, as glob patterns.
Strings module_suffixes(const Python& python);

}  // namespace wheelyard::audit
