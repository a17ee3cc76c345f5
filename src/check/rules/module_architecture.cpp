// Each module of a Windows or macOS wheel should have a copy for every architecture of the tag. One without may be
// optional, such as a faster variant for x86-64. If no module has the architecture, the tag is false.

#include <map>
#include <set>
#include <string>

#include "audit/binaries.hpp"
#include "base/text/posix_path.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void module_architecture(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format == binary::Format::elf) return;
  for (const std::string& arch : wheel.archs) {
    std::set<std::string> served;
    std::multimap<std::string, std::string> others;  // members, by the module's name
    for (const wheel::Member* member : audit::binary_members(wheel.contents)) {
      if (!audit::is_module(member->name(), *member->binary)) continue;
      const std::string module = split(posix::name_of(member->name()), '.').front();
      if (member->binary->for_arch(arch) != nullptr) {
        served.insert(module);
      } else {
        others.emplace(module, member->name());
      }
    }
    for (const auto& [module, member] : others) {
      if (served.empty() || served.contains(module)) continue;
      report.warning(Kind::tag, member, "has no code for " + arch + ", so it cannot be imported there",
                     "build it for every architecture of the wheel");
    }
  }
}

}  // namespace wheelyard::check::rules
