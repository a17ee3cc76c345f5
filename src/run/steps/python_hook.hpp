#pragma once

// One of wheelyard's own modules in a test's environment, and the notes that it leaves there.

#include <string>
#include <string_view>

#include "environment/provision/environment.hpp"

namespace wheelyard::run {

class PythonHook {
 public:
  PythonHook(const environment::Environment& environment, const std::string& name, std::string_view code)
      : module_("_wheelyard_" + name), folder_(environment.site_packages()) {
    write_file_atomic(file(".py"), code);
  }

  const std::string& module() const { return module_; }
  fs::path file(const char* suffix) const { return folder_ / (module_ + suffix); }
  // Between these two, every Python of the environment imports the module at its start.
  void start() const { write_file_atomic(file(".pth"), "import " + module_ + "\n"); }
  void stop() const { remove_tree(file(".pth")); }
  Strings notes() const { return split_lines(try_read_file(file(".notes")).value_or("")); }

 private:
  std::string module_;
  fs::path folder_;
};

}  // namespace wheelyard::run
