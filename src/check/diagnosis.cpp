#include "check/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "check/cxx_names.hpp"

namespace wheelyard::check {
namespace {

bool is_word_character(char c) {
  return is_letter_or_digit(c) || c == '_' || c == ':';
}

// How many characters two names share at the start, and how many at the end.
std::pair<size_t, size_t> common_ends(std::string_view a, std::string_view b) {
  const size_t prefix = std::ranges::mismatch(a, b).in1 - a.begin();
  size_t suffix = 0;
  while (prefix + suffix < std::min(a.size(), b.size()) && a[a.size() - 1 - suffix] == b[b.size() - 1 - suffix])
    ++suffix;
  return {prefix, suffix};
}

// A line of carets under the part of `text` that differs from `other`.
std::string mark_difference(std::string_view text, std::string_view other) {
  const auto [prefix, suffix] = common_ends(text, other);
  size_t first = prefix;
  size_t end = text.size() - suffix;
  if (first < end) {
    while (first > 0 && is_word_character(text[first]) && is_word_character(text[first - 1])) --first;
    while (end < text.size() && is_word_character(text[end - 1]) && is_word_character(text[end])) ++end;
  }
  return std::string(first, ' ') + std::string(std::max<size_t>(end - first, 1), '^');
}

std::string scope_key(const std::string& symbol, const Strings& scopes) {
  return symbol.starts_with("_Z") ? "::" + join(scopes, "::") : symbol;
}

}  // namespace

std::string_view Diagnosis::cause_name() const {
  constexpr std::array names = {"unknown", "removed", "signature-changed", "moved", "string-abi", "version-changed"};
  return names[static_cast<size_t>(cause)];
}

Strings Diagnosis::explain(std::string_view wanted_label, std::string_view found_label) const {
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
  const auto line = [](std::string_view label, const std::string& text) {
    return fmt::format("  {:<7}{}", label, text);
  };
  return {"its signature changed in " + provider, line(wanted_label, readable),
          line("", mark_difference(readable, nearest)), line(found_label, nearest),
          line("", mark_difference(nearest, readable))};
}

void ExportIndex::add(std::string label, const binary::Binary& library) {
  libraries_.emplace_back(std::move(label), &library);
}

void ExportIndex::index_names_like(const std::string& symbol) const {
  const bool is_cxx = symbol.starts_with("_Z");
  for (size_t& number = is_cxx ? with_cxx_names_ : with_c_names_; number < libraries_.size(); ++number) {
    for (const binary::Symbol& other : libraries_[number].second->exports) {
      if (other.name.starts_with("_Z") != is_cxx) continue;
      const Strings scopes = leading_scopes(other.name);
      by_scopes_[scope_key(other.name, scopes)].push_back({number, &other});
      // Inline functions and templates leave weak copies in every library that uses them, so those are not counted.
      std::string scope;
      for (size_t depth = 0; !other.weak && depth + 1 < scopes.size(); ++depth)
        ++strong_counts_[scope += "::" + scopes[depth]][number];
    }
  }
}

// The library with the most definitions in the symbol's innermost namespace or class that any library has.
std::optional<size_t> ExportIndex::main_library_of_namespace(const std::string& symbol) const {
  const Strings scopes = leading_scopes(symbol);
  for (size_t depth = scopes.size(); depth > 0; --depth) {
    const auto counts = strong_counts_.find("::" + join(std::span(scopes).first(depth), "::"));
    if (counts == strong_counts_.end()) continue;
    return std::ranges::max_element(counts->second, {}, [](const auto& count) { return count.second; })->first;
  }
  return std::nullopt;
}

Diagnosis ExportIndex::diagnose(const std::string& symbol, const std::string& version) const {
  using Cause = Diagnosis::Cause;
  index_names_like(symbol);
  Diagnosis best{Cause::unknown, symbol, readable_name(symbol)};
  if (const auto library = main_library_of_namespace(symbol)) {
    best.cause = Cause::removed;
    std::tie(best.provider, best.provider_binary) = libraries_[*library];
  }
  const auto same_scope = by_scopes_.find(scope_key(symbol, leading_scopes(symbol)));
  if (same_scope == by_scopes_.end()) return best;

  const std::string name = qualified_name(best.readable);
  std::pair<int, int64_t> best_rank;  // the kind of match, then how alike
  for (Export& other : same_scope->second) {
    if (other.qualified.empty()) other.qualified = qualified_name(readable_name(other.symbol->name));
    if (other.qualified != name) continue;
    const auto& [label, library] = libraries_[other.library];
    std::string readable = readable_name(other.symbol->name);
    Cause cause = Cause::signature_changed;
    const auto [prefix, suffix] = common_ends(readable, best.readable);
    std::pair<int, int64_t> rank(1, 3 * static_cast<int64_t>(prefix + suffix) - std::ssize(readable));
    if (other.symbol->name == symbol) {
      const binary::SymbolVersion* has = library->version_of(*other.symbol);
      const bool differs = !version.empty() && has != nullptr && has->name != version;
      if (differs) readable += "@" + has->name;
      cause = differs ? Cause::version_changed : Cause::moved;
      rank = {differs ? 3 : 4, 0};
    } else if (readable == best.readable) {
      // With the same ABI it is another variant of the same constructor, which explains nothing.
      if (uses_cxx11_abi(symbol) == uses_cxx11_abi(other.symbol->name)) continue;
      cause = Cause::string_abi;
      rank = {2, 0};
    }
    if (rank <= best_rank) continue;
    best_rank = rank;
    best = {cause, symbol, best.readable, label, readable, other.symbol->name, library};
  }
  return best;
}

}  // namespace wheelyard::check
