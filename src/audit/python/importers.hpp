#pragma once

// Which of a wheel's Python files import a module. It reads all of them, so it is only for a module that is in doubt.

#include <map>
#include <optional>
#include <string>

#include "audit/binaries.hpp"
#include "packaging/python_source.hpp"
#include "wheel/contents.hpp"

namespace wheelyard::audit {

struct Importer {
  std::string file;
  bool is_optional = false;  // the file can do without the module
};

class Importers {
 public:
  // The contents must outlive this.
  explicit Importers(const wheel::Contents& contents) : contents_(contents) {}

  // One that cannot do without the module, if there is any.
  std::optional<Importer> of(const std::string& module);

 private:
  void index_sources();
  const packaging::PythonSource& source_of(const wheel::Member& member);
  // Whether the package's __init__.py gives the name a value.
  bool binds(const std::string& package, const std::string& name);

  const wheel::Contents& contents_;
  bool has_index_ = false;
  std::map<std::string, Members> by_word_;                // the files that have the word near an import
  std::map<std::string, const wheel::Member*> packages_;  // the __init__.py of each
  std::map<const wheel::Member*, packaging::PythonSource> sources_;
};

}  // namespace wheelyard::audit
