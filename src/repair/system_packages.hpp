#pragma once

// Finds the deb, apk or rpm package that each bundled library came from, for the bill of materials.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "repair/plan.hpp"

namespace wheelyard::repair {

struct SystemPackage {
  std::string type;  // as in a package URL: deb, apk or rpm
  std::string name;
  std::string version;
};

// By the graft's source path. dpkg's and apk's databases are read directly, which is quicker than asking and also
// works for a sysroot; rpm and apt-file are asked through `query`, if there is one.
std::map<std::string, SystemPackage> find_system_packages(const std::vector<Graft>& grafts, const FileSystem& files,
                                                          const Query& query);

// Runs programs on the host, where they exist.
std::optional<std::string> query_host(const Strings& argv);
// Points the host's rpm at a sysroot's database.
Query query_sysroot(const fs::path& root);

}  // namespace wheelyard::repair
