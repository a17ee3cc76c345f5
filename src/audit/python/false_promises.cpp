#include "audit/python/false_promises.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "audit/python/c_api.hpp"
#include "audit/python/importers.hpp"

namespace wheelyard::audit {
namespace {

std::string why_not_found(const std::vector<const Extension*>& copies, const Pythons& pythons) {
  const Python& python = *pythons.front();
  Strings abis;
  for (const Extension* copy : copies) add_unique(abis, copy->named_abi());
  const auto is_other_version = [&](const std::string& abi) {
    return !abi.empty() && !abi.starts_with("abi3") && abi != python.abi;
  };
  if (!std::ranges::all_of(abis, is_other_version))
    return fmt::format("the suffix {} is unknown to {}", copies.front()->suffix, describe_pythons(pythons));
  const bool is_range = python.promise() != python.tag.abi;
  return fmt::format("the module {} is only for {}{}", copies.front()->module, join(abis, ", "),
                     is_range ? ", and not for " + describe_pythons(pythons) : "");
}

bool has_foreign_python_dll(const Extension& file, const Python& python, const std::string& name) {
  const std::optional<PythonDll> dll = PythonDll::named(name);
  return dll && !dll->comes_with(python) && !contains(file.binary().optional_needs, name);
}

// Python code may choose between modules of one name, in folders whose names tell nothing.
bool has_alternative_for(const Extensions& extensions, const Extension& file, const Python& python) {
  return std::ranges::any_of(extensions.all(), [&](const Extension* other) {
    const auto is_foreign = [&](const std::string& name) { return has_foreign_python_dll(*other, python, name); };
    return other->module != file.module && other->last_name() == file.last_name() && other->suffix == file.suffix &&
           other->is_meant_for(python) && std::ranges::none_of(other->binary().needed, is_foreign);
  });
}

}  // namespace

std::vector<FalsePromise> false_promises_by_suffix(const Extensions& extensions, const wheel::Contents& contents) {
  std::vector<FalsePromise> faults;
  Importers importers(contents);
  for (const auto& [module, files] : extensions.by_module()) {
    const auto copies = filtered(files, &Extension::is_module, [](const Extension& file) { return &file; });
    Pythons served;
    Pythons unserved;
    for (const Python& python : extensions.pythons()) {
      // Code for another machine is a fault of the platform tag.
      if (std::ranges::any_of(copies, [&](const Extension* copy) { return copy->is_meant_for(python); }))
        (extensions.found_by(python, module) != nullptr ? served : unserved).push_back(&python);
    }
    if (unserved.empty()) continue;
    const Python& first = *unserved.front();
    FalsePromise fault{copies.front()->path(),
                       fmt::format("the tag {} is false: {}", first.promise(), why_not_found(copies, unserved)),
                       unserved};
    // A wheel with a copy for each Python of its day was sound then.
    const bool only_lacks_newer =
        copies.size() > 1 && !served.empty() && served.back()->minor < first.minor && first.promise() != first.tag.abi;
    if (only_lacks_newer || extensions.has_source(module)) {
      fault.is_proof = false;
    } else if (copies.front()->named_abi().empty()) {
      // With a name such as e.dylib, it may be meant to be loaded by its path.
      const std::optional<Importer> importer = importers.of(module);
      fault.is_proof = importer && !importer->is_optional;
    } else if (first.tag.abi == "none") {
      const std::optional<Importer> importer = importers.of(module);
      fault.is_proof = !importer || !importer->is_optional;
    }
    faults.push_back(std::move(fault));
  }
  return faults;
}

std::vector<FalsePromise> false_promises_by_dll(const Extensions& extensions, const Extension& file,
                                                const Pythons& pythons) {
  std::vector<FalsePromise> faults;
  for (const std::string& name : file.binary().needed) {
    const Pythons unserved = filtered(pythons, [&](const Python* python) {
      return has_foreign_python_dll(file, *python, name) && !has_alternative_for(extensions, file, *python);
    });
    if (unserved.empty()) continue;
    const std::string sentence =
        fmt::format("the tag {} is false: {} needs {}", unserved.front()->promise(), file.path(), to_lower(name));
    faults.push_back({file.path(), sentence, unserved});
  }
  return faults;
}

}  // namespace wheelyard::audit
