// Each Python that loads a binary must export the symbols that the binary takes from it. Python binds them all at once,
// so one that is missing fails the import even if it is never called.

#include <fmt/core.h>

#include <optional>
#include <string>

#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {
namespace {

std::string python_symbol_hint(const ApiImport& import, const audit::Python& python) {
  if (!python.by_stable_abi() && python.tag.abi != "none")
    return "compile with the headers of the Python in the tag, and use only the functions that it has";
  if (const std::optional<unsigned> since = audit::stable_since(import.name); since && *since > python.minor)
    return fmt::format("tag the wheel cp3{}-abi3 or later, or set Py_LIMITED_API to the version in its tag", *since);
  return "compile with Py_LIMITED_API and use only the stable ABI, or build a wheel for each Python";
}

void report_lacking_pythons(const JudgedWheel& wheel, const PythonUser& user, const ApiImport& import,
                            const audit::Pythons& lacking, Reporter& report) {
  // Other projects also give their symbols names that start with "Py".
  bool may_come_from_elsewhere = false;
  if (import.library == audit::ApiLibrary::process && !audit::is_surely_python_api(import.name)) {
    const Strings absent = absent_libraries_of(*user.graph, *user.library);
    if (!absent.empty()) {
      report.unverified(user.file->path(), import.name, absent);
      return;
    }
    may_come_from_elsewhere =
        wheel.wheel.metadata().get("Requires-Dist").has_value() || wheel.python_code_mentions("RTLD_GLOBAL");
  }
  report.add({.is_error = !may_come_from_elsewhere && user.is_used(wheel),
              .kind = Kind::symbol,
              .file = user.file->path(),
              .message = fmt::format("needs {}, which is not in {}{}", import.name,
                                     import.library == audit::ApiLibrary::stable_dll ? "the stable ABI's DLL of " : "",
                                     audit::describe_pythons(lacking)),
              .hint = python_symbol_hint(import, *lacking.front())});
}

bool admits_first_release(const JudgedWheel& wheel, const audit::Python& python) {
  const auto required = audit::requires_python_of(wheel.wheel);
  return !required || required->contains({.release = {3, python.minor, 0}});
}

void judge_python_symbol(const JudgedWheel& wheel, const PythonUser& user, const ApiImport& import, Reporter& report) {
  audit::Pythons lacking;
  audit::Pythons lacking_at_first;
  bool is_known = import.pythons.empty();
  for (const audit::Python* python : import.pythons) {
    const audit::Exported exported = audit::exported_by(*python, import.library, import.name);
    is_known |= exported != audit::Exported::unknown;
    if (exported == audit::Exported::no) lacking.push_back(python);
    if (exported == audit::Exported::after_first_release && admits_first_release(wheel, *python))
      lacking_at_first.push_back(python);
  }
  if (!lacking.empty()) {
    report_lacking_pythons(wheel, user, import, lacking, report);
  } else if (!lacking_at_first.empty()) {
    report.warning(Kind::symbol, user.file->path(),
                   fmt::format("needs {}, which is not in the first releases of {}", import.name,
                               audit::describe_pythons(lacking_at_first)),
                   "raise requires-python to a patch release that has the symbol, or do without it");
  } else if (!is_known) {
    report.unverified(user.file->path(), import.name, {audit::describe_pythons(import.pythons)});
  }
}

}  // namespace

void python_symbol(const JudgedWheel& wheel, Reporter& report) {
  for (const PythonUser& user : wheel.python().users) {
    for (const ApiImport& import : user.imports) judge_python_symbol(wheel, user, import, report);
  }
}

}  // namespace wheelyard::check::rules
