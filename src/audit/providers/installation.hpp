#pragma once

// Chooses, from all the packages that a check was given, those that would be installed beside one wheel.

#include <set>
#include <string>

#include "audit/providers/package.hpp"

namespace wheelyard::audit {

class Installation {
 public:
  // `offered` is in order of preference. Of several builds of a project, one for the wheel's Python is taken, and then
  // one that the wheel's requirements admit.
  Installation(const Package& wheel, const Packages& offered);

  // Those that the wheel requires come first.
  const Packages& providers() const { return providers_; }
  // Whether the wheel requires it, directly or not, even if only through an extra.
  bool is_required(const Package& package) const { return required_.contains(package.project); }
  // False for a wheel for another Python. One is used if no other is given, because most of a framework's libraries are
  // the same for every Python.
  bool fits_python(const Package& package) const;
  // The projects that the wheel requires directly and that no package here provides.
  Strings absent_requirements() const;

 private:
  void mark_required(const Package& package);
  const Package* find_provider(const std::string& project) const;

  const Package& wheel_;
  Packages providers_;
  std::set<std::string> required_;
};

}  // namespace wheelyard::audit
