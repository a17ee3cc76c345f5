#pragma once

// Installs requirements and the stack's wheels into an environment, with uv if that is on its PATH and otherwise with
// pip.

#include <map>
#include <string>
#include <vector>

#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

struct StackWheel {
  fs::path path;  // under Spec::work, or mounted
  Strings extras;
};

// The stack's wheels are installed together with the first requirements, and replace any requirement of the same name.
// An installation that would put something else in their place fails.
class Installer {
 public:
  // `pins` are "name==version" lines, used as constraints on whatever is installed. They give way to `constraints`, the
  // lines of the user's own constraint files.
  Installer(Environment& environment, std::vector<StackWheel> wheels, Strings pins = {}, Strings constraints = {});

  // Relative paths among the requirements are under `folder`.
  void install(const Strings& requirements, const fs::path& folder = {});
  // The same, but sdists are built against what is installed, not in isolation.
  void install_after(const Strings& requirements, const fs::path& folder = {});
  // Throws if one of the stack's wheels has been removed or replaced. Call it after a script that may install things.
  void check_stack_wheels() const;

  // A requirement for each installed package whose version the installer chose, because no pin names it. Each admits
  // the releases that the installer might take in its place, as in "numpy>=2.1,<3".
  Strings open_requirements() const;

  Environment& environment() const { return environment_; }

 private:
  struct TrackedWheel {
    StackWheel wheel;
    std::string project;
    std::string version;
    Strings requirements;
    std::string record_digest;     // of the wheel's RECORD
    std::string installed_record;  // the installed RECORD, once it is installed
  };

  static TrackedWheel read_wheel(StackWheel wheel);
  void install_lines(const Strings& requirements, const fs::path& folder, bool isolated);
  bool is_satisfied(const Strings& requirements) const;
  Strings stack_wheel_lines(const Strings& requirements);
  Strings constraint_lines(const Strings& requirements) const;
  bool may_get_stale_files(const Strings& lines) const;
  Strings command(const std::string& verb) const;
  ProcessResult run_installer(const Strings& lines, const fs::path& folder, const Strings& flags);

  Environment& environment_;
  std::vector<TrackedWheel> wheels_;
  Strings pins_;
  Strings constraints_;
  Strings asked_;  // all requirements so far
  bool has_uv_;
};

// The installed versions, by normalised name. This only reads site-packages, and runs nothing.
std::map<std::string, std::string> installed_packages(const Environment& environment);

}  // namespace wheelyard::environment
