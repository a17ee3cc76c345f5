#include "ci/github/expression.hpp"

#include <cctype>

#include "base/error.hpp"

namespace wheelyard::ci::github {
namespace {

// The position after the "}}" of the expression that starts at `start`.
size_t expression_end(const std::string& text, size_t start) {
  bool quoted = false;
  for (size_t at = start; at < text.size(); ++at) {
    if (text[at] == '\'') quoted = !quoted;
    if (!quoted && text.compare(at, 2, "}}") == 0) return at + 2;
  }
  throw UsageError("'" + text + "' has an expression that does not end", "close it with }}");
}

bool is_reference_character(unsigned char c) {
  return std::isalnum(c) || c == '_' || c == '-' || c == '.';
}

}  // namespace

std::string expression(const std::string& text) {
  return "${{ " + text + " }}";
}

std::string expression_string(const std::string& text) {
  return "'" + replace_all(text, "'", "''") + "'";
}

Strings expressions_in(const std::string& text) {
  Strings found;
  for (size_t start = text.find("${{"); start != text.npos; start = text.find("${{", start + found.back().size())) {
    found.push_back(text.substr(start, expression_end(text, start) - start));
  }
  return found;
}

std::string replace_references(const std::string& text, const std::string& context,
                               const std::function<std::string(const std::string&)>& replace) {
  std::string result;
  size_t end = 0;  // of the expression that `at` is in
  bool quoted = false;
  for (size_t at = 0; at < text.size();) {
    if (at >= end && text.compare(at, 3, "${{") == 0) end = expression_end(text, at);
    if (at < end && text[at] == '\'') quoted = !quoted;
    size_t length = 0;
    while (at < end && !quoted && is_reference_character(text[at + length])) ++length;
    const std::string word = text.substr(at, std::max<size_t>(length, 1));
    result += word.starts_with(context + ".") ? replace(word.substr(context.size() + 1)) : word;
    at += word.size();
  }
  return result;
}

}  // namespace wheelyard::ci::github
