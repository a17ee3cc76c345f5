#pragma once

// Where the name of a module, or the Python DLL that it links to, shuts out a Python that the wheel's tags promise.
// `check`, `show` and `publish` share these.

#include <string>
#include <vector>

#include "audit/python/extensions.hpp"
#include "audit/python/importers.hpp"

namespace wheelyard::audit {

struct FalsePromise {
  std::string file;
  std::string sentence;  // "the tag cp312 is false: ..."
  std::string cause;     // the same without the file
  bool is_proof = true;  // false if the wheel may work on them all the same
};

std::vector<FalsePromise> false_promises_by_suffix(const Extensions& extensions, Importers& importers);
// For one file, which those Pythons load.
std::vector<FalsePromise> false_promises_by_dll(const Extensions& extensions, const Extension& file,
                                                const Pythons& pythons);

}  // namespace wheelyard::audit
