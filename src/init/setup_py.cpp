// Reads simple arguments of setup() from a setup.py, without running it.

#include <algorithm>

#include "init/project.hpp"

namespace wheelyard::init {
namespace {

bool is_word_character(char c) {
  return is_letter_or_digit(c) || c == '_';
}

size_t string_length(std::string_view text) {
  const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  size_t end = quote.size();
  while (end < text.size() && !text.substr(end).starts_with(quote)) end += text[end] == '\\' ? 2 : 1;
  return end + quote.size();
}

std::string plain_string(const std::string& token) {
  const bool is_plain = token.size() > 2 && (token[0] == '"' || token[0] == '\'') && token[1] != token[0];
  return is_plain && !contains(token, '\\') ? token.substr(1, token.size() - 2) : "";
}

std::string constant(const Strings& tokens, const std::string& name) {
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (tokens[i] == name && (i == 0 || tokens[i - 1] == "\n") && tokens[i + 1] == "=" && tokens[i + 3] == "\n") {
      return plain_string(tokens[i + 2]);
    }
  }
  return {};
}

// The index of the first token of a keyword argument's value; 0 if setup() has no such argument.
size_t argument_at(const Strings& tokens, std::string_view keyword) {
  int depth = 0;  // of brackets, counted from a call of setup
  for (size_t i = 1; i + 3 < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    if (token == "(" || token == "[" || token == "{") depth += depth > 0 || (token == "(" && tokens[i - 1] == "setup");
    if (token == ")" || token == "]" || token == "}") depth -= depth > 0;
    if (depth == 1 && token == keyword && tokens[i + 1] == "=") return i + 2;
  }
  return 0;
}

}  // namespace

Strings python_tokens(std::string_view text) {
  Strings tokens;
  int depth = 0;
  while (!text.empty()) {
    const char c = text[0];
    size_t length = c == '#' ? text.find('\n') : c == '"' || c == '\'' ? string_length(text) : 1;
    while (is_word_character(c) && length < text.size() && is_word_character(text[length])) ++length;
    depth += contains(std::string_view("([{"), c) - contains(std::string_view(")]}"), c);
    if (!contains(std::string_view("# \t\r"), c) && (c != '\n' || depth == 0))
      tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length, text.size()));
  }
  tokens.resize(tokens.size() + 4, "\n");
  return tokens;
}

std::string setup_argument(std::string_view setup_py, std::string_view keyword) {
  const Strings tokens = python_tokens(setup_py);
  const size_t at = argument_at(tokens, keyword);
  if (at == 0 || (tokens[at + 1] != "," && tokens[at + 1] != ")")) return {};
  return is_word_character(tokens[at][0]) ? constant(tokens, tokens[at]) : plain_string(tokens[at]);
}

Strings setup_list_argument(std::string_view setup_py, std::string_view keyword) {
  const Strings tokens = python_tokens(setup_py);
  const size_t at = argument_at(tokens, keyword);
  if (at == 0 || tokens[at] != "[") return {};
  Strings items;
  for (size_t i = at + 1; i + 1 < tokens.size() && tokens[i] != "]"; ++i) {
    const bool stands_alone = (i == at + 1 || tokens[i - 1] == ",") && (tokens[i + 1] == "," || tokens[i + 1] == "]");
    if (std::string item = plain_string(tokens[i]); stands_alone && !item.empty()) items.push_back(std::move(item));
  }
  return items;
}

}  // namespace wheelyard::init
