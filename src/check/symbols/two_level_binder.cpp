#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "base/text/posix_path.hpp"
#include "check/symbols/binder.hpp"

namespace wheelyard::check {
namespace {

// MSVC writes a function's qualified name first, then "@@" and its signature. Empty for any other name.
std::string_view msvc_function_name(std::string_view symbol) {
  return symbol.starts_with('?') ? symbol.substr(0, symbol.find("@@")) : std::string_view();
}

// The libraries of the system and of Python are taken on trust.
class TwoLevelBinder final : public SymbolBinder {
 public:
  explicit TwoLevelBinder(const JudgedWheel& wheel) : wheel_(wheel) {}

  Binding bind(const Import& import) override {
    const binary::SymbolVersion* source = import.slice.version_of(import.symbol);
    if (source == nullptr) return bind_dynamic_lookup(import);
    const Need* need = import.graph.find(import.requester, source->library);
    if (need == nullptr || need->state == Need::State::system) return {};
    // Other rules report a library that is missing, or that has no code for this architecture.
    if (need->state == Need::State::missing) return {};
    if (need->library != nullptr && need->library->binary->for_arch(import.slice.platform.arch) == nullptr) return {};
    std::set<const Library*> asked;
    const Answer answer = need->library != nullptr ? exports(*need->library, import, asked) : Answer::maybe;
    if (answer == Answer::maybe) return {.absent_libraries = {need->name}};
    return answer == Answer::yes ? Binding{} : Binding{.undefined = diagnose(import, *need)};
  }

 private:
  enum class Answer { no, maybe, yes };

  UndefinedSymbol diagnose(const Import& import, const Need& need) {
    const std::string& symbol = import.symbol.name;
    UndefinedSymbol undefined{index_for(import).diagnose(symbol), " from " + posix::name_of(need.name)};
    Diagnosis& diagnosis = undefined.diagnosis;
    if (diagnosis.cause != Diagnosis::Cause::unknown) return undefined;
    diagnosis.provider = wheel_.label_of(*need.library);
    if (ordinal_of(symbol)) diagnosis.readable = "ordinal " + symbol.substr(1);
    for (const binary::Symbol& other : need.library->binary->exports) {
      if (msvc_function_name(symbol).empty() || msvc_function_name(other.name) != msvc_function_name(symbol)) continue;
      diagnosis.cause = Diagnosis::Cause::signature_changed;
      diagnosis.nearest = diagnosis.nearest_symbol = other.name;
    }
    return undefined;
  }

  std::optional<uint64_t> ordinal_of(const std::string& symbol) const {
    return wheel_.format == binary::Format::pe && symbol.starts_with('#') ? parse_unsigned(symbol.substr(1))
                                                                          : std::nullopt;
  }

  // A dylib also exports all that the libraries which it re-exports do.
  Answer exports(const Library& library, const Import& import, std::set<const Library*>& asked) const {
    const binary::Binary* slice = library.binary->for_arch(import.slice.platform.arch);
    if (slice == nullptr || !asked.insert(&library).second) return Answer::no;
    if (const auto ordinal = ordinal_of(import.symbol.name))
      return std::ranges::binary_search(slice->ordinals, *ordinal) ? Answer::yes : Answer::no;
    if (wheel_.tables.exports_of(*slice).contains(import.symbol.name)) return Answer::yes;
    if (wheel_.format == binary::Format::pe) return Answer::no;
    Answer answer = Answer::no;
    for (const std::string& name : slice->reexported) {
      const Need* need = import.graph.find(library, name);
      answer = std::max(answer, need && need->library ? exports(*need->library, import, asked) : Answer::maybe);
    }
    return answer;
  }

  // A module that was linked with -undefined dynamic_lookup takes the symbol from whatever the process has loaded.
  Binding bind_dynamic_lookup(const Import& import) const {
    if (import.symbol.name.starts_with("Py") || import.symbol.name.starts_with("_Py")) return {};
    std::set<const Library*> asked;
    for (const Library* other : import.graph.libraries()) {
      if (other != &import.requester && exports(*other, import, asked) == Answer::yes) return {};
    }
    return {.absent_libraries = {"any library of the process"}};
  }

  const ExportIndex& index_for(const Import& import) {
    const std::string& arch = import.slice.platform.arch;
    const auto [entry, is_new] = indexes_.try_emplace(arch);
    if (!is_new) return entry->second;
    for (const Library* library : import.graph.libraries()) {
      if (const binary::Binary* slice = library->binary->for_arch(arch))
        entry->second.add(wheel_.label_of(*library), *slice);
    }
    return entry->second;
  }

  const JudgedWheel& wheel_;
  std::map<std::string, ExportIndex> indexes_;  // by architecture
};

}  // namespace

std::unique_ptr<SymbolBinder> two_level_binder(const JudgedWheel& wheel) {
  return std::make_unique<TwoLevelBinder>(wheel);
}

}  // namespace wheelyard::check
