#include "publish/target.hpp"

#include <algorithm>
#include <set>

namespace wheelyard::publish {
namespace {

constexpr uint64_t oldest_minor = 6;
constexpr uint64_t newest_minor = 24;

// "manylinux_2_28_x86_64" and "manylinux2014_x86_64" give "manylinux_x86_64".
Strings machines_of(const std::string& platform) {
  for (const std::string family : {"manylinux", "musllinux", "macosx"}) {
    if (!platform.starts_with(family)) continue;
    const size_t start = std::min(platform.find_first_not_of("_0123456789", family.size()), platform.size());
    const std::string arch = platform.substr(start);
    if (arch == "universal2") return {"macosx_arm64", "macosx_x86_64"};
    return {family + "_" + (arch == "intel" || arch == "universal" ? "x86_64" : arch)};
  }
  return {platform};
}

bool machine_takes(const std::string& machine, const std::string& platform) {
  // A plain "linux" tag says nothing of the C library.
  const auto is_plain_form = [](const std::string& plain, const std::string& other) {
    return plain.starts_with("linux_") && (other == "many" + plain || other == "musl" + plain);
  };
  return platform == "any" || std::ranges::any_of(machines_of(platform), [&](const std::string& offered) {
           return offered == machine || is_plain_form(offered, machine) || is_plain_form(machine, offered);
         });
}

// The "312" of "cp312".
std::string_view digits_of(std::string_view python) {
  return python.substr(std::min(python.find_first_of("0123456789"), python.size()));
}

// Whether `python` is the same major version as `floor`, and no older.
bool is_at_least(std::string_view python, std::string_view floor) {
  python = digits_of(python);
  floor = digits_of(floor);
  return !python.empty() && !floor.empty() && python[0] == floor[0] &&
         parse_unsigned(python.substr(1)).value_or(0) >= parse_unsigned(floor.substr(1)).value_or(0);
}

bool python_takes(const Target& target, const std::string& python, const std::string& abi) {
  if (abi == "none") return python == target.python || (python.starts_with("py") && is_at_least(target.python, python));
  if (abi == "abi3" || abi == "abi3t") {
    return target.python.starts_with("cp") && target.abi.ends_with('t') == abi.ends_with('t') &&
           is_at_least(target.python, python);
  }
  return python == target.python && abi == target.abi;
}

bool admits_python(const std::string& requires_python, std::string_view python) {
  const std::string_view digits = digits_of(python);
  const auto major = parse_unsigned(digits.substr(0, 1));
  const auto minor = major ? parse_unsigned(digits.substr(1)) : std::nullopt;
  if (requires_python.empty() || !minor) return true;
  return packaging::SpecifierSet::parse(requires_python).admits_series(*major, *minor);
}

std::vector<Target> pythons_of(const std::string& python, const std::string& abi) {
  if (abi != "none" && !abi.starts_with("abi3")) return {{python, abi}};
  std::vector<Target> pythons;
  for (uint64_t minor = oldest_minor; minor <= newest_minor; ++minor) {
    const std::string name = "cp3" + std::to_string(minor);
    for (const Target& candidate : {Target{name, name}, Target{name, name + "t"}}) {
      if ((minor >= 13 || candidate.abi == name) && python_takes(candidate, python, abi)) pythons.push_back(candidate);
    }
  }
  return pythons.empty() ? std::vector<Target>{{python, abi}} : pythons;
}

const Strings common_machines = {"linux_x86_64",  "linux_aarch64", "linux_i686",    "linux_armv7l",
                                 "linux_ppc64le", "linux_s390x",   "linux_riscv64", "linux_loongarch64",
                                 "macosx_arm64",  "macosx_x86_64", "win_amd64",     "win_arm64",
                                 "win32"};

}  // namespace

bool Target::installs(const IndexFile& file) const {
  const auto takes_platform = [&](const std::string& offered) { return machine_takes(platform, offered); };
  const auto takes_python = [&](const std::string& offered) {
    return std::ranges::any_of(file.wheel.abis, [&](const auto& each) { return python_takes(*this, offered, each); });
  };
  return std::ranges::any_of(file.wheel.pythons, takes_python) &&
         std::ranges::any_of(file.wheel.platforms, takes_platform) && admits_python(file.requires_python, python);
}

packaging::MarkerEnvironment Target::environment() const {
  return packaging::marker_environment({python, abi, platform});
}

Strings admitted_abis(const packaging::Tag& tag, const std::string& requires_python) {
  Strings abis;
  for (const Target& each : pythons_of(tag.python, tag.abi)) {
    if (admits_python(requires_python, each.python)) abis.push_back(each.abi);
  }
  return abis;
}

std::vector<std::vector<Target>> target_groups(const IndexFile& file) {
  std::set<std::vector<Target>> groups;
  const auto add_group = [&](const packaging::Tag& tag, const Strings& machines) {
    std::vector<Target> group;
    for (const Target& each : pythons_of(tag.python, tag.abi)) {
      if (!admits_python(file.requires_python, each.python)) continue;
      for (const std::string& machine : machines) group.push_back({each.python, each.abi, machine});
    }
    if (!group.empty()) groups.insert(std::move(group));
  };
  for (const packaging::Tag& tag : file.wheel.tags()) {
    // "py2.py3" is a habit, not a promise that what the wheel pins is built for Python 2.
    if (tag.python == "py2" && file.wheel.pythons.size() > 1) continue;
    if (tag.platform == "any") {
      add_group(tag, common_machines);
    } else {
      for (const std::string& machine : machines_of(tag.platform)) add_group(tag, {machine});
    }
  }
  return {groups.begin(), groups.end()};
}

}  // namespace wheelyard::publish
