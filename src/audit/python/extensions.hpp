#pragma once

// The binaries of a wheel as Python's import system sees them: which file each promised Python takes for a module's
// name, and which function it then calls. The contents must outlive this.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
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
  Pythons finders;  // those whose `import MODULE` opens this file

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
  Extensions(const Extensions&) = delete;
  Extensions& operator=(const Extensions&) = delete;

  const std::vector<Python>& pythons() const { return pythons_; }
  // The files of each module name.
  const std::map<std::string, std::vector<Extension>>& by_module() const { return by_module_; }
  std::vector<const Extension*> all() const;

  // Whether the wheel has it as Python code too.
  bool has_source(const std::string& module) const;
  // Whether a package has that name, which Python then takes in place of a file.
  bool has_package(const std::string& module) const;

 private:
  bool has_file(const std::string& module, const std::string& ending) const;
  void mark_alternatives();
  void find_modules(const Python& python);

  const wheel::Contents& contents_;
  std::vector<Python> pythons_;
  std::map<std::string, std::vector<Extension>> by_module_;
};

// Splits "demo/_core.abi3.so" into "demo._core" and ".abi3.so".
std::pair<std::string, std::string> module_and_suffix(const std::string& member);
// Whether an import statement can name the folder that the member is installed in.
bool is_in_importable_folder(const std::string& member);
// Whether the binary exports a function such as PyInit_NAME, where `hook` is "PyInit".
bool exports_hook(const binary::Binary& binary, const std::string& hook, const std::string& name);

}  // namespace wheelyard::audit
