#include "init/shell_words.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"

namespace wheelyard::init {
namespace {

constexpr std::string_view white_space = " \t\r\n";

size_t name_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0]))) return 0;
  return std::ranges::find_if_not(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; }) - text.begin();
}

class Splitter {
 public:
  Splitter(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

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
      word.append({Piece::Kind::computed, take(close + 1)});
    } else if (expands && rest_[0] == '$') {
      word.append(take_expansion());
    } else {
      word.append({.text = take(1)});
    }
  }

  Piece take_expansion() {
    if (const size_t length = name_length(rest_.substr(1)); length > 0) {
      return {Piece::Kind::variable, take(length + 1).substr(1)};
    }
    if (rest_.size() > 1 && contains(std::string_view("0123456789@*#?!$-"), rest_[1])) {
      return {Piece::Kind::computed, take(2)};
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
    const bool is_name = open == '{' && !inside.empty() && name_length(inside) == inside.size();
    return is_name ? Piece{Piece::Kind::variable, inside} : Piece{Piece::Kind::computed, written};
  }

  std::string_view rest_;
  Dialect dialect_;
};

}  // namespace

bool Piece::is_working_folder() const {
  return kind == Kind::variable ? text == "PWD" : kind == Kind::computed && (text == "$(pwd)" || text == "`pwd`");
}

void Word::append(Piece piece) {
  if (piece.kind == Piece::Kind::text && !pieces.empty() && pieces.back().kind == Piece::Kind::text) {
    pieces.back().text += piece.text;
  } else if (!piece.text.empty()) {
    pieces.push_back(std::move(piece));
  }
}

bool Word::is_text() const {
  return std::ranges::all_of(pieces, [](const Piece& piece) { return piece.kind == Piece::Kind::text; });
}

std::string Word::to_string() const {
  std::string text;
  for (const Piece& piece : pieces) text += (piece.kind == Piece::Kind::variable ? "$" : "") + piece.text;
  return text;
}

std::vector<Words> split_commands(std::string_view script, Dialect dialect) {
  return Splitter(script, dialect).split();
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

}  // namespace wheelyard::init
