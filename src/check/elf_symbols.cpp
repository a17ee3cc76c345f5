#include "check/elf_symbols.hpp"

#include <algorithm>

#include "check/cxx_names.hpp"

namespace wheelyard::check {
namespace {

bool is_python_api(std::string_view name) {
  // Other projects borrow the prefix.
  static const Strings others = {"PyArray_*", "PyUFunc_*", "PyTorch*", "PyGObject*", "PySide*", "PyQt*", "PyInit_*"};
  if (name.starts_with("Py") && matches_any(others, name)) return false;
  if (name.starts_with('_')) name.remove_prefix(1);
  return name.starts_with("Py") || name.starts_with("PY_") || name.starts_with("GraalPy");
}

// A reference without a version takes the default definition, or the library's very first version. One with a version
// takes that one, or a definition without.
bool defines(InstalledFile& file, const std::string& name, const binary::SymbolVersion* wanted) {
  const auto [first, end] = file.exports_named(name);
  return std::any_of(first, end, [&](const auto& entry) {
    const binary::SymbolVersion* version = file.binary()->version_of(*entry.second);
    if (version == nullptr || wanted != nullptr) return version == nullptr || version->name == wanted->name;
    return !entry.second->hidden_version ||
           version == &*std::ranges::find(file.binary()->versions, "", &binary::SymbolVersion::library);
  });
}

}  // namespace

// Nothing if one of the system's libraries has the symbol.
std::optional<Strings> SymbolBinder::absent_sources(const std::string& symbol, const binary::Binary& requester,
                                                    const Load& load) {
  const auto host_has = [&](const std::string& library) {
    return host_.of(library) != nullptr && host_.of(library)->contains(symbol);
  };
  // The interpreter has loaded these already.
  if (std::ranges::any_of(
          Strings{"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1", "librt.so.1"}, host_has)) {
    return std::nullopt;
  }
  Strings absent;
  for (const LoadedName& loaded : load.names) {
    if (loaded.file != nullptr || loaded.how == LoadedName::How::python || is_loader(loaded.name)) continue;
    const bool comparable =
        loaded.how == LoadedName::How::system && libc_ == Libc::glibc && host_.of(loaded.name) != nullptr;
    if (comparable && host_has(loaded.name)) return std::nullopt;
    // Helpers of the compiler and the loader differ by architecture, so this machine's libraries cannot rule them out.
    const bool is_helper = symbol.starts_with("__") && requester.platform.arch != "x86_64";
    if (!comparable || is_helper) absent.push_back(loaded.name);
  }
  // A library is far more likely to use those that it names than theirs.
  const auto is_indirect = [&](const std::string& name) { return !contains(requester.needed, name); };
  if (!std::ranges::all_of(absent, is_indirect)) std::erase_if(absent, is_indirect);
  return absent;
}

bool SymbolBinder::owns_namespace(InstalledFile& file, const std::string& name) {
  const auto [entry, is_new] = namespaces_.try_emplace(&file);
  if (is_new) {
    for (const binary::Symbol& symbol : file.binary()->exports) {
      if (!symbol.weak && symbol.kind == binary::Symbol::Kind::function)
        entry->second.insert(owning_namespace(symbol.name));
    }
  }
  return entry->second.contains(name);
}

Binding SymbolBinder::bind(const binary::Symbol& symbol, InstalledFile& requester, const Load& load,
                           const std::vector<InstalledFile*>& scope) {
  const binary::SymbolVersion* version = requester.binary()->version_of(symbol);
  const LoadedName* source = version != nullptr ? load.find(version->library) : nullptr;
  // The wheel's tag answers for these.
  if (version != nullptr &&
      (is_loader(version->library) || (source != nullptr && source->how == LoadedName::How::system)))
    return {};
  if (std::ranges::any_of(scope, [&](InstalledFile* file) { return defines(*file, symbol.name, version); })) return {};
  if (is_python_api(symbol.name)) return {};
  if (source != nullptr && source->file == nullptr) return {Binding::State::unverified, {source->name}};
  if (source != nullptr) return {Binding::State::undefined};

  std::optional<Strings> absent = absent_sources(symbol.name, *requester.binary(), load);
  if (!absent) return {};
  const std::string space = owning_namespace(symbol.name);
  const auto owns = [&](InstalledFile* file) { return file != &requester && owns_namespace(*file, space); };
  if (absent->empty() || (!space.empty() && std::ranges::any_of(scope, owns))) return {Binding::State::undefined};
  return {Binding::State::unverified, std::move(*absent)};
}

Diagnosis SymbolBinder::diagnose(const binary::Symbol& symbol, InstalledFile& requester, const Load& load) {
  std::vector<InstalledFile*> files = load.files();
  for (const Package* package : installation_.packages()) {
    // A folder may hold a whole SDK, so only what was loaded from it counts.
    const bool in_load =
        std::ranges::any_of(load.files(), [&](InstalledFile* file) { return &file->package == package; });
    if (package->project.empty() || (!in_load && !installation_.is_required(*package))) continue;
    for (InstalledFile* file : installation_.files_of(*package)) files.push_back(file);
  }
  installation_.cache().read_all(files);
  for (InstalledFile* file : files) {
    if (indexed_.insert(file).second && file->binary() != nullptr) index_.add(file->label(), *file->binary());
  }

  const binary::SymbolVersion* version = requester.binary()->version_of(symbol);
  Diagnosis diagnosis = index_.diagnose(symbol.name, version != nullptr ? version->name : "");
  if (!diagnosis.provider.empty() &&
      (diagnosis.provider != requester.label() || diagnosis.cause != Diagnosis::Cause::removed))
    return diagnosis;
  // Nothing in the name points at a library, but the binary was linked to only so many.
  Strings linked;
  for (const std::string& name : version != nullptr ? Strings{version->library} : requester.binary()->needed) {
    if (const LoadedName* loaded = load.find(name); loaded != nullptr && loaded->file != nullptr)
      linked.push_back(loaded->file->label());
  }
  diagnosis.provider = join(linked, " or ");
  diagnosis.cause = linked.size() == 1 ? Diagnosis::Cause::removed : Diagnosis::Cause::unknown;
  return diagnosis;
}

}  // namespace wheelyard::check
