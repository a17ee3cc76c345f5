#include "audit/python/false_promises.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "audit/python/c_api.hpp"

namespace wheelyard::audit {
namespace {

std::string why_not_found(const std::vector<const Extension*>& copies, const Pythons& pythons,
                          const std::string& module) {
  const Python& python = *pythons.front();
  Strings abis;
  for (const Extension* copy : copies) add_unique(abis, copy->named_abi());
  const auto is_other_version = [&](const std::string& abi) {
    return !abi.empty() && !abi.starts_with("abi3") && abi != python.abi;
  };
  if (!std::ranges::all_of(abis, is_other_version))
    return fmt::format("the suffix {} is unknown to {}", copies.front()->suffix, describe_pythons(pythons));
  const bool is_range = python.promise() != python.tag.abi;
  return fmt::format("{} is only for {}{}", module, join(abis, ", "),
                     is_range ? ", and not for " + describe_pythons(pythons) : "");
}

bool has_foreign_python_dll(const Extension& file, const Python& python, const std::string& name) {
  const std::optional<PythonDll> dll = PythonDll::named(name);
  return dll && !dll->comes_with(python) && !contains(file.binary().optional_needs, name);
}

// Python code may choose between modules of one name, in folders whose names tell nothing.
std::vector<const Extension*> alternatives_to(const Extension& file, const Extensions& extensions) {
  return filtered(extensions.all(), [&](const Extension* other) {
    return other->module != file.module && other->last_name() == file.last_name() && other->suffix == file.suffix &&
           other->binary().platform.arch == file.binary().platform.arch;
  });
}

bool fits_python_dlls(const Extension& file, const Python& python) {
  return std::ranges::none_of(file.binary().needed,
                              [&](const std::string& name) { return has_foreign_python_dll(file, python, name); });
}

}  // namespace

std::vector<FalsePromise> false_promises_by_suffix(const Extensions& extensions, Importers& importers) {
  std::vector<FalsePromise> faults;
  for (const auto& [module, files] : extensions.by_module()) {
    const auto copies = filtered(files, &Extension::is_module, [](const Extension& file) { return &file; });
    Pythons served;
    Pythons unserved;
    for (const Python& python : extensions.pythons()) {
      const auto is_found = [&](const Extension& file) { return contains(file.finders, &python); };
      // Code for another machine is a fault of the platform tag.
      if (std::ranges::any_of(copies, [&](const Extension* copy) { return copy->is_meant_for(python); }))
        (std::ranges::any_of(files, is_found) ? served : unserved).push_back(&python);
    }
    if (unserved.empty()) continue;
    const Python& first = *unserved.front();
    const std::string lead = fmt::format("the tag {} is false: ", first.promise());
    FalsePromise fault{copies.front()->path(), lead + why_not_found(copies, unserved, "the module " + module),
                       lead + why_not_found(copies, unserved, "a module")};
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
      fault.is_proof = importer ? !importer->is_optional : is_in_importable_folder(fault.file);
    }
    faults.push_back(std::move(fault));
  }
  return faults;
}

std::vector<FalsePromise> false_promises_by_dll(const Extensions& extensions, const Extension& file,
                                                const Pythons& pythons) {
  std::vector<FalsePromise> faults;
  for (const std::string& name : file.binary().needed) {
    Pythons unserved =
        filtered(pythons, [&](const Python* python) { return has_foreign_python_dll(file, *python, name); });
    if (unserved.empty()) continue;
    const auto others = alternatives_to(file, extensions);
    std::erase_if(unserved, [&](const Python* python) {
      return std::ranges::any_of(others, [&](const Extension* other) { return fits_python_dlls(*other, *python); });
    });
    if (unserved.empty()) continue;
    // As with suffixes, a copy for each Python of its day is only a risk.
    const Python& first = *unserved.front();
    const auto has_other_dll = [&](const Extension* other) { return !contains(other->binary().needed, name); };
    const auto sentence = [&](const std::string& subject) {
      return fmt::format("the tag {} is false: {} needs {}", first.promise(), subject, to_lower(name));
    };
    faults.push_back({file.path(), sentence(file.path()), sentence("a binary"),
                      first.promise() == first.tag.abi || std::ranges::none_of(others, has_other_dll)});
  }
  return faults;
}

}  // namespace wheelyard::audit
