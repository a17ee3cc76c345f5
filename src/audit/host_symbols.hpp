#pragma once

#include <unordered_set>

#include "audit/system.hpp"

namespace wheelyard::audit {

// The names that this machine's own libraries export. They stand in for a user's, of any architecture, only to tell
// whether a symbol without a version is one of the system's.
class HostSymbols {
 public:
  // Null if this machine has no such library.
  const std::unordered_set<std::string>* of(const std::string& library);

 private:
  System system_{{}};
  Strings folders_;
  std::map<std::string, std::optional<std::unordered_set<std::string>>> libraries_;
};

}  // namespace wheelyard::audit
