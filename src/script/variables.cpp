#include "script/variables.hpp"

#include <algorithm>

#include "base/limit.hpp"

namespace wheelyard::script {
namespace {

struct VariableReference {
  std::string name;  // empty if the dollar sign starts no reference
  size_t length = 0;
};

// `text` starts with a dollar sign.
VariableReference reference_at(std::string_view text) {
  const size_t start = text.starts_with("${") ? 2 : 1;
  const std::string name(text.substr(start, variable_name_length(text.substr(start))));
  const bool is_closed = start == 1 || text.substr(start + name.size()).starts_with('}');
  if (name.empty() || !is_closed) return {"", text.starts_with("$$") ? 2U : 1U};
  return {name, name.size() + 2 * start - 1};
}

}  // namespace

size_t variable_name_length(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return 0;
  return std::ranges::find_if_not(text, [](char c) { return is_letter_or_digit(c) || c == '_'; }) - text.begin();
}

Strings variables_in(std::string_view text) {
  Strings names;
  for (size_t at = text.find('$'); at != std::string_view::npos;) {
    const VariableReference reference = reference_at(text.substr(at));
    if (!reference.name.empty()) names.push_back(reference.name);
    at = text.find('$', at + reference.length);
  }
  return names;
}

bool refers_to_variable(std::string_view text) {
  return !variables_in(text).empty();
}

std::string expand_variables(std::string_view text, const Variables& variables) {
  constexpr size_t longest = 1'000'000;
  std::string expanded;
  for (size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    expanded += text.substr(0, at);
    const VariableReference reference = reference_at(text.substr(at));
    text.remove_prefix(at + reference.length);
    const std::string value = reference.name.empty() ? "$" : value_of(variables, reference.name);
    if (value.empty() && text.starts_with(list_separator) && (expanded.empty() || expanded.ends_with(list_separator))) {
      text.remove_prefix(1);
    } else if (value.empty() && text.empty() && expanded.ends_with(list_separator)) {
      expanded.pop_back();
    }
    expanded += value;
    if (expanded.size() > longest) throw limit_error("a value of `env` expands to more than " + human_size(longest));
  }
  return expanded.append(text);
}

std::string escape_dollars(std::string_view text) {
  return replace_all(text, "$", "$$");
}

}  // namespace wheelyard::script
