#pragma once

// Reads conda packages, whichever tool made them, and interprets their dependencies.

#include <optional>
#include <string>
#include <vector>

#include "base/text/text.hpp"
#include "publish/file_stamp.hpp"

namespace wheelyard::publish {

// A .conda or .tar.bz2 file on this machine.
struct CondaPackage {
  fs::path path;
  std::string name;
  std::string version;
  std::string build;
  std::string subdir;
  Strings depends;
  std::string index_json;
  std::string about_json;  // "{}" if it has none
  bool has_prefix = false;
  uint64_t size = 0;
  std::string sha256;  // in hex
  std::string md5;     // raw
  FileStamp stamp;

  std::string file_name() const { return path.filename().string(); }
  std::string key() const { return subdir + "/" + file_name(); }
};

bool is_conda_file(const fs::path& path);
// Throws if it is malformed, or not named as its info/index.json says.
CondaPackage read_conda_package(const fs::path& path);

// The name in a dependency such as "python >=3.9".
std::string conda_spec_name(const std::string& spec);
// A dependency on one version: "a ==1.2", "a==1.2", "a 1.2", "a 1.2 BUILD" or "a=1.2=BUILD", but not "a=1.2" or
// "a 1.*".
struct CondaPin {
  std::string name;
  std::string version;
  std::string build;  // a pattern

  static std::optional<CondaPin> parse(const std::string& spec);
  bool admits(const std::string& other_version, const std::string& other_build) const;
};

// False if the dependencies of two packages on python and python_abi rule each other out.
bool share_a_python(const Strings& depends, const Strings& other_depends);

// The indices of the packages, in levels that each depend only on earlier levels.
std::vector<std::vector<size_t>> conda_levels(const std::vector<CondaPackage>& packages);

}  // namespace wheelyard::publish
