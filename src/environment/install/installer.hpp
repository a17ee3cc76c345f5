#pragma once

#include <map>
#include <string>
#include <vector>

#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

struct StackWheel {
  fs::path path;  // under Spec::work, or mounted
  Strings extras;
};

// Installs into an environment, with uv if that is on its PATH and otherwise with pip.
//
// The stack's wheels are installed with the first requirements. They replace requirements of the same name, and an
// installation that would put anything else in their place fails.
class Installer {
 public:
  // `pins` are "name==version" lines, which hold for whatever gets installed.
  Installer(Environment& environment, std::vector<StackWheel> wheels, Strings pins = {});

  // Relative paths among the requirements are under `folder`.
  void install(const Strings& requirements, const fs::path& folder = {});
  // The same, but sdists are built against what is installed, not in isolation.
  void install_after(const Strings& requirements, const fs::path& folder = {});
  // Throws if a stack wheel is no longer what is installed: call it after scripts that may have installed things.
  void check_stack_wheels() const;

  Environment& environment() const { return environment_; }

 private:
  struct Held {
    StackWheel wheel;
    std::string project;
    std::string version;
    Strings requirements;
    std::string digest;  // of the wheel's RECORD
    std::string record;  // the installed RECORD, once it is installed
  };

  static Held hold(StackWheel wheel);
  void install_lines(const Strings& requirements, const fs::path& folder, bool isolated);
  bool has_everything(const Strings& requirements) const;
  Strings stack_lines(const Strings& requirements);
  Strings pin_lines(const Strings& requirements) const;
  Strings command(const std::string& verb) const;
  ProcessResult run_installer(const Strings& lines, const fs::path& folder, const Strings& flags);

  Environment& environment_;
  std::vector<Held> wheels_;
  Strings pins_;
  bool has_uv_;
};

// Normalised names to versions. It reads the folder, and runs nothing.
std::map<std::string, std::string> installed_packages(const Environment& environment);

}  // namespace wheelyard::environment
