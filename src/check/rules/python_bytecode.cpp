// A module that is shipped as NAME.pyc, without its source, loads only on the version of Python that compiled it.

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {
namespace {

// The file starts with a number of two bytes, and "\r\n". From 3.11 on, each version has fifty numbers.
std::optional<unsigned> bytecode_minor(const ByteSource& file) {
  if (file.size() < 4) return std::nullopt;
  const std::string start = file.read(0, 4, "the magic number");
  const unsigned magic = static_cast<uint8_t>(start[0]) + (256U * static_cast<uint8_t>(start[1]));
  if (!start.ends_with("\r\n") || magic < 3360 || magic >= 5000) return std::nullopt;
  if (magic >= 3450) return (magic - 2900) / 50;
  return magic >= 3430 ? 10 : magic >= 3420 ? 9 : magic >= 3400 ? 8 : magic >= 3390 ? 7 : 6;
}

}  // namespace

void python_bytecode(const JudgedWheel& wheel, Reporter& report) {
  const PythonUse& use = wheel.python();
  std::set<std::string_view> sources;
  for (const wheel::Member& member : wheel.contents.members) {
    if (member.name().ends_with(".py")) sources.insert(member.name());
  }
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string_view path = member.name();
    if (!path.ends_with(".pyc") || member.damage || sources.contains(path.substr(0, path.size() - 1))) continue;
    // Files in __pycache__ have a longer suffix, and are not used without their source.
    const auto [module, suffix] = audit::module_and_suffix(member.name());
    if (suffix != ".pyc" || !audit::is_in_importable_folder(member.name())) continue;
    const std::optional<unsigned> minor = bytecode_minor(*wheel.contents.open(member));
    const audit::Pythons others = filtered(
        use.extensions.pythons(), [&](const audit::Python& python) { return minor && python.minor != *minor; },
        [](const audit::Python& python) { return &python; });
    if (!minor || others.empty()) continue;
    // One that nothing imports may be data, such as a decompiler's test case.
    const std::optional<audit::Importer> importer = use.importers.of(module);
    report.add({.is_error = !contains(module, '.') || (importer && !importer->is_optional),
                .kind = Kind::tag,
                .file = member.name(),
                .message = fmt::format("is bytecode for Python 3.{}, but the tag {} promises {}", *minor,
                                       others.front()->promise(), audit::describe_pythons(others)),
                .hint = fmt::format("ship the source, or tag the wheel cp3{}-none", *minor)});
  }
}

}  // namespace wheelyard::check::rules
