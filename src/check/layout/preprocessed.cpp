#include "check/layout/preprocessed.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/text/posix_path.hpp"
#include "check/layout/type_names.hpp"

namespace wheelyard::check {
namespace {

// Splits into words, literals and single characters. "::" is one token. The end is an empty token.
class SourceTokens {
 public:
  explicit SourceTokens(std::string_view text) : text_(text) {}

  std::string_view next() {
    skip_space_and_directives();
    const size_t start = at_;
    if (at_ == text_.size()) return text_.substr(at_);
    const char first = text_[at_++];
    if (is_identifier_character(first)) {
      const auto continues = [&](char c) { return is_identifier_character(c) || (is_digit(first) && c == '\''); };
      while (at_ < text_.size() && continues(text_[at_])) ++at_;
      if (text_[at_ - 1] == 'R' && text_.substr(at_).starts_with('"')) skip_raw_string();
    } else if (first == '"' || first == '\'') {
      while (at_ < text_.size() && text_[at_] != first && text_[at_] != '\n') at_ += text_[at_] == '\\' ? 2 : 1;
      at_ = std::min(at_ + 1, text_.size());
    } else if (first == ':' && text_.substr(at_).starts_with(':')) {
      ++at_;
    }
    return text_.substr(start, at_ - start);
  }

  std::string_view peek() const { return SourceTokens(*this).next(); }

  // After an opening bracket: reads past the one that closes it, and returns the text from one to the other.
  std::string_view group() {
    const size_t start = at_ - 1;
    for (size_t depth = 1; depth > 0;) {
      const std::string_view token = next();
      if (token.empty()) break;
      if (token[0] == '(' || token[0] == '[' || token[0] == '{') ++depth;
      if (token[0] == ')' || token[0] == ']' || token[0] == '}') --depth;
    }
    return text_.substr(start, at_ - start);
  }

  std::string_view file() const { return file_; }

 private:
  void skip_space_and_directives() {
    while (at_ < text_.size() && (static_cast<unsigned char>(text_[at_]) <= ' ' || text_[at_] == '#')) {
      if (text_[at_++] != '#') continue;
      const std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
      const size_t quote = line.find('"');
      if (line.size() > 1 && is_digit(line[1]) && quote != std::string_view::npos)
        file_ = line.substr(quote + 1, line.rfind('"') - quote - 1);
      at_ += line.size();
    }
  }

  void skip_raw_string() {
    const size_t open = text_.find('(', at_);
    const std::string closing = ")" + std::string(text_.substr(at_ + 1, open - at_ - 1)) + "\"";
    const size_t end = text_.find(closing, open);
    at_ = end == std::string_view::npos ? text_.size() : end + closing.size();
  }

  std::string_view text_;
  size_t at_ = 0;
  std::string_view file_;
};

bool is_word_token(std::string_view token) {
  return !token.empty() && is_identifier_character(token[0]) && !is_digit(token[0]);
}

void add_mentions(std::string_view text, Strings& mentions) {
  SourceTokens tokens(text);
  std::string name;
  for (std::string_view token = tokens.next();; token = tokens.next()) {
    const bool is_word = is_word_token(token);
    if (!name.empty() && token != "::" && !(is_word && name.ends_with("::")))
      add_unique(mentions, std::exchange(name, {}));
    if (token.empty()) return;
    if (is_word || (token == "::" && !name.empty())) name += token;
  }
}

class Skimmer {
 public:
  explicit Skimmer(std::string_view text) : text_(text), tokens_(text) {}

  SkimmedSource run() && {
    for (std::string_view token = tokens_.next(); !token.empty(); token = tokens_.next()) {
      if (token == "(" || token == "[") {
        const std::string_view group = tokens_.group();
        if (!group.starts_with("[[")) statement_.push_back(group);
      } else if (token == "__attribute__" && tokens_.peek() == "(") {
        tokens_.next();
        tokens_.group();
      } else if (token == "<" && !statement_.empty() && statement_.back() == "template") {
        skip_template_parameters();
      } else if (token == "{") {
        open_brace();
      } else if (token == ";" || token == "}") {
        if (token == ";") note_declaration();
        if (token == "}" && !scopes_.empty()) scopes_.pop_back();
        statement_.clear();
      } else {
        statement_.push_back(token);
      }
    }
    result_.without_bodies += text_.substr(copied_);
    return std::move(result_);
  }

 private:
  struct Scope {
    Strings names;  // of a namespace
    bool is_class = false;
    bool is_c = false;
  };

  bool has_any(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(statement_, [&](std::string_view token) { return contains(words, token); });
  }

  void skip_template_parameters() {
    for (size_t depth = 1; depth > 0;) {
      const std::string_view token = tokens_.next();
      if (token.empty() || token == ";") return statement_.clear();
      if (token == "(" || token == "{") tokens_.group();
      if (token == "<") ++depth;
      if (token == ">") --depth;
    }
  }

  // Whether a brace after the statement looks like the start of a function's body.
  bool ends_like_function() const {
    const auto is_parameters = [](std::string_view token) { return token.starts_with('('); };
    if (std::ranges::none_of(statement_, is_parameters)) return false;
    const std::string_view last = statement_.back();
    return is_parameters(last) || last.starts_with('{') || last == "const" || last == "noexcept" || last == "override";
  }

  std::optional<Scope> scope_opened() const {
    if (has_any({"namespace"})) {
      const auto is_name = [](std::string_view token) {
        return is_word_token(token) && token != "namespace" && token != "inline";
      };
      return Scope{.names = filtered(statement_, is_name, [](std::string_view name) { return std::string(name); })};
    }
    if (statement_.size() == 2 && statement_[0] == "extern") return Scope{.is_c = statement_[1] == "\"C\""};
    if (!has_any({"class", "struct", "union"}) || has_any({"enum", "=", "auto", "constexpr"}) || ends_like_function())
      return std::nullopt;
    return Scope{.is_class = true};
  }

  void open_brace() {
    if (auto scope = scope_opened()) {
      scopes_.push_back(std::move(*scope));
      return statement_.clear();
    }
    const std::string_view group = tokens_.group();
    const bool must_stay = has_any({"constexpr", "consteval", "auto", "(auto)", "concept", "requires", "enum", "class",
                                    "struct", "union"}) ||
                           (has_any({"="}) && !has_any({"operator"}));
    if (!must_stay && ends_like_function()) {
      const size_t start = group.data() - text_.data();
      result_.without_bodies += text_.substr(copied_, start - copied_);
      result_.without_bodies += "{}";
      copied_ = start + group.size();
    }
    // The braces may have initialised a member of a constructor, which then goes on.
    const std::string_view next = tokens_.peek();
    if (next == "," || next == "{") return statement_.push_back(group);
    statement_.clear();
  }

  // Where the name is: before the parameters, or last in the declaration of a variable.
  std::optional<size_t> declared_name() const {
    int64_t depth = 0;
    for (size_t i = 1; i < statement_.size(); ++i) {
      depth += statement_[i] == "<" ? 1 : statement_[i] == ">" ? -1 : 0;
      const bool follows_name = statement_[i].starts_with('(') || statement_[i].starts_with('[');
      if (depth == 0 && follows_name && statement_[i - 1] != "decltype") return i - 1;
    }
    return has_any({"extern"}) ? std::optional(statement_.size() - 1) : std::nullopt;
  }

  void note_declaration() {
    if (tokens_.file().starts_with('/') || std::ranges::any_of(scopes_, &Scope::is_class) ||
        has_any({"template", "using", "typedef", "static", "static_assert", "operator", "="})) {
      return;
    }
    const auto at = declared_name();
    if (!at || *at == 0 || !is_word_token(statement_[*at])) return;
    SkimmedDeclaration declaration{.name = std::string(statement_[*at]), .header = posix::name_of(tokens_.file())};
    for (const Scope& scope : scopes_) append(declaration.scopes, scope.names);
    declaration.is_c = declaration.scopes.empty() || has_any({"\"C\""}) || std::ranges::any_of(scopes_, &Scope::is_c);
    std::string rest;
    for (size_t i = 0; i < statement_.size(); ++i) {
      if (i != *at && (i != *at + 1 || declaration.is_c)) (rest += statement_[i]) += ' ';
    }
    add_mentions(rest, declaration.mentions);
    result_.declarations.push_back(std::move(declaration));
  }

  std::string_view text_;
  SourceTokens tokens_;
  std::vector<std::string_view> statement_;  // so far; what is in brackets is one token
  std::vector<Scope> scopes_;
  size_t copied_ = 0;  // how much of the text the result has
  SkimmedSource result_;
};

}  // namespace

SkimmedSource skim_preprocessed(std::string_view text) {
  return Skimmer(text).run();
}

}  // namespace wheelyard::check
