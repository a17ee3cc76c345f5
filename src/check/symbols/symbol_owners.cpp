#include "check/symbols/symbol_owners.hpp"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "audit/policy.hpp"
#include "base/text/posix_path.hpp"
#include "check/cxx_names.hpp"

namespace wheelyard::check {
namespace {

// Shorter words are in too many names to mean anything.
constexpr size_t shortest_telling_word = 3;

bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

// In lower case: "THPVariable_Wrap" has thp, variable and wrap.
Strings words_of(std::string_view name, size_t most = SIZE_MAX) {
  Strings words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!is_letter_or_digit(name[i])) continue;
    const bool is_before_small = i + 1 < name.size() && name[i + 1] >= 'a' && name[i + 1] <= 'z';
    const bool starts = i == 0 || !is_letter_or_digit(name[i - 1]) ||
                        (is_capital(name[i]) && (is_before_small || !is_capital(name[i - 1])));
    if (starts && words.size() == most) break;
    if (starts) words.emplace_back();
    words.back() += is_capital(name[i]) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return words;
}

// "torch/lib/libtorch_cpu.so" gives "torch_cpu".
std::string library_stem(const std::string& path) {
  const std::string name = posix::name_of(path);
  const size_t start = name.starts_with("lib") ? 3 : 0;
  return name.substr(start, name.find('.') - start);
}

// What a library's symbols have in common: the outermost namespace, as in "c10::", or else the first word, as in
// "torch". Empty for the compiler's and the standard library's.
std::string family_of(const std::string& symbol) {
  if (const std::string space = owning_namespace(symbol); !space.empty()) return space + "::";
  const Strings scopes = symbol.starts_with("_Z") ? leading_scopes(symbol, 1) : Strings{symbol};
  if (scopes.empty() || scopes[0] == "std" || scopes[0].starts_with("__")) return "";
  return join(words_of(scopes[0], 1), "");
}

// As in "torch::autograd". Empty outside a namespace.
std::string inner_family_of(const std::string& symbol) {
  const Strings scopes = leading_scopes(symbol, 2);
  return scopes.size() == 2 ? scopes[0] + "::" + scopes[1] : "";
}

bool is_absent(const Need& need) {
  return need.library == nullptr && need.state != Need::State::python && !audit::is_dynamic_loader(need.name);
}

// A linker gives an import the version that its library has for it. So a library from which the binary needs versions
// is not where it found a symbol without one.
bool links_absent_library_without_versions(const Import& import) {
  return std::ranges::any_of(import.slice.needed, [&](const std::string& name) {
    const Need* need = import.graph.find(import.requester, name);
    return need != nullptr && is_absent(*need) &&
           find_by(import.slice.versions, &binary::SymbolVersion::library, name) == nullptr;
  });
}

}  // namespace

struct SymbolOwners::Name {
  explicit Name(const std::string& symbol)
      : family(family_of(symbol)),
        inner_family(inner_family_of(symbol)),
        words(words_of(symbol.starts_with("_Z") ? join(leading_scopes(symbol), "_") : symbol)) {}

  bool is_in_namespace() const { return family.ends_with("::"); }
  // As "libtorch_npu.so" is for torch::npu::init, and "libamdhip64.so" for hipMalloc.
  bool is_echoed_by(const std::string& library) const {
    const std::string stem = to_lower(library_stem(library));
    const std::string word = to_lower(family.substr(0, family.find(':')));
    return word == stem || (std::min(word.size(), stem.size()) >= shortest_telling_word &&
                            (stem.find(word) != std::string::npos || word.starts_with(stem)));
  }

  std::string family;
  std::string inner_family;
  Strings words;
};

bool SymbolOwners::is_owed_by_present_library(const Import& import) {
  const Name name(import.symbol.name);
  if (name.family.empty() || name.words.empty()) return false;
  const Strings absent = filtered(import.graph.needs(), is_absent, &Need::name);
  const auto is_echoed = [&](const std::string& library) { return name.is_echoed_by(library); };
  if (is_of_unlinked_provider(name, import)) return std::ranges::none_of(absent, is_echoed);

  return std::ranges::any_of(import.graph.libraries(), [&](const Library* owner) {
    if (owner == &import.requester || !owns(*owner, name, import)) return false;
    return std::ranges::none_of(absent, [&](const std::string& library) {
      // libtorch_cuda.so adds at::cuda:: to the namespace of libtorch_cpu.so.
      const Strings words = words_of(library_stem(library));
      const bool is_sibling = !words.empty() && Strings{words[0]} == words_of(library_stem(owner->name), 1);
      if ((is_sibling || is_echoed(library)) && !words.empty() && contains(name.words, words.back())) return true;
      return is_echoed(library) && (name.inner_family.empty() || !exports_family(*owner, name.inner_family));
    });
  });
}

bool SymbolOwners::owns(const Library& library, const Name& name, const Import& import) {
  // If the library takes such symbols from an absent one itself, it has only a part of them.
  const auto binds_family = [&](auto&& counts) {
    return std::ranges::none_of(import.graph.libraries(), [&](const Library* other) {
      return counts(*other) && leaves_family_unbound(import.graph, *other, name.family);
    });
  };
  const auto is_of_same_provider = [&](const Library& other) {
    return library.in_provider() && !library.package->is_plain_folder() ? other.package == library.package
                                                                        : &other == &library;
  };
  if (name.is_in_namespace()) return exports_family(library, name.family) && binds_family(is_of_same_provider);
  if (!library.in_provider()) return false;

  const auto is_named_by = [&](size_t index) {
    if (index >= name.words.size() || name.words[index].size() < shortest_telling_word) return false;
    return name.words[index] == library.package->project ||
           Strings{name.words[index]} == words_of(library_stem(library.name), 1);
  };
  // A release may not have a single function of the family yet.
  if (is_named_by(0) && name.words.size() > 1) return binds_family(is_of_same_provider);
  if (!exports_family(library, name.family)) return false;
  if (is_named_by(1)) return binds_family(is_of_same_provider);
  return !links_absent_library_without_versions(import) &&
         binds_family([](const Library& other) { return other.in_provider(); });
}

// A module may count on a provider's libraries without linking to any, if that loads them globally.
bool SymbolOwners::is_of_unlinked_provider(const Name& name, const Import& import) const {
  const std::string word = name.family.substr(0, name.family.find(':'));
  return std::ranges::any_of(wheel_.installation.providers(), [&](const Package* provider) {
    return provider->project == word && !provider->files.empty() && wheel_.installation.is_required(*provider) &&
           !contains(mapped(import.graph.libraries(), &Library::package), provider);
  });
}

// Weak definitions do not count, because every library that uses an inline function may have one.
bool SymbolOwners::exports_family(const Library& library, const std::string& family) {
  const auto [entry, is_new] = families_.try_emplace(&library);
  if (is_new) {
    for (const binary::Symbol& symbol : library.binary->exports) {
      if (symbol.weak || symbol.kind != binary::Symbol::Kind::function) continue;
      entry->second.insert(family_of(symbol.name));
      entry->second.insert(inner_family_of(symbol.name));
    }
  }
  return entry->second.contains(family);
}

bool SymbolOwners::leaves_family_unbound(const Graph& graph, const Library& library, const std::string& family) {
  const auto [entry, is_new] = unbound_.try_emplace({&graph, &library, family});
  if (!is_new) return entry->second;
  entry->second = std::ranges::any_of(library.binary->imports, [&](const binary::Symbol& symbol) {
    return !symbol.weak && family_of(symbol.name) == family &&
           std::ranges::none_of(graph.libraries(), [&](const Library* other) {
             return wheel_.tables.exports_of(*other->binary).contains(symbol.name);
           });
  });
  return entry->second;
}

}  // namespace wheelyard::check
