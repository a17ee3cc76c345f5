// Each Python that the tags promise must find each module, and it looks only for its own few suffixes.

#include "audit/python/false_promises.hpp"
#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {

void module_suffix(const JudgedWheel& wheel, Reporter& report) {
  const PythonUse& python = wheel.python();
  for (const audit::FalsePromise& fault : audit::false_promises_by_suffix(python.extensions, python.importers)) {
    report.add({.is_error = fault.is_proof,
                .kind = Kind::tag,
                .file = fault.file,
                .message = "will not be found: " + fault.sentence,
                .hint = "give the wheel the tag that it was built for; a module for the stable ABI is named "
                        "NAME.abi3.so, NAME.abi3t.so for abi3t, and NAME.pyd on Windows",
                .cause = fault.cause});
  }
}

}  // namespace wheelyard::check::rules
