// The file systems of the wheel's platform must be able to hold each name.

#include <algorithm>
#include <cstddef>
#include <string>

#include "base/text/posix_path.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// Linux counts bytes, and the others characters.
bool has_overlong_part(const std::string& path, binary::Format format) {
  constexpr std::ptrdiff_t longest = 255;
  const auto counts = [&](char c) { return format == binary::Format::elf || (c & 0xc0) != 0x80; };
  return std::ssize(path) > longest && std::ranges::any_of(split(path, '/'), [&](const std::string& part) {
           return std::ranges::count_if(part, counts) > longest;
         });
}

bool is_misread_by_windows(const std::string& path) {
  static const Strings devices = {"con", "prn", "aux", "nul", "com[1-9]", "lpt[1-9]"};
  return contains(path, ':') ||
         std::ranges::any_of(split(to_lower(posix::normal(path)), '/'), [](const std::string& part) {
           return part.ends_with('.') || part.ends_with(' ') || matches_any(devices, part.substr(0, part.find('.')));
         });
}

}  // namespace

void bad_file_name(const JudgedWheel& wheel, Reporter& report) {
  const bool is_windows = wheel.format == binary::Format::pe;
  const bool on_windows = is_windows || is_for_any_system(wheel);
  // Windows allows 260 characters unless it is set up for more, and the path of site-packages takes about 60.
  constexpr size_t longest_on_windows = 200;
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string& path = member.name();
    const auto add = [&](bool is_error, const char* message) {
      report.add({.is_error = is_error, .kind = Kind::archive, .file = path, .message = message, .hint = "rename it"});
    };
    if (has_overlong_part(path, wheel.format)) {
      add(true, "has a name of over 255 characters, which the file system refuses");
    } else if (!is_windows && contains(path, '\\')) {
      add(false, "has a backslash in its name, which separates folders only on Windows");
    } else if (on_windows && path.find_first_of("<>\"|?*") != std::string::npos) {
      add(is_windows, "has a character in its name that Windows refuses");
    } else if (on_windows && is_misread_by_windows(path)) {
      add(false, "has a name that Windows takes for a device, a stream or another name");
    } else if (is_windows && path.size() > longest_on_windows) {
      add(false, "has a path so long that it may exceed the 260 characters that Windows allows by default");
    }
  }
}

}  // namespace wheelyard::check::rules
