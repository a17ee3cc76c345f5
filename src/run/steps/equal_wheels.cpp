#include "run/steps/equal_wheels.hpp"

#include <map>
#include <string>

#include "base/io/hash.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::run {
namespace {

std::map<std::string, std::string> digests_of_members(const fs::path& path, bool as_on_windows) {
  const wheel::Wheel wheel(path);
  const std::string metadata = wheel.dist_info() + "/";
  std::map<std::string, std::string> digests;
  for (const zip::Entry& entry : wheel.archive().entries()) {
    if (entry.is_folder() || entry.name == metadata + "RECORD") continue;
    std::string& digest = digests[entry.name];
    if (as_on_windows && entry.name.starts_with(metadata)) {
      digest = sha256(replace_all(wheel.read(entry.name).value(), "\r\n", "\n"));
    } else {
      digest = sha256(*wheel.scan(entry, [](std::string_view /*piece*/) {}).content);
    }
    if (!as_on_windows && (entry.mode & 0111) != 0) digest += "executable";
  }
  return digests;
}

}  // namespace

bool install_same_files(const fs::path& one, const fs::path& other, bool other_is_from_windows) {
  return digests_of_members(one, other_is_from_windows) == digests_of_members(other, other_is_from_windows);
}

}  // namespace wheelyard::run
