#pragma once

// Works out the name, version, build string and dependencies of the conda package that a wheel becomes.

#include <map>
#include <string>
#include <vector>

#include "audit/message.hpp"
#include "packaging/metadata.hpp"
#include "packaging/tag.hpp"

namespace wheelyard::publish {

struct CondaOptions {
  std::string name;  // empty: the wheel's, mapped like a dependency's
  // Maps a project to its conda name, or to a whole spec such as "pytorch >=2.4". An empty value drops the dependency.
  std::map<std::string, std::string> names;
  std::string variant;  // goes into the build string, beside the wheel's local label
  // The `build_label` of each project that is converted for the same variant. A pin on such a project asks for that
  // build. The key of a wheel variant is "PROJECT LABEL", and counts only for wheels of that label.
  std::map<std::string, std::string> labels;
  uint64_t build_number = 0;  // the number of the wheel's build tag is added
  // These narrow a wheel that is for many Pythons or platforms: "3.12" or "3.13t", and "linux-64".
  std::string python;
  std::string subdir;
  Strings formats = {"conda"};  // conda, tar.bz2
};

struct CondaRecipe {
  std::string name;
  std::string version;
  std::string build;
  uint64_t build_number = 0;
  std::string subdir;
  Strings depends;

  std::string stem() const { return name + "-" + version + "-" + build; }
};

// Conda has no environment markers. This is thrown for a marker that holds for only some of the Pythons and platforms
// that the package is for.
class UndecidedMarker : public audit::SettingError {
 public:
  using SettingError::SettingError;
};

// One per conda platform that the wheel is for.
std::vector<CondaRecipe> plan_conda(const packaging::WheelName& wheel, const packaging::Metadata& metadata,
                                    const CondaOptions& options);

// The middle of a build string, between the Python and the number. It is made of the variant and the local label.
std::string build_label(const packaging::Version& version, const std::string& variant);
// The same, followed by the label of a wheel variant unless that is in it already.
std::string build_label(const packaging::WheelName& wheel, const std::string& variant);

// Conda's name for a platform tag or a cell's platform, such as "linux-64"; empty if it has none.
std::string conda_subdir(const std::string& platform);
// All of those names.
Strings conda_subdirs();
// Whether it may be a package's name, version, build string or subdir, and so part of a path.
bool is_conda_word(std::string_view word);

}  // namespace wheelyard::publish
