// A module that the wheel's own code imports must be in the wheel, and be built for its platform. A cross build may
// use the wrong compiler, and a build may pass over an extension that does not compile.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"
#include "packaging/python_source.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

// Its code runs on every system, while any other file may be for one.
bool is_top_package(const std::string& member) {
  return member.ends_with("/__init__.py") && !contains(audit::module_and_suffix(member).first, '.') &&
         audit::is_in_importable_folder(member);
}

// false-tag has the binaries of the wheel's own format whose architecture has a tag.
bool is_foreign_code(const JudgedWheel& wheel, const wheel::Member& member) {
  if (!member.binary) return starts_like_code(start_of(wheel, member));
  // glibc also loads Arm code whose header names no floating-point ABI.
  return member.binary->platform.arch.empty() && wheel.tag_policy && wheel.tag_policy->arch != "armv7l";
}

void report_foreign_modules(const JudgedWheel& wheel, Reporter& report) {
  const PythonUse& python = wheel.python();
  const bool has_native_module = std::ranges::any_of(python.extensions.all(), &audit::Extension::is_module);
  // A wheel for any system may have a module that it imports on only one.
  const bool should_be_native = !has_native_module && !is_for_any_system(wheel);
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string& path = member.name();
    if (!path.ends_with(".so") && !path.ends_with(".pyd")) continue;
    const auto [module, suffix] = audit::module_and_suffix(path);
    if (python.extensions.by_module().contains(module) || is_test_data(path) || !audit::is_in_importable_folder(path) ||
        !is_foreign_code(wheel, member) || python.extensions.has_source(module)) {
      continue;
    }
    const std::optional<audit::Importer> importer = python.importers.of(module);
    const bool is_imported = importer && !importer->is_optional;
    const bool is_error = is_imported && is_top_package(importer->file);
    if (!is_error && !(should_be_native && (importer || suffix != ".so"))) continue;
    // not-a-library reports these.
    if (!is_error && is_named_as_library(wheel, path) && audit::binary_members(wheel.contents).empty()) continue;
    report.add({.is_error = is_error,
                .kind = Kind::tag,
                .file = path,
                .message = fmt::format("is not built for the platform {}, so {} cannot import it",
                                       join(wheel.wheel.name().platforms, "."), importer ? importer->file : "Python"),
                .hint = "build it with a compiler for that platform, or give the wheel the tag that it was built for"});
  }
}

// The modules directly in the package that its __init__.py cannot do without.
std::set<std::string> needed_children(const std::string& text, const std::string& package) {
  if (mentions_any(text, {"__path__", "sys.modules", "meta_path", "__getattr__", "globals()"})) return {};
  const packaging::PythonSource source = packaging::PythonSource::parse(text, package);
  std::set<std::string> children;
  for (const packaging::PythonSource::Import& import : source.imports) {
    if (import.is_optional || !import.module.starts_with(package + ".")) continue;
    const Strings parts = split(import.module, '.');
    const bool may_be_bound = source.bound_names.contains(parts[1]) || source.bound_names.contains("*");
    if (parts[1].starts_with("__") || (import.may_be_attribute && parts.size() == 2 && may_be_bound)) continue;
    children.insert(parts[1]);
  }
  return children;
}

void report_absent_modules(const JudgedWheel& wheel, Reporter& report) {
  constexpr uint64_t max_size = 4 << 20;
  std::set<std::string> modules;  // each as "PACKAGE.CHILD"
  for (const wheel::Member& member : wheel.contents.members) {
    const Strings parts = split(wheel::within_site(wheel::installed_path(member.name())).value_or(""), '/');
    if (parts.size() > 1) modules.insert(parts[0] + "." + parts[1].substr(0, parts[1].find('.')));
  }
  for (const wheel::Member& member : wheel.contents.members) {
    if (member.damage || member.entry->size > max_size || !is_top_package(member.name())) continue;
    const std::string package = audit::module_and_suffix(member.name()).first;
    for (const std::string& child : needed_children(wheel.wheel.read(member.name()).value_or(""), package)) {
      const std::string module = fmt::format("{}.{}", package, child);
      if (modules.contains(module)) continue;
      report.warning(Kind::archive, member.name(), "imports " + module + ", which is not in the wheel",
                     "pack that module; the build's log tells whether an extension failed to compile");
    }
  }
}

}  // namespace

void missing_module(const JudgedWheel& wheel, Reporter& report) {
  if (!is_for_unknown_system(wheel)) report_foreign_modules(wheel, report);
  report_absent_modules(wheel, report);
}

}  // namespace wheelyard::check::rules
