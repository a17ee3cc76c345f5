#pragma once

// Where the files of a wheel go in a virtual environment, and the files that an installer writes besides: programs for
// the entry points, and the record of the installation. It follows the specification of the wheel format.

#include <map>
#include <string>

#include "environment/provision/environment.hpp"
#include "packaging/interpreter.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::environment {

// False for a wheel that an installer would refuse or treat in a way of its own. It is left to the installer.
bool is_plain_to_place(const wheel::Wheel& wheel, const packaging::Interpreter& target, const Python& python);

// Both arguments must outlive it.
class WheelPlacement {
 public:
  struct Written {
    std::string content;
    bool is_program = false;
  };

  WheelPlacement(const wheel::Wheel& wheel, const Environment& environment);

  // `name` is that of a member.
  fs::path path_of(const std::string& name) const { return site_packages_ / from_site_packages(name); }
  // By their paths from site-packages. These replace the members that go to the same place.
  std::map<std::string, Written> written_files() const;
  std::string from_site_packages(const std::string& name) const;

 private:
  std::string first_lines() const;

  const wheel::Wheel& wheel_;
  const Environment& environment_;
  fs::path site_packages_;
  std::string data_folder_;  // with a slash at its end
};

}  // namespace wheelyard::environment
