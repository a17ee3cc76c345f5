// A Windows binary names its Python by the DLL that it links to, and each promised Python must come with that DLL.

#include "audit/python/false_promises.hpp"
#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {

void python_dll(const JudgedWheel& wheel, Reporter& report) {
  const PythonUse& python = wheel.python();
  for (const PythonUser& user : python.users) {
    for (const audit::FalsePromise& fault : audit::false_promises_by_dll(python.extensions, *user.file, user.pythons)) {
      report.add({.is_error = fault.is_proof && user.is_used(wheel),
                  .kind = Kind::tag,
                  .file = fault.file,
                  .message = "will not load: " + fault.sentence,
                  .hint = "give the wheel the tag that it was built for; abi3 links to python3.dll, abi3t to "
                          "python3t.dll, and cp313t to python313t.dll",
                  .cause = fault.cause});
    }
  }
}

}  // namespace wheelyard::check::rules
