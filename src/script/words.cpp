#include "script/words.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "script/variables.hpp"

namespace wheelyard::script {
namespace {

constexpr std::string_view white_space = " \t\r\n";

class CommandSplitter {
 public:
  CommandSplitter(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

  std::vector<Words> split() {
    const std::string_view separators = dialect_ == Dialect::posix ? "&|;()\n" : dialect_ == Dialect::cmd ? "&|\n" : "";
    std::vector<Words> commands(1);
    while (!rest_.empty()) {
      if (contains(separators, rest_[0])) {
        commands.emplace_back();
        take(1);
      } else if (contains(white_space, rest_[0]) || (dialect_ == Dialect::posix && rest_.starts_with("\\\n"))) {
        take(1 + (rest_[0] == '\\'));
      } else if (dialect_ == Dialect::posix && rest_[0] == '#') {
        take(rest_.find('\n'));
      } else {
        Word& word = commands.back().emplace_back();
        while (!rest_.empty() && !contains(white_space, rest_[0]) && !contains(separators, rest_[0])) take_part(word);
      }
    }
    std::erase_if(commands, [](const Words& words) { return words.empty(); });
    return commands;
  }

 private:
  std::string take(size_t count) {
    std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[noreturn]] static void never_closed(std::string_view what) { throw Error(std::string(what) + " is never closed"); }

  void take_part(Word& word) {
    if (rest_[0] == '\'' && dialect_ != Dialect::cmd) {
      const size_t close = rest_.find('\'', 1);
      if (close == rest_.npos) never_closed("a single quote");
      word.append({.text = take(close + 1).substr(1, close - 1)});
    } else if (rest_[0] == '"') {
      for (take(1); !rest_.starts_with('"'); take_character(word, true)) {
        if (rest_.empty()) never_closed("a double quote");
      }
      take(1);
    } else {
      take_character(word, false);
    }
  }

  void take_character(Word& word, bool in_quotes) {
    const bool expands = dialect_ == Dialect::posix;
    const std::string_view escapable = expands ? "\"\\$`\n" : "\"\\";
    if (rest_[0] == '\\' && dialect_ != Dialect::cmd && rest_.size() > 1 &&
        (!in_quotes || contains(escapable, rest_[1]))) {
      const std::string escaped = take(2).substr(1);
      if (escaped != "\n" || !expands) word.append({.text = escaped});
    } else if (expands && rest_[0] == '`') {
      const size_t close = rest_.find('`', 1);
      if (close == rest_.npos) never_closed("a backquote");
      word.append({WordPart::Kind::computed, take(close + 1)});
    } else if (expands && rest_[0] == '$') {
      word.append(take_expansion());
    } else {
      word.append({.text = take(1)});
    }
  }

  WordPart take_expansion() {
    if (const size_t length = variable_name_length(rest_.substr(1)); length > 0) {
      return {WordPart::Kind::variable, take(length + 1).substr(1)};
    }
    if (rest_.size() > 1 && contains(std::string_view("0123456789@*#?!$-"), rest_[1])) {
      return {WordPart::Kind::computed, take(2)};
    }
    if (!rest_.starts_with("${") && !rest_.starts_with("$(")) return {.text = take(1)};
    const char open = rest_[1];
    size_t end = 2;
    for (int depth = 1; depth > 0; ++end) {
      if (end == rest_.size()) never_closed(rest_.substr(0, 2));
      depth += rest_[end] == open ? 1 : rest_[end] == (open == '(' ? ')' : '}') ? -1 : 0;
    }
    const std::string written = take(end);
    const std::string inside = written.substr(2, end - 3);
    const bool is_name = open == '{' && !inside.empty() && variable_name_length(inside) == inside.size();
    return is_name ? WordPart{WordPart::Kind::variable, inside} : WordPart{WordPart::Kind::computed, written};
  }

  std::string_view rest_;
  Dialect dialect_;
};

}  // namespace

bool WordPart::is_working_folder() const {
  return kind == Kind::variable ? text == "PWD" : kind == Kind::computed && (text == "$(pwd)" || text == "`pwd`");
}

void Word::append(WordPart part) {
  if (part.kind == WordPart::Kind::text && !parts.empty() && parts.back().kind == WordPart::Kind::text) {
    parts.back().text += part.text;
  } else if (!part.text.empty()) {
    parts.push_back(std::move(part));
  }
}

bool Word::is_text() const {
  return std::ranges::all_of(parts, [](const WordPart& part) { return part.kind == WordPart::Kind::text; });
}

std::string Word::to_string() const {
  std::string text;
  for (const WordPart& part : parts) text += (part.kind == WordPart::Kind::variable ? "$" : "") + part.text;
  return text;
}

std::optional<std::pair<std::string, Word>> Word::as_assignment() const {
  if (parts.empty() || parts[0].kind != WordPart::Kind::text) return std::nullopt;
  const std::string& first = parts[0].text;
  const size_t equals = first.find('=');
  if (equals == 0 || equals == first.npos || first[0] == '-') return std::nullopt;
  Word value;
  value.append({.text = first.substr(equals + 1)});
  for (size_t i = 1; i < parts.size(); ++i) value.append(parts[i]);
  return std::pair(first.substr(0, equals), value);
}

Word substitute_variables(const Word& word, const std::map<std::string, Word>& variables, size_t& total) {
  constexpr size_t longest = size_t{128} * 1024;  // Linux's limit for one variable
  Word result;
  const auto add = [&](const WordPart& part) {
    // A part that is not text takes the room of a WordPart, however short it is.
    total += part.text.size() + (part.kind == WordPart::Kind::text ? 0 : sizeof part);
    if (total > longest) throw limit_error("a value is too long: the option expands to more than 128 KiB");
    result.append(part);
  };
  for (const WordPart& part : word.parts) {
    const auto known = part.kind == WordPart::Kind::variable ? variables.find(part.text) : variables.end();
    if (known == variables.end()) {
      add(part);
    } else {
      std::ranges::for_each(known->second.parts, add);
    }
  }
  return result;
}

std::vector<Words> split_commands(std::string_view script, Dialect dialect) {
  return CommandSplitter(script, dialect).split();
}

Strings split_quoted(std::string_view text) {
  Strings words;
  for (const Words& command : split_commands(text, Dialect::quotes_only)) {
    for (const Word& word : command) words.push_back(word.to_string());
  }
  return words;
}

Strings split_words(std::string_view text) {
  Strings words;
  for (size_t end = 0, start = 0; (start = text.find_first_not_of(white_space, end)) != text.npos;) {
    end = text.find_first_of(white_space, start);
    words.emplace_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace wheelyard::script
