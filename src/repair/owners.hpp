#pragma once

// Which of the system's packages a file belongs to.

#include <map>

#include "repair/plan.hpp"

namespace wheelyard::repair {

struct Owner {
  std::string type;  // as in a package URL: deb, apk or rpm
  std::string name;
  std::string version;
};

// By the graft's source path. dpkg's and apk's databases are read directly, which is quicker than asking and also
// works for a sysroot; rpm and apt-file are asked through `query`, if there is one.
std::map<std::string, Owner> find_owners(const std::vector<Graft>& grafts, const FileSystem& files, const Query& query);

// Runs programs on the host, where they exist.
std::optional<std::string> query_host(const Strings& argv);
// Points the host's rpm at a sysroot's database.
Query query_sysroot(const fs::path& root);

}  // namespace wheelyard::repair
