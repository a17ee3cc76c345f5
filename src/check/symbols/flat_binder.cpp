#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "audit/python/c_api.hpp"
#include "check/symbols/binder.hpp"
#include "check/symbols/symbol_owners.hpp"

namespace wheelyard::check {
namespace {

// What musl has beyond glibc 2.36's libc.so.6, which stands in for it.
bool is_only_in_musl(const std::string& name) {
  static const Strings names = split(
      "__flt_rounds __freadahead __freadptr __freadptrinc __fseterr __stack_chk_guard __tls_get_addr ___tls_get_addr "
      "__tls_get_offset _ns_flagdata at_quick_exit atexit fgetln fpurge getdents h_errno issetugid membarrier ns_get16 "
      "ns_get32 ns_initparse ns_parserr ns_put16 ns_put32 ns_skiprr optreset posix_close res_init sigsetjmp strlcat "
      "strlcpy tcgetwinsize tcsetwinsize",
      ' ');
  return contains(names, name);
}

class FlatBinder final : public SymbolBinder {
 public:
  explicit FlatBinder(const JudgedWheel& wheel) : wheel_(wheel), owners_(wheel) {}

  Binding bind(const Import& import) override {
    const std::string& name = import.symbol.name;
    const audit::Libraries& scope = import.graph.libraries();
    const binary::SymbolVersion* version = import.slice.version_of(import.symbol);
    const Need* source = version != nullptr ? import.graph.find(import.requester, version->library) : nullptr;
    // The system's versioned symbols are judged with the wheel's tag.
    if (version != nullptr && audit::is_dynamic_loader(version->library)) return {};
    if (source != nullptr && source->state == Need::State::system) return {};
    if (std::ranges::any_of(scope, [&](const Library* library) { return defines(*library->binary, name, version); }))
      return {};
    if (audit::is_python_api(name)) return {};  // the rule python-symbol judges these
    if (source != nullptr && source->library == nullptr) return {.absent_libraries = {source->name}};
    if (source != nullptr) return {.undefined = diagnose(import, version)};

    std::optional<Strings> absent = absent_sources(import);
    if (!absent) return {};
    if (absent->empty() || owners_.is_owed_by_present_library(import)) return {.undefined = diagnose(import, version)};
    return {.absent_libraries = std::move(*absent)};
  }

 private:
  UndefinedSymbol diagnose(const Import& import, const binary::SymbolVersion* version) {
    index_libraries(import.graph);
    UndefinedSymbol undefined{index_.diagnose(import.symbol.name, version != nullptr ? version->name : ""),
                              version != nullptr ? "@" + version->name : ""};
    Diagnosis& diagnosis = undefined.diagnosis;
    if (diagnosis.cause == Diagnosis::Cause::moved) undefined.unlinked_source = indexed_.at(diagnosis.provider_binary);
    const bool blames_requester =
        diagnosis.cause == Diagnosis::Cause::removed && diagnosis.provider_binary == &import.slice;
    if (diagnosis.provider_binary != nullptr && !blames_requester) return undefined;
    // The name points to no library, so name those that the binary was linked to.
    Strings linked;
    for (const std::string& name : version != nullptr ? Strings{version->library} : import.slice.needed) {
      if (const Need* need = import.graph.find(import.requester, name); need != nullptr && need->library != nullptr)
        linked.push_back(wheel_.label_of(*need->library));
    }
    diagnosis.provider = join(linked, " or ");
    diagnosis.cause = linked.size() == 1 ? Diagnosis::Cause::removed : Diagnosis::Cause::unknown;
    return undefined;
  }

  // A reference with a version takes that version, or a definition without one. A reference without a version takes the
  // default definition, or the library's very first version.
  bool defines(const binary::Binary& library, const std::string& name, const binary::SymbolVersion* wanted) const {
    const auto [first, end] = wheel_.tables.exports_of(library).equal_range(name);
    return std::any_of(first, end, [&](const auto& entry) {
      const binary::SymbolVersion* version = library.version_of(*entry.second);
      if (version == nullptr || wanted != nullptr) return version == nullptr || version->name == wanted->name;
      return !entry.second->hidden_version || version == find_by(library.versions, &binary::SymbolVersion::library, "");
    });
  }

  // The needed libraries that are not here and may have the symbol. Nothing if a system library is known to have it.
  std::optional<Strings> absent_sources(const Import& import) const {
    const std::string& symbol = import.symbol.name;
    const auto host_has = [&](const std::string& library) {
      const SymbolTables::Names* names = wheel_.tables.host_exports(library);
      return names != nullptr && names->contains(symbol);
    };
    static const Strings loaded_by_python = {"libc.so.6",       "libm.so.6",    "libdl.so.2",
                                             "libpthread.so.0", "libutil.so.1", "librt.so.1"};
    if (std::ranges::any_of(loaded_by_python, host_has)) return std::nullopt;
    if (wheel_.tag_policy->libc == audit::Libc::musl && is_only_in_musl(symbol)) return std::nullopt;
    // Helpers of the compiler and the loader differ by architecture, so this machine's libraries cannot rule them out.
    const bool is_helper = symbol.starts_with("__") && import.slice.platform.arch != "x86_64";
    Strings absent;
    for (const Need& need : import.graph.needs()) {
      if (need.library != nullptr || need.state == Need::State::python || audit::is_dynamic_loader(need.name)) continue;
      const bool host_can_tell = need.state == Need::State::system && wheel_.tag_policy->libc == audit::Libc::glibc &&
                                 wheel_.tables.host_exports(need.name) != nullptr;
      if (host_can_tell && host_has(need.name)) return std::nullopt;
      if (!host_can_tell || is_helper) absent.push_back(need.name);
    }
    // A binary is far more likely to use the libraries that it names than those that they load.
    const auto is_indirect = [&](const std::string& name) { return !contains(import.slice.needed, name); };
    if (!std::ranges::all_of(absent, is_indirect)) std::erase_if(absent, is_indirect);
    return absent;
  }

  // Adds the graph's libraries to the index, and all those of the wheel and of the providers that it requires or loads
  // from. A plain folder may hold a whole SDK, so only what is loaded from it counts.
  void index_libraries(const Graph& graph) {
    audit::Libraries libraries = graph.libraries();
    std::set<const Package*> loaded_from;
    for (const Library* library : libraries) loaded_from.insert(library->package);
    for (const Library& library : wheel_.installed().all()) {
      const Package* package = library.package;
      if (library.in_wheel() ||
          (!package->is_plain_folder() && (loaded_from.contains(package) || wheel_.installation.is_required(*package))))
        libraries.push_back(&library);
    }
    wheel_.read_libraries(libraries);
    for (const Library* library : libraries) {
      if (library->binary != nullptr && indexed_.emplace(library->binary, library).second)
        index_.add(wheel_.label_of(*library), *library->binary);
    }
  }

  const JudgedWheel& wheel_;
  SymbolOwners owners_;
  ExportIndex index_;
  std::map<const binary::Binary*, const Library*> indexed_;
};

}  // namespace

std::unique_ptr<SymbolBinder> flat_binder(const JudgedWheel& wheel) {
  return std::make_unique<FlatBinder>(wheel);
}

}  // namespace wheelyard::check
