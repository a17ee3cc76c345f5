#include "check/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "check/cxx_names.hpp"

namespace wheelyard::check {
namespace {

std::string scope_key(const std::string& symbol, const Strings& scopes) {
  return symbol.starts_with("_Z") ? "::" + join(scopes, "::") : symbol;
}

}  // namespace

std::string_view Diagnosis::cause_name() const {
  constexpr std::array names = {"unknown", "removed", "signature-changed", "moved", "string-abi", "version-changed"};
  return names[static_cast<size_t>(cause)];
}

Strings Diagnosis::explain() const {
  switch (cause) {
    case Cause::unknown:
      return {provider.empty() ? "no library that it loads has it"
                               : "expected in " + provider + ", which does not have it"};
    case Cause::removed:
      return {"removed: " + provider + " has nothing of that name"};
    case Cause::moved:
      return {"moved: it is in " + provider + ", which is not linked"};
    case Cause::version_changed:
      return {fmt::format("its version changed: {} has {}", provider, nearest)};
    case Cause::string_abi:
      return {
          fmt::format("string ABI mismatch: it is wanted with _GLIBCXX_USE_CXX11_ABI={:d}, but {} was built with ={:d}",
                      uses_cxx11_abi(symbol), provider, uses_cxx11_abi(nearest_symbol))};
    case Cause::signature_changed:
      break;
  }
  return {"its signature changed in " + provider, "  needs: " + readable,
          "         " + mark_difference(readable, nearest), "  has:   " + nearest,
          "         " + mark_difference(nearest, readable)};
}

void ExportIndex::add(std::string label, const binary::Binary& library) {
  const size_t number = libraries_.size();
  libraries_.emplace_back(std::move(label), &library);
  for (const binary::Symbol& symbol : library.exports) {
    const Strings scopes = leading_scopes(symbol.name);
    by_scopes_[scope_key(symbol.name, scopes)].push_back({number, &symbol});
    // Inline functions and templates leave weak copies in every library that uses them, so those say nothing.
    std::string scope;
    for (size_t depth = 0; !symbol.weak && depth + 1 < scopes.size(); ++depth)
      ++strong_counts_[scope += "::" + scopes[depth]][number];
  }
}

std::string ExportIndex::usual_home(const std::string& symbol) const {
  const Strings scopes = leading_scopes(symbol);
  for (size_t depth = scopes.size(); depth > 0; --depth) {
    const auto counts = strong_counts_.find("::" + join(std::span(scopes).first(depth), "::"));
    if (counts == strong_counts_.end()) continue;
    return libraries_[std::ranges::max_element(counts->second, {}, [](const auto& count) { return count.second; })
                          ->first]
        .first;
  }
  return "";
}

Diagnosis ExportIndex::diagnose(const std::string& symbol, const std::string& version) const {
  using Cause = Diagnosis::Cause;
  Diagnosis best{Cause::unknown, symbol, readable_name(symbol), usual_home(symbol)};
  if (!best.provider.empty()) best.cause = Cause::removed;
  const auto relatives = by_scopes_.find(scope_key(symbol, leading_scopes(symbol)));
  if (relatives == by_scopes_.end()) return best;

  const std::string name = qualified_name(best.readable);
  std::pair<int, int64_t> best_rank;  // the kind of match, then how alike
  for (const Export& other : relatives->second) {
    const auto& [label, library] = libraries_[other.library];
    std::string readable = readable_name(other.symbol->name);
    if (qualified_name(readable) != name) continue;
    Cause cause = Cause::signature_changed;
    std::pair<int, int64_t> rank(
        1, 3 * static_cast<int64_t>(likeness(readable, best.readable)) - static_cast<int64_t>(readable.size()));
    if (other.symbol->name == symbol) {
      const binary::SymbolVersion* has = library->version_of(*other.symbol);
      const bool differs = !version.empty() && has != nullptr && has->name != version;
      if (differs) readable += "@" + has->name;
      cause = differs ? Cause::version_changed : Cause::moved;
      rank = {differs ? 3 : 4, 0};
    } else if (readable == best.readable) {
      // Otherwise it is another variant of the same constructor, which would explain nothing.
      if (uses_cxx11_abi(symbol) == uses_cxx11_abi(other.symbol->name)) continue;
      cause = Cause::string_abi;
      rank = {2, 0};
    }
    if (rank <= best_rank) continue;
    best_rank = rank;
    best = {cause, symbol, best.readable, label, readable, other.symbol->name};
  }
  return best;
}

}  // namespace wheelyard::check
