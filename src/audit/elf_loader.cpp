#include "audit/elf_loader.hpp"

#include <algorithm>

#include "audit/drivers.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

using How = LoadedName::How;

// The files that a name may stand for, best first.
std::vector<std::pair<InstalledFile*, How>> candidates_for(const std::string& name, const LoadedName& requester,
                                                           const Installation& installation, const Policy& policy) {
  std::vector<std::pair<InstalledFile*, How>> found;
  const auto try_entry = [&](const std::string& entry, const InstalledFile& from, const std::string& file_name) {
    const auto folder = from.file.installed.empty() ? std::nullopt : wheel::expand_origin(entry, from.file.installed);
    if (InstalledFile* file = folder ? installation.at(posix::join(*folder, file_name)) : nullptr)
      found.emplace_back(file, How::search_path);
  };
  if (name.find('/') != std::string::npos) {
    try_entry(name, *requester.file, "");
    return found;
  }
  // A RUNPATH stands alone; an RPATH is followed by those of the binaries that caused the load.
  const bool has_runpath = requester.file->binary()->runpath.has_value();
  for (const LoadedName* from = &requester; from != nullptr; from = has_runpath ? nullptr : from->parent) {
    if (from != &requester && from->file->binary()->runpath) continue;
    for (const std::string& entry : from->file->binary()->search_path()) try_entry(entry, *from->file, name);
  }
  if (policy.allows_library(name)) return found;
  for (InstalledFile* file : installation.named(name)) {
    found.emplace_back(file, &file->package == &installation.wheel() ? How::stray : How::preloaded);
  }
  // What another package loads for certain counts before the wheel's own stray copy, and a stub comes last.
  std::ranges::stable_sort(found, {}, [](const auto& candidate) {
    return std::pair(candidate.second, candidate.second != How::search_path && is_stub(candidate.first->file.name));
  });
  return found;
}

// A library that is already loaded also answers to its soname, whatever its file is called.
InstalledFile* by_soname(const std::string& name, const Installation& installation) {
  const std::string stem = name.substr(0, name.find(".so"));
  for (const Package* package : installation.packages()) {
    for (InstalledFile* file : installation.files_of(*package)) {
      if (posix::name_of(file->file.name).starts_with(stem + ".so") && file->binary() != nullptr &&
          file->binary()->soname == name)
        return file;
    }
  }
  return nullptr;
}

class ElfLoader {
 public:
  ElfLoader(const Installation& installation, const Policy& policy, const Strings& provided)
      : installation_(installation), policy_(policy), provided_(provided) {}

  Load run(InstalledFile& root) {
    load_.names.push_back({root.binary()->soname.value_or(root.file.name), How::search_path, &root});
    for (size_t next = 0; next < load_.names.size();) {
      const LoadedName& requester = load_.names[next++];
      if (requester.file != nullptr) load_needs(requester);
    }
    return std::move(load_);
  }

 private:
  void load_needs(const LoadedName& requester) {
    const binary::Binary& binary = *requester.file->binary();
    Strings names = binary.needed;
    append(names, binary.filtees);
    std::vector<InstalledFile*> likely;
    for (const std::string& name : names) {
      if (load_.find(name) != nullptr) continue;
      const auto candidates = candidates_for(name, requester, installation_, policy_);
      if (!candidates.empty()) likely.push_back(candidates.front().first);
    }
    installation_.cache().read_all(likely);
    for (const std::string& name : names) {
      if (load_.find(name) != nullptr) continue;
      LoadedName loaded = locate(name, requester);
      if (loaded.how != How::missing || contains(binary.needed, name)) load_.names.push_back(std::move(loaded));
    }
  }

  LoadedName locate(const std::string& name, const LoadedName& requester) const {
    const auto is_provided = [&] { return matches_any(provided_, name) || is_driver(name); };
    for (InstalledFile* file : load_.files()) {
      if (file->binary()->soname == name) return {name, How::search_path, file, &requester};
    }
    for (const auto& [file, how] : candidates_for(name, requester, installation_, policy_)) {
      if (file->binary() == nullptr || !requester.file->binary()->platform.can_load(file->binary()->platform)) continue;
      if (how != How::stray || !is_provided()) return {name, how, file, &requester};
    }
    if (policy_.allows_library(name)) return {name, How::system, nullptr, &requester};
    if (is_libpython(name)) return {name, How::python, nullptr, &requester};
    if (is_provided()) return {name, How::provided, nullptr, &requester};
    InstalledFile* file = by_soname(name, installation_);
    return {name,
            file == nullptr                            ? How::missing
            : &file->package == &installation_.wheel() ? How::stray
                                                       : How::preloaded,
            file, &requester};
  }

  const Installation& installation_;
  const Policy& policy_;
  const Strings& provided_;
  Load load_;
};

}  // namespace

const LoadedName* Load::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name, &LoadedName::name);
  return found == names.end() ? nullptr : &*found;
}

std::vector<InstalledFile*> Load::files() const {
  std::vector<InstalledFile*> loaded;
  for (const LoadedName& name : names) {
    if (name.file != nullptr && !contains(loaded, name.file)) loaded.push_back(name.file);
  }
  return loaded;
}

Load load_binary(InstalledFile& root, const Installation& installation, const Policy& policy, const Strings& provided) {
  return ElfLoader(installation, policy, provided).run(root);
}

}  // namespace wheelyard::audit
