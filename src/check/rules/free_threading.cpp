// A free-threaded Python lays out every object in another way, so it crashes on a module that was compiled for the GIL.
// Its suffix does not tell: 3.13t and 3.14t open NAME.abi3.so, and some sound free-threaded builds have that name.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "audit/python/object_layout.hpp"
#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {
namespace {

constexpr const char* abi3t_hint =
    "compile with Py_TARGET_ABI3T and export PyModExport_NAME, or take abi3t off the tag";

// abi3t hides the layout of PyObject, and so that of PyModuleDef.
void judge_abi3t_module(const audit::Extension& file, const audit::Python& python, Reporter& report) {
  const bool counts_inline = audit::counts_references_for_gil(file);
  if (!counts_inline && !file.imports(audit::takes_module_definition)) return;
  // With both entry points, the old one may be only for older Pythons.
  const bool may_work = !counts_inline && (file.has_export || audit::uses_free_threading(file));
  report.add(
      {.is_error = !may_work,
       .kind = Kind::tag,
       .file = file.path(),
       .message = fmt::format("{}, which the tag {} rules out",
                              counts_inline ? "was compiled for the GIL" : "uses a PyModuleDef", python.promise()),
       .hint = abi3t_hint});
}

void judge_free_threaded_module(const JudgedWheel& wheel, const audit::Extension& file, const audit::Python& python,
                                Reporter& report) {
  // On Windows, the DLL that it links to tells.
  if (wheel.format == binary::Format::pe || audit::uses_free_threading(file)) return;
  const bool counts_inline = audit::counts_references_for_gil(file);
  const bool has_gil_definition = !counts_inline && file.imports(audit::takes_module_definition) &&
                                  !audit::may_hold_free_threaded_object(wheel.contents, file);
  const bool is_for_gil = counts_inline || (has_gil_definition && file.named_abi() != python.abi);
  if (!is_for_gil && file.named_abi() != "abi3") return;
  report.add({.is_error = is_for_gil,
              .kind = Kind::tag,
              .file = file.path(),
              .message = fmt::format("{}, but the tag {} is for free-threaded Python",
                                     is_for_gil ? "was compiled for the GIL" : "is named for abi3", python.promise()),
              .hint = "build it with the free-threaded Python and without Py_LIMITED_API, in a clean build folder"});
}

}  // namespace

void free_threading(const JudgedWheel& wheel, Reporter& report) {
  for (const PythonUser& user : wheel.python().users) {
    if (!user.file->is_module()) continue;
    const audit::Pythons& finders = user.file->finders;
    const auto* first = find_by(finders, &audit::Python::is_free_threaded, true);
    if (first == nullptr) continue;
    if ((*first)->by_stable_abi() && !user.file->named_abi().starts_with("cp")) {
      judge_abi3t_module(*user.file, **first, report);
    } else {
      judge_free_threaded_module(wheel, *user.file, **first, report);
    }
  }
}

}  // namespace wheelyard::check::rules
