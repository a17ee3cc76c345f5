#include "packaging/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "base/os/platform.hpp"

namespace wheelyard::packaging {
namespace {

using MajorMinor = std::pair<uint64_t, uint64_t>;

// The glibc versions that had a tag of their own before PEP 600.
constexpr std::array<std::pair<std::string_view, uint64_t>, 3> legacy_manylinux = {
    {{"manylinux2014", 17}, {"manylinux2010", 12}, {"manylinux1", 5}}};
// The macOS tags for several architectures of which x86_64 is one, best first.
constexpr std::array<std::string_view, 5> fat_macos_formats = {"intel", "fat64", "fat3", "universal2", "universal"};

// The numbers of "3.12" or "2.28".
MajorMinor major_and_minor(std::string_view version) {
  const size_t dot = std::min(version.find('.'), version.size());
  const std::string_view rest = version.substr(std::min(dot + 1, version.size()));
  return {parse_unsigned(version.substr(0, dot)).value_or(0),
          parse_unsigned(rest.substr(0, rest.find('.'))).value_or(0)};
}

// "pypy3.11" gives "pypy", and "cp312" gives "cp".
std::string_view before_digits(std::string_view text) {
  return text.substr(0, std::ranges::find_if(text, is_digit) - text.begin());
}

// The version in a Python tag of the given implementation. "py3" gives 3.0.
std::optional<MajorMinor> version_in_tag(std::string_view python_tag, std::string_view implementation) {
  if (before_digits(python_tag) != implementation || python_tag == implementation) return std::nullopt;
  const std::string_view digits = python_tag.substr(implementation.size());
  const auto minor = digits.size() == 1 ? 0 : parse_unsigned(digits.substr(1));
  return minor ? std::optional(MajorMinor(digits[0] - '0', *minor)) : std::nullopt;
}

struct VersionedPlatform {
  std::string system;
  MajorMinor version;
  std::string arch;
};

// Nothing for a platform tag that holds no version, such as "win32" or "linux_x86_64".
std::optional<VersionedPlatform> parse_versioned_platform(const std::string& tag) {
  const Strings parts = split(tag, '_');
  if (parts.size() < 2) return std::nullopt;
  for (const auto& [name, glibc_minor] : legacy_manylinux) {
    if (parts[0] == name) return VersionedPlatform{"manylinux", {2, glibc_minor}, tag.substr(name.size() + 1)};
  }
  if (parts.size() < 4 || (parts[0] != "manylinux" && parts[0] != "musllinux" && parts[0] != "macosx")) {
    return std::nullopt;
  }
  const auto major = parse_unsigned(parts[1]);
  const auto minor = parse_unsigned(parts[2]);
  if (!major || !minor) return std::nullopt;
  return VersionedPlatform{parts[0], {*major, *minor}, join(Strings(parts.begin() + 3, parts.end()), "_")};
}

bool mac_runs(const std::string& arch, const VersionedPlatform& wheel) {
  const auto [major, minor] = wheel.version;
  // From macOS 11 on, installers know only the tags whose minor version is 0.
  if (major > 10 ? minor != 0 : (major < 10 || minor < 4 || minor > 16)) return false;
  if (arch == "x86_64") return wheel.arch == arch || contains(fat_macos_formats, wheel.arch);
  return wheel.arch == "universal2" ? arch == "arm64" || arch == "universal2"
                                    : wheel.arch == arch && (arch != "arm64" || major > 10);
}

bool accepts_platform(const Interpreter& interpreter, const std::string& tag) {
  const std::string system = interpreter.system();
  const std::string arch = interpreter.arch();
  const auto wheel = parse_versioned_platform(tag);
  if (!wheel) return system.ends_with("linux") ? tag == "linux_" + arch : tag == interpreter.platform;

  if (!wheel->system.ends_with(system) || wheel->version > major_and_minor(interpreter.effective_system_version())) {
    return false;
  }
  if (system == "macosx") return mac_runs(arch, *wheel);
  const MajorMinor oldest_glibc(2, arch == "x86_64" || arch == "i686" ? 5 : 17);
  return wheel->arch == arch && wheel->version >= (wheel->system == "manylinux" ? oldest_glibc : MajorMinor(1, 0));
}

}  // namespace

std::string Interpreter::python_version() const {
  const size_t start = before_digits(python).size();
  return python.substr(start, python.find('t', start) - start);
}

std::string Interpreter::interpreter() const {
  const std::string_view name = before_digits(python);
  std::string tag(name.empty() ? "cp" : name == "pypy" ? "pp" : name);
  std::ranges::copy_if(python, std::back_inserter(tag), is_digit);
  return tag;
}

std::string Interpreter::abi() const {
  if (!known_abi.empty()) return known_abi;
  const std::string compact = replace_all(python, ".", "");
  if (python.starts_with("pypy")) return compact + "_pp73";
  if (!before_digits(python).empty()) return "none";
  // Before Python 3.8, the usual build had the flag "m", for pymalloc.
  return "cp" + compact + (major_and_minor(python_version()) < MajorMinor(3, 8) ? "m" : "");
}

std::string Interpreter::system() const {
  return platform == "win32" ? "win" : platform.substr(0, platform.find('_'));
}

std::string Interpreter::arch() const {
  return platform == "win32" ? "x86" : platform.substr(platform.find('_') + 1);
}

bool Interpreter::is_this_platform() const {
  return system() == this_host().system && arch() == this_host().arch;
}

std::string Interpreter::effective_system_version() const {
  if (!system_version.empty()) return system_version;
  if (is_this_platform() && !this_host().system_version.empty()) return this_host().system_version;
  return system() == "manylinux" ? "2.28" : system() == "musllinux" ? "1.2" : "14.0";
}

bool Interpreter::accepts(const Tag& tag) const {
  return (tag.platform == "any" ? tag.abi == "none" : accepts_platform(*this, tag.platform)) && accepts_python(tag);
}

bool Interpreter::accepts_python(const Tag& tag) const {
  if (tag.python == interpreter()) {
    if (tag.abi == "none" || tag.abi == abi()) return true;
    // The name "pypy3.11" does not say which release of PyPy it is, and the end of the ABI tag depends on that.
    if (python.starts_with("pypy") && known_abi.empty()) return tag.abi.starts_with(replace_all(abi(), "pp73", "pp"));
  }
  const bool is_stable_abi = before_digits(python).empty() && tag.abi == (python.ends_with('t') ? "abi3t" : "abi3");
  if (!is_stable_abi && tag.abi != "none") return false;
  // A stable-ABI tag and a "py" tag name the oldest Python that they work on. The stable ABI began with Python 3.2.
  const auto oldest = version_in_tag(tag.python, is_stable_abi ? "cp" : "py");
  const MajorMinor version = major_and_minor(python_version());
  return oldest && oldest->first == version.first && *oldest <= version &&
         (!is_stable_abi || *oldest >= MajorMinor(3, 2));
}

Strings Interpreter::platform_tags() const {
  if (system() == "win") return {platform};
  Strings tags;
  const auto add_if_accepted = [&](const std::string& tag) {
    if (accepts_platform(*this, tag)) add_unique(tags, tag);
  };
  const auto add_version = [&](uint64_t major, uint64_t minor) {
    const std::string prefix = fmt::format("{}_{}_{}_", system(), major, minor);
    add_if_accepted(prefix + arch());
    for (const std::string_view format : fat_macos_formats) add_if_accepted(prefix + std::string(format));
    for (const auto& [name, glibc_minor] : legacy_manylinux) {
      if (minor == glibc_minor) add_if_accepted(std::string(name) + "_" + arch());
    }
  };
  auto [major, minor] = major_and_minor(effective_system_version());
  for (; system() == "macosx" && major > 10; --major, minor = 16) add_version(major, 0);
  for (uint64_t older = minor + 1; older-- > 0;) add_version(major, older);
  add_if_accepted("linux_" + arch());
  return tags;
}

std::vector<Tag> Interpreter::tags() const {
  // The candidates, in the order in which installers prefer them. `accepts_python` decides which of them stay.
  const auto [major, minor] = major_and_minor(python_version());
  std::vector<Tag> candidates;
  for (const std::string& abi_tag : Strings{abi(), "abi3", "abi3t", "none"}) {
    candidates.push_back({interpreter(), abi_tag});
  }
  for (uint64_t older = minor; older-- > 0;) {
    for (const char* abi_tag : {"abi3", "abi3t"}) candidates.push_back({fmt::format("cp{}{}", major, older), abi_tag});
  }
  for (uint64_t older = minor + 1; older-- > 0;) {
    candidates.push_back({fmt::format("py{}{}", major, older), "none"});
    if (older == minor) candidates.push_back({fmt::format("py{}", major), "none"});
  }

  std::vector<Tag> accepted;
  for (const Strings& platforms : {platform_tags(), Strings{"any"}}) {
    for (Tag tag : candidates) {
      if (!accepts_python(tag)) continue;
      for (const std::string& platform_tag : platforms) {
        tag.platform = platform_tag;
        if (platform_tag != "any" || tag.abi == "none") accepted.push_back(tag);
      }
    }
  }
  return accepted;
}

Tag Interpreter::best_tag() const {
  return {interpreter(), abi(), platform_tags().at(0)};
}

std::vector<Interpreter> pythons_for(const Tag& tag) {
  constexpr int oldest_minor = 6;
  constexpr int first_free_threaded_minor = 13;
  constexpr int newest_minor = 24;
  std::vector<Interpreter> pythons;
  if (tag.abi == "none" || tag.abi.starts_with("abi3")) {
    for (int minor = oldest_minor; minor <= newest_minor; ++minor) {
      pythons.push_back({fmt::format("3.{}", minor)});
      if (minor >= first_free_threaded_minor) pythons.push_back({fmt::format("3.{}t", minor)});
    }
    std::erase_if(pythons, [&](const Interpreter& python) { return !python.accepts_python(tag); });
    if (!pythons.empty()) return pythons;
  }
  const std::string implementation(before_digits(tag.python));
  std::string version = tag.python.substr(implementation.size());
  if (version.size() > 1) version.insert(1, ".");
  if (implementation == "cp" && contains(tag.abi, 't')) version += "t";
  const std::string name = implementation == "cp" ? "" : implementation == "pp" ? "pypy" : implementation;
  return {{.python = name + version, .known_abi = tag.abi == "none" ? "" : tag.abi}};
}

Strings platforms_for(const std::string& platform_tag) {
  const auto parsed = parse_versioned_platform(platform_tag);
  if (!parsed) return {platform_tag};
  if (parsed->arch == "universal2") return {"macosx_arm64", "macosx_x86_64"};
  return {parsed->system + "_" + (contains(fat_macos_formats, parsed->arch) ? "x86_64" : parsed->arch)};
}

bool one_python_accepts(const Tag& first, const Tag& second) {
  const auto some_python_of = [](const Tag& tag, const Tag& other) {
    return std::ranges::any_of(pythons_for(tag), [&](const Interpreter& each) { return each.accepts_python(other); });
  };
  // Both ways, because a pure tag lists only CPythons, while the other tag may name PyPy.
  return some_python_of(first, second) || some_python_of(second, first);
}

}  // namespace wheelyard::packaging
