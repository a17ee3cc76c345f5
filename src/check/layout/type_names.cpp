#include "check/layout/type_names.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "check/cxx_names.hpp"

namespace wheelyard::check {
namespace {

size_t end_of_identifier(std::string_view text, size_t at) {
  while (at < text.size() && is_identifier_character(text[at])) ++at;
  return at;
}

// Gathers the words of a type such as "long unsigned int", which may come in any order.
class ArithmeticWords {
 public:
  bool add(std::string_view word) {
    constexpr std::array<std::string_view, 8> order{"signed", "unsigned", "short",    "long",
                                                    "char",   "double",   "__int128", "int"};
    const auto* found = std::ranges::find(order, word);
    if (found != order.end()) words_.emplace_back(found - order.begin(), *found);
    return found != order.end();
  }

  std::string take() {
    std::ranges::sort(words_);
    Strings words = mapped(words_, [](const auto& word) { return std::string(word.second); });
    words_.clear();
    if (contains(words, "short") || contains(words, "long")) std::erase(words, "int");
    return join(words, " ");
  }

 private:
  std::vector<std::pair<std::ptrdiff_t, std::string_view>> words_;
};

// Whether the function is a constructor, a destructor or a const method, whose scope can only be a class.
bool is_surely_method(const std::string& symbol, std::string_view scope, std::string_view function) {
  const std::string plain = without_template_arguments(scope);
  return symbol.starts_with("_ZNK") || function.starts_with('~') ||
         ("::" + plain).ends_with("::" + std::string(function.substr(0, end_of_identifier(function, 0))));
}

}  // namespace

std::string canonical_type_name(std::string_view name) {
  const bool is_simple = std::ranges::none_of(name, [](char c) { return c == '<' || c == ' ' || c == '['; });
  if (is_simple && !name.starts_with("std::")) return std::string(name);
  std::string text = replace_all(name, "std::__1::", "std::");
  // In a template of the provider's, such an argument may be all that tells two instances apart.
  for (const std::string functor : {"std::equal_to<", "std::hash<", "std::less<"}) {
    if (!text.starts_with("std::")) text = replace_all(text, ", " + functor, "," + functor);
  }
  text = without_default_arguments(std::move(text));
  std::string canonical;
  const auto add_word = [&](std::string_view word) {
    if (!word.empty() && !canonical.empty() && is_identifier_character(canonical.back())) canonical += ' ';
    canonical += word;
  };
  ArithmeticWords arithmetic;
  for (size_t at = 0; at < text.size();) {
    const size_t end = end_of_identifier(text, at);
    if (end == at) {
      const char c = text[at++];
      if (c == ' ') continue;
      add_word(arithmetic.take());
      canonical += c;
      if (c == ',') canonical += ' ';
      continue;
    }
    std::string_view word = std::string_view(text).substr(at, end - at);
    at = end;
    if (word == "const" || word == "volatile" || arithmetic.add(word)) continue;
    if (is_digit(word.front())) word = word.substr(0, word.find_last_not_of("uUlL") + 1);
    add_word(arithmetic.take());
    add_word(word);
  }
  add_word(arithmetic.take());
  return canonical;
}

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  for (size_t at = 0; at < name.size();) {
    if (name[at] == '<') {
      at = end_of_arguments(name, at);
    } else {
      plain += name[at++];
    }
  }
  return plain;
}

std::string outermost_scope(std::string_view name) {
  const size_t end = end_of_identifier(name, 0);
  return name.substr(end).starts_with("::") ? std::string(name.substr(0, end)) : "";
}

std::vector<NameInSymbol> names_in_symbol(const std::string& symbol) {
  // Each level of nesting repeats the names inside it, so their total length grows with the square of the symbol's.
  constexpr size_t longest_name = 2000;
  std::vector<NameInSymbol> names;
  if (!symbol.starts_with("_Z")) return names;
  const std::string readable = canonical_type_name(readable_name(symbol));
  const std::string_view text = readable;
  const bool is_of_type = symbol.starts_with("_ZTV") || symbol.starts_with("_ZTI");
  int64_t depth = 0;
  for (size_t start = 0; start < text.size(); ++start) {
    depth += text[start] == '<' || text[start] == '(' ? 1 : text[start] == '>' || text[start] == ')' ? -1 : 0;
    const bool continues = start > 0 && (is_identifier_character(text[start - 1]) || text[start - 1] == ':');
    if (continues || !is_identifier_character(text[start]) || is_digit(text[start])) continue;
    const std::string_view rest = text.substr(start, longest_name);
    for (size_t end = 0; end < rest.size() && is_identifier_character(rest[end]); end += 2) {
      const size_t word = end;
      end = end_of_identifier(rest, end);
      if (rest.substr(word, end - word) == "operator") break;
      if (rest.substr(end).starts_with('<')) end = end_of_arguments(rest, end);
      const std::string_view name = rest.substr(0, end);
      const std::string_view after = rest.substr(end);
      const bool is_scope = after.starts_with("::");
      if (after.starts_with('(') && depth == 0) break;  // the function itself
      const size_t next = is_scope ? end_of_identifier(after, after.starts_with("::~") ? 3 : 2) : 0;
      const bool holds_function = is_scope && depth == 0 && after.substr(next).starts_with('(');
      const bool is_type = is_scope ? holds_function && is_surely_method(symbol, name, after.substr(2))
                                    : !after.starts_with('(') && (depth > 0 || is_of_type);
      names.push_back({std::string(name), is_type});
      if (!is_scope) break;
    }
  }
  return names;
}

}  // namespace wheelyard::check
