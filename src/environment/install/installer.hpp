#pragma once

// Installs requirements and the stack's wheels into an environment, with uv if that is on its PATH and otherwise with
// pip.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "environment/install/linked_wheels.hpp"
#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

struct StackWheel {
  fs::path path;  // under Spec::work, or mounted
  Strings extras;
  std::string sha256;  // empty if it must be installed by the installer itself, because that is being tested
};

// A wheel that the installer would take from an index.
struct ChosenWheel {
  fs::path path;
  std::string sha256;
};

// The stack's wheels are installed together with the first requirements, and replace any requirement of the same name.
// An installation that would put something else in their place fails.
class Installer {
 public:
  // `pins` are "name==version" lines, used as constraints on whatever is installed. They give way to `constraints`, the
  // lines of the user's own constraint files.
  Installer(Environment& environment, std::vector<StackWheel> wheels, Strings pins = {}, Strings constraints = {});

  // Whether no setting of pip or uv makes the installer choose otherwise than wheelyard's own reading of the indexes.
  bool chooses_as_usual() const;
  // Before the first `install`: takes the stack's wheels and these from the store. With `is_all`, they are everything
  // that this `install` will need, and no installer runs for them.
  void link(std::unique_ptr<LinkedWheels> linked, const std::vector<ChosenWheel>& chosen, bool is_all);
  // Null if nothing was linked.
  LinkedWheels* linked() const { return linked_.get(); }

  // Relative paths among the requirements are under `folder`.
  void install(const Strings& requirements, const fs::path& folder = {});
  // The same, but sdists are built against what is installed, not in isolation.
  void install_after(const Strings& requirements, const fs::path& folder = {});
  // Throws if one of the stack's wheels has been removed or replaced. Call it after a script that may install things.
  void check_stack_wheels() const;
  // For a script that may build in an environment of its own, as `pip wheel .` does. With these variables, an installer
  // that wants one of the stack's projects gets the stack's wheel, or fails. An isolated build also gets the
  // pinned releases of the projects in `brought`, unless its `build_requirements` rule them out.
  Variables variables_for_other_installers(const Strings& brought, const Strings& build_requirements) const;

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
  void note_installed(TrackedWheel& tracked);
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
  std::unique_ptr<LinkedWheels> linked_;
  bool has_installed_ = false;
  bool needs_no_index_ = false;  // for the next installation
};

// The installed versions, by normalised name. This only reads site-packages, and runs nothing.
std::map<std::string, std::string> installed_packages(const Environment& environment);

}  // namespace wheelyard::environment
