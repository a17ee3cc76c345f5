#include "init/statements.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace wheelyard::init {

Strings split_statements(std::string_view script, script::Dialect dialect) {
  const bool is_posix = dialect == script::Dialect::posix;
  Strings statements(1);
  char quote = 0;
  int depth = 0;
  for (size_t at = 0; at < script.size(); ++at) {
    const char c = script[at];
    std::string& current = statements.back();
    const bool is_and = script.substr(at).starts_with("&&");
    const bool is_continued = c == '\n' && trim(current).ends_with('|');
    if (is_posix && c == '\\' && quote != '\'') {
      current += script.substr(at++, 2);
    } else if (quote != 0 || c == '"' || (is_posix && (c == '\'' || c == '`'))) {
      quote = quote == 0 ? c : quote == c ? '\0' : quote;
      current += c;
    } else if (is_posix && c == '#' && (current.empty() || trim(current.substr(current.size() - 1)).empty())) {
      at = std::min(script.find('\n', at), script.size()) - 1;
    } else if (depth == 0 && !is_continued && (is_and || c == '\n' || (is_posix && c == ';'))) {
      at += is_and ? 1 : 0;
      statements.emplace_back();
    } else {
      depth += c == '(' ? 1 : c == ')' && depth > 0 ? -1 : 0;
      current += c;
    }
  }
  for (std::string& statement : statements) {
    statement = std::string(trim(statement));
    // Line continuations beside a separator.
    while (is_posix && statement.starts_with("\\\n")) statement = std::string(trim(statement.substr(1)));
    if (is_posix && statement.ends_with(" \\"))
      statement = std::string(trim(statement.substr(0, statement.size() - 1)));
  }
  std::erase(statements, "");
  return statements;
}

bool has_control_flow(std::string_view script, script::Dialect dialect) {
  static const Strings keywords = {"if", "for", "while", "until", "case", "function", "{", "[", "[[", "test", "goto"};
  return std::ranges::any_of(split_statements(script, dialect), [](const std::string& statement) {
    return contains(keywords, to_lower(statement.substr(0, statement.find_first_of(" \t(")))) ||
           mentions_any(statement, {"||", "<<", "()"});
  });
}

script::Words words_of(std::string_view text, script::Dialect dialect) try {
  const std::vector<script::Words> commands = script::split_commands(text, dialect);
  return commands.size() == 1 ? commands.front() : script::Words();
} catch (const Error&) {
  return {};
}

}  // namespace wheelyard::init
