// A file that is named like a library must be one. Linker scripts, and libraries that are there for other systems, may
// have such names too.

#include <string>

#include "base/text/posix_path.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// Empty if it is a library, or debug data in a folder that says so.
std::string unloadable_kind(const wheel::Member& member) {
  const binary::Binary& binary = *member.binary;
  if (binary.dynamic || binary.platform.arch.empty() || mentions_any(member.name(), {"debug/", ".dSYM/"})) return "";
  return binary.loadable ? "a static program" : "an object file or debug data";
}

// Empty if that is a fair use of the name.
std::string non_binary_kind(const std::string& start, bool has_native_code) {
  if (starts_like_code(start)) return has_native_code ? "" : "a binary for another system";
  if (mentions_any(replace_all(start, " ", ""), {"INPUT(", "GROUP(", "OUTPUT_FORMAT(", "GNUldscript", "!tapi-tbd"}))
    return "";
  if (start.empty()) return "empty";
  if (start.starts_with("!<arch>")) return "a static archive";
  return contains(start, '\0') ? "data of another kind" : "text";
}

}  // namespace

void not_a_library(const JudgedWheel& wheel, Reporter& report) {
  if (is_for_unknown_system(wheel)) return;
  const bool has_native_code = is_for_any_system(wheel) || !audit::binary_members(wheel.contents).empty();
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string& path = member.name();
    if (member.damage || !is_named_as_library(wheel, path) || is_test_data(path) || is_lfs_pointer(wheel, member))
      continue;
    const std::string content =
        member.binary ? unloadable_kind(member) : non_binary_kind(start_of(wheel, member), has_native_code);
    if (content.empty()) continue;
    // Nothing but an import has a use for a module's name.
    const std::string name = posix::name_of(path);
    const bool is_opened = matches_any({"*.cpython-3*.so", "*.abi3*.so", "*.pypy3*.so", "*.pyd"}, name) ||
                           wheel.python_code_mentions("'" + name + "'") ||
                           wheel.python_code_mentions('"' + name + '"') ||
                           wheel.python_code_mentions("/" + name + "'") || wheel.python_code_mentions("/" + name + '"');
    report.add({.is_error = is_opened,
                .kind = Kind::archive,
                .file = path,
                .message = "is named like a library, but is " + content,
                .hint = "pack the library itself; a symbolic link or a failed download may have taken its place"});
  }
}

}  // namespace wheelyard::check::rules
