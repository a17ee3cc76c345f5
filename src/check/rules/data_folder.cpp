// pip takes every top-level name that ends in ".data" for the wheel's data folder, and uv only the one that is named
// like the .dist-info folder. Both refuse what they cannot place.

#include <string>

#include "base/text/posix_path.hpp"
#include "check/rules/rules.hpp"
#include "packaging/entry_points.hpp"

namespace wheelyard::check::rules {

void data_folder(const JudgedWheel& wheel, Reporter& report) {
  const std::string own = wheel.wheel.data_folder();
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string& path = member.name();
    const std::string top = path.substr(0, path.find('/'));
    if (!top.ends_with(".data")) continue;
    const Strings parts = split(posix::normal(path), '/');
    const bool is_script = parts.size() >= 3 && parts[1] == "scripts";
    if (parts.size() < 3 || !contains(Strings{"purelib", "platlib", "scripts", "headers", "data"}, parts[1])) {
      report.error(Kind::archive, path,
                   "is not in a folder of " + top + " that installers know, so pip refuses the wheel",
                   "only purelib, platlib, scripts, headers and data may be in a top-level .data folder");
    } else if (top != own) {
      report.warning(Kind::archive, path,
                     "is in " + top + ", which pip spreads over the environment and uv leaves in site-packages",
                     "name that folder " + own);
    } else if (is_script && parts.size() > 3) {
      report.error(Kind::archive, path, "is in a folder among the scripts, so uv refuses the wheel",
                   "put it directly into the scripts folder, or into the package");
    } else if (is_script && packaging::is_reserved_script_name(parts[2])) {
      report.error(Kind::archive, path, "would replace the interpreter, so uv refuses the wheel", "rename the script");
    }
  }
}

}  // namespace wheelyard::check::rules
