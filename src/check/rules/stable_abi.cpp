// A binary for many Pythons should use only the stable ABI of the oldest. The symbols that are reported here are in
// every known Python, so the binary loads, but nothing keeps them or their meaning. python-symbol reports the others.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "check/rules/rules.hpp"
#include "check/symbols/python_users.hpp"

namespace wheelyard::check::rules {

void stable_abi(const JudgedWheel& wheel, Reporter& report) {
  for (const PythonUser& user : wheel.python().users) {
    const audit::Pythons many =
        filtered(user.pythons, [](const audit::Python* python) { return python->promise() != python->tag.abi; });
    // A module with the suffix of one version has only that one to serve.
    if (many.empty() || many.front()->minor == many.back()->minor) continue;
    const audit::Python& oldest = *many.front();
    Strings outside;
    for (const ApiImport& import : user.imports) {
      const std::optional<unsigned> since = audit::stable_since(import.name);
      if (since ? *since <= oldest.minor : !audit::knows_stable_abi_of(oldest)) continue;
      const auto lacks = [&](const audit::Python* python) {
        return audit::exported_by(*python, import.library, import.name) == audit::Exported::no;
      };
      // Another rule has reported a DLL of one version.
      if (import.library == audit::ApiLibrary::versioned_dll || std::ranges::any_of(import.pythons, lacks)) continue;
      outside.push_back(since ? fmt::format("{} (from 3.{})", import.name, *since) : import.name);
    }
    if (outside.empty() || !user.is_used(wheel)) continue;
    std::ranges::sort(outside);
    report.warning(Kind::symbol, user.file->path(),
                   fmt::format("uses {} outside the stable ABI of Python 3.{}: {}", count_of(outside.size(), "symbol"),
                               oldest.minor, join(outside, ", ")),
                   "compile with Py_LIMITED_API set to the version in the tag, or raise that version");
  }
}

}  // namespace wheelyard::check::rules
