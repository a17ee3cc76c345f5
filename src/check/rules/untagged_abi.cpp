// A tag such as py3-none is also accepted by PyPy and by free-threaded Pythons, which cannot load an abi3 module.

#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {

void untagged_abi(const JudgedWheel& wheel, Reporter& report) {
  for (const PythonUser& user : wheel.python().users) {
    // module-suffix and python-dll judge a module that names one version.
    const bool names_version = user.file->named_abi().starts_with("cp") ||
                               find_by(user.imports, &ApiImport::library, audit::ApiLibrary::versioned_dll) != nullptr;
    if (!user.file->is_module() || user.imports.empty() || names_version) continue;
    const audit::Python& python = *user.pythons.front();
    if (!python.tag.python.starts_with("py")) continue;
    report.warning(Kind::tag, user.file->path(),
                   "uses CPython's C API, but the tag " + python.promise() +
                       " also lets PyPy and free-threaded Pythons install it",
                   "give the wheel the tag of its modules, such as cp312-cp312, or cp310-abi3 for the stable ABI");
  }
}

}  // namespace wheelyard::check::rules
