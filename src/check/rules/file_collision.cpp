// Two projects must not install different files at one path. An installer overwrites the first without a word.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/io/file.hpp"
#include "base/text/posix_path.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"
#include "packaging/record.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

struct PlacedFile {
  std::string place;
  std::string name;  // the member's, or the path on disk
};

// Each project has a folder of its own for headers, and bytecode is made again.
bool is_placed_as_named(const std::string& name) {
  return !name.ends_with('/') && !name.ends_with(".pyc") && name.find(".data/headers/") == std::string::npos;
}

std::vector<PlacedFile> placed_files(const Package& package) {
  std::vector<PlacedFile> files;
  if (package.wheel) {
    for (const zip::Entry& entry : package.wheel->archive().entries()) {
      if (is_placed_as_named(entry.name)) files.push_back({wheel::installed_path(entry.name), entry.name});
    }
  } else if (!package.dist_info.empty()) {
    // An installer rewrites scripts, so only what is in site-packages can be compared.
    for (const packaging::RecordRow& row : packaging::parse_record(read_file(package.dist_info / "RECORD"))) {
      if (is_placed_as_named(row.path) && !row.path.starts_with("../"))
        files.push_back({wheel::installed_path(row.path), (package.dist_info.parent_path() / row.path).string()});
    }
  }
  return files;
}

// The parts of a namespace package each bring an __init__.py that does nothing else, and any of those serves.
bool is_namespace_stub(const std::string& text) {
  static const Strings boilerplate = {
      "", "#*", "\"\"\"*\"\"\"", "try:", "except*:", "pass", "*pkgutil*", "*extend_path*", "*pkg_resources*"};
  return std::ranges::all_of(split_lines(text),
                             [](const std::string& line) { return matches_any(boilerplate, trim(line)); });
}

bool are_namespace_stubs(const JudgedWheel& wheel, const wheel::Member& member, const Package& other,
                         const std::string& name) {
  constexpr uint64_t largest_stub = 4 << 10;
  if (!member.name().ends_with("/__init__.py") || member.entry->size > largest_stub) return false;
  try {
    return is_namespace_stub(*wheel.wheel.read(member.name())) &&
           is_namespace_stub(other.wheel ? *other.wheel->read(name) : read_file(name));
  } catch (const Error&) {
    return false;  // the other file is damaged or huge
  }
}

// Stray files that no program misses.
bool is_packed_by_accident(const std::string& member) {
  static const Strings names = {"licen[cs]e*", "copying*", "notice*", "readme*",  "authors*",      "change*",
                                "*.md",        "*.rst",    ".*",      "py.typed", "pyproject.toml"};
  static const Strings folders = {"test/*", "tests/*", "doc/*", "docs/*", "examples/*", "benchmarks/*"};
  const std::string name = to_lower(posix::name_of(member));
  return matches_any(folders, member) ||
         (matches_any(names, name) && !name.ends_with(".py") && !wheel::has_library_name(name));
}

}  // namespace

void file_collision(const JudgedWheel& wheel, Reporter& report) {
  const Packages& judged = wheel.providers.judged;
  // Of two judged wheels, the later one reports.
  const Packages others = filtered(neighbours_of(wheel), [&](const Package* other) {
    return !contains(judged, other) || std::ranges::find(judged, other) < std::ranges::find(judged, &wheel.package);
  });
  if (others.empty()) return;
  // The file systems of Windows and macOS ignore case.
  const auto key = [&](const std::string& place) {
    return wheel.format == binary::Format::elf ? place : to_lower(place);
  };
  std::map<std::string, const wheel::Member*> own;
  for (const wheel::Member& member : wheel.contents.members) {
    if (!member.damage && is_placed_as_named(member.name())) own[key(wheel::installed_path(member.name()))] = &member;
  }
  for (const Package* other : others) {
    const bool is_of_set = contains(judged, other) || wheel.installation.is_required(*other);
    for (const auto& [place, name] : placed_files(*other)) {
      const wheel::Member* member = value_or(own, key(place));
      if (member == nullptr || (!other->wheel && !fs::is_regular_file(name)) ||
          has_same_content(*member, *other, name) || are_namespace_stubs(wheel, *member, *other, name)) {
        continue;
      }
      report.add({.is_error = is_of_set && !is_packed_by_accident(member->name()),
                  .kind = Kind::archive,
                  .file = member->name(),
                  .message = "is also installed by " + other->label + ", with other content, so one is overwritten",
                  .hint = "give each project a folder of its own; if users install only one of the two, check them in "
                          "separate runs"});
    }
  }
}

}  // namespace wheelyard::check::rules
