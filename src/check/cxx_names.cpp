#include "check/cxx_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "check/demangled_size.hpp"

namespace wheelyard::check {

size_t end_of_arguments(std::string_view text, size_t open) {
  size_t depth = 0;
  for (size_t i = open; i < text.size(); ++i) {
    if (text[i] == '<') ++depth;
    if (text[i] == '>' && --depth == 0) return i + 1;
  }
  return text.size();
}

std::string without_default_arguments(std::string name) {
  for (const char* abi_tag : {"__cxx11::", "[abi:cxx11]"}) name = replace_all(name, abi_tag, "");
  static constexpr std::array<std::string_view, 7> defaults = {", std::allocator<",
                                                               ", std::char_traits<",
                                                               ", std::default_delete<",
                                                               ", std::less<",
                                                               ", std::hash<",
                                                               ", std::equal_to<",
                                                               ", c10::detail::intrusive_target_default_null_type<"};
  std::string kept;
  int64_t depth = 0;
  for (size_t at = 0; at < name.size();) {
    const auto is_next = [&](std::string_view argument) {
      return std::string_view(name).substr(at).starts_with(argument);
    };
    // As a parameter, such a type is part of the signature.
    if (const auto* argument = name[at] == ',' && depth > 0 ? find_first(defaults, is_next) : nullptr) {
      at = end_of_arguments(name, at + argument->size() - 1);
      continue;
    }
    depth += name[at] == '<' ? 1 : name[at] == '>' ? -1 : 0;
    kept += name[at++];
  }
  name = replace_all(kept, " >", ">");
  name = replace_all(name, "std::basic_string<char>", "std::string");
  name = replace_all(name, "std::basic_ostream<char>", "std::ostream");
  return replace_all(name, "std::basic_string_view<char>", "std::string_view");
}

std::string readable_name(const std::string& symbol) {
  // A part of a name can repeat earlier parts, so a few hundred bytes can stand for terabytes.
  // The longest of PyTorch's names has 18,000 characters, and the highest estimate for one is 335,000.
  constexpr uint64_t max_estimate = 2'000'000;
  constexpr size_t longest = 65'536;
  const auto size = demangled_size(symbol);
  if (!size || *size > max_estimate) return symbol;
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return demangled && std::strlen(demangled.get()) <= longest ? without_default_arguments(demangled.get()) : symbol;
}

std::string qualified_name(std::string_view readable) {
  std::string name;
  for (size_t i = 0; i < readable.size();) {
    if (name.ends_with("operator")) return name + std::string(readable.substr(i, readable.find('(', i + 1) - i));
    if (readable[i] == '(') return name.substr(name.rfind(' ') + 1);
    if (readable[i] == '<') {
      i = end_of_arguments(readable, i);
    } else {
      name += readable[i++];
    }
  }
  return name;
}

Strings leading_scopes(std::string_view symbol, size_t most) {
  Strings scopes;
  if (!symbol.starts_with("_Z")) return scopes;
  symbol.remove_prefix(2);
  // Skip the prefix of a special name. A thunk has offsets in it. A virtual table, type information, a guard or a
  // thread-local wrapper has just two letters.
  if (symbol.starts_with("Th") || symbol.starts_with("Tv")) {
    symbol.remove_prefix(std::min(symbol.find('N'), symbol.size()));
  } else if (symbol.size() > 2 && (symbol[0] == 'T' || symbol[0] == 'G')) {
    symbol.remove_prefix(2);
  }
  const bool nested = symbol.starts_with('N');
  if (nested) symbol.remove_prefix(std::min(symbol.find_first_not_of("rVKRO", 1), symbol.size()));
  if (symbol.starts_with('S')) return {"std"};
  while ((nested || scopes.empty()) && scopes.size() < most) {
    const size_t digits = std::min(symbol.find_first_not_of("0123456789"), symbol.size());
    const auto length = parse_unsigned(symbol.substr(0, digits));
    if (!length || *length > symbol.size() - digits) break;
    scopes.emplace_back(symbol.substr(digits, *length));
    symbol.remove_prefix(digits + *length);
  }
  return scopes;
}

std::string owning_namespace(std::string_view symbol) {
  const Strings scopes = leading_scopes(symbol, 1);
  const bool global_function = symbol.size() > 2 && is_digit(symbol[2]);
  if (scopes.empty() || global_function || scopes[0] == "std" || scopes[0].starts_with("__")) return "";
  return scopes[0];
}

bool uses_cxx11_abi(std::string_view symbol) {
  return symbol.find("7__cxx11") != std::string_view::npos || symbol.find("B5cxx11") != std::string_view::npos;
}

}  // namespace wheelyard::check
