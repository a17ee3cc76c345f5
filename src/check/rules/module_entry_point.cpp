// A file that Python imports must export the function that Python calls: PyInit_NAME, or from 3.15 PyModExport_NAME.
// Plain libraries often have a module's suffix too, so the wheel's Python code has to show that this one is imported.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "audit/policy.hpp"
#include "base/text/posix_path.hpp"
#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {
namespace {

bool exports_any_entry_point(const binary::Binary& binary, const std::string& name) {
  return audit::exports_hook(binary, "PyInit", name) || audit::exports_hook(binary, "PyModExport", name) ||
         audit::exports_hook(binary, "_cffi_pypyinit", name);
}

// dlsym also searches the libraries that the file needs.
bool may_borrow_entry_point(const JudgedWheel& wheel, const audit::Extension& file, const Library& library,
                            bool makes_module) {
  if (wheel.format == binary::Format::pe) return exports_any_entry_point(file.binary(), file.last_name());
  const Graph& graph = *find_first(wheel.graphs, [&](const Graph& one) { return one.has(library); });
  // A file that makes the module itself has its own entry point, and a driver has none.
  return (!makes_module && !std::ranges::all_of(absent_libraries_of(graph, library), audit::is_driver)) ||
         std::ranges::any_of(graph.closure(library), [&](const Library* loaded) {
           return exports_any_entry_point(*loaded->binary, file.last_name());
         });
}

// Such as the entry point of another name, or one that C++ has mangled. Empty if it has none.
std::string misnamed_entry_point(const audit::Extension& file) {
  const binary::Symbol* other = find_first(file.binary().exports, [&](const binary::Symbol& symbol) {
    return symbol.name.find("PyInit_") != std::string::npos || symbol.name.starts_with("PyModExport_") ||
           symbol.name == "init" + file.last_name();
  });
  return other == nullptr ? "" : other->name;
}

void judge_missing_entry_point(const JudgedWheel& wheel, const audit::Extension& file, const Library& library,
                               Reporter& report) {
  const PythonUse& python = wheel.python();
  const std::string name = file.last_name();
  const bool is_needed = std::ranges::any_of(
      wheel.needs, [&](const audit::TracedNeed& traced) { return traced.need.library == &library; });
  const bool makes_module = file.imports(audit::takes_module_definition);
  // Reading all the Python code is slow, and most wheels have libraries such as these.
  if (file.suffix == ".so" && name.starts_with("lib") && (is_needed || !makes_module)) return;
  if (may_borrow_entry_point(wheel, file, library, makes_module) || python.extensions.has_package(file.module)) return;

  const std::optional<audit::Importer> importer = python.importers.of(file.module);
  // Windows' debug builds look for NAME_d.pyd.
  const bool is_for_debug =
      name.ends_with("_d") && exports_any_entry_point(file.binary(), name.substr(0, name.size() - 2));
  if (!importer && (!makes_module || is_needed || is_for_debug)) return;
  const std::string other = misnamed_entry_point(file);
  const bool is_package = posix::name_of(file.path()).starts_with("__init__.");
  report.add({.is_error = is_package || (importer && !importer->is_optional),
              .kind = Kind::symbol,
              .file = file.path(),
              .message = fmt::format("does not export PyInit_{}{}, so {}", name, other.empty() ? "" : ", only " + other,
                                     importer ? importer->file + " cannot import it" : "Python cannot import it"),
              .hint = "declare the function with PyMODINIT_FUNC, name it after the file, and list it in any version "
                      "script or export list"});
}

void judge_new_entry_point(const audit::Extension& file, Reporter& report) {
  const audit::Pythons too_old = filtered(file.finders, [](const audit::Python* python) {
    return python->is_cpython && python->minor < audit::first_abi3t_minor;
  });
  if (too_old.empty()) return;
  report.error(Kind::symbol, file.path(),
               fmt::format("exports only PyModExport_{0}, but {1} looks for PyInit_{0}", file.last_name(),
                           audit::describe_pythons(too_old)),
               "tag the wheel for Python 3.15 and later, or export a PyInit function too");
}

}  // namespace

void module_entry_point(const JudgedWheel& wheel, Reporter& report) {
  for (const audit::Extension* file : wheel.python().extensions.all()) {
    if (file->has_init || file->finders.empty()) continue;
    if (file->has_export) {
      judge_new_entry_point(*file, report);
    } else if (const auto* library = find_by(wheel.binaries, &Library::name, file->path())) {
      judge_missing_entry_point(wheel, *file, **library, report);
    }
  }
}

}  // namespace wheelyard::check::rules
