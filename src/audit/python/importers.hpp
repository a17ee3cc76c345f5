#pragma once

// Which of a wheel's Python files import a module. It reads all of them, so it is only for a module that is in doubt.

#include <map>
#include <optional>
#include <string>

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
  void read_sources();

  const wheel::Contents& contents_;
  bool has_read_ = false;
  std::map<std::string, Importer> by_module_;
};

}  // namespace wheelyard::audit
