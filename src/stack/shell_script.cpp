// Template::script: placeholders in a shell script.
//
// A value never becomes part of the script's syntax. It is assigned to a variable before the first line, and each
// placeholder becomes a reference to that variable, spelt for the quotes around it. So the scan below decides only
// whether the value stays one word: if it misjudges some odd construct, the value is still not run. The one place where
// variables are not expanded is a here-document with a quoted delimiter, and there a single line of text is inert.

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "stack/placeholder.hpp"

namespace wheelyard::stack {
namespace {

class ScriptWriter {
 public:
  ScriptWriter(std::string_view text, const Placeholders& values) : text_(text), values_(values) {}

  std::string write() {
    while (at_ < text_.size()) {
      if (!take_placeholder(quoting_.back())) take_syntax();
    }
    return assignments_ + body_;
  }

 private:
  enum class Quoting { none, parentheses, backticks, single, dollar_single, twin, arithmetic, here, literal_here };

  struct HereDocument {
    std::string delimiter;
    bool literal = false;
    bool strips_tabs = false;
  };

  bool ahead(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

  void copy(size_t count) {
    body_ += text_.substr(at_, count);
    at_ = std::min(at_ + count, text_.size());
  }

  void enter(Quoting quoting, size_t count) {
    quoting_.push_back(quoting);
    copy(count);
  }

  void leave(size_t count = 1) {
    quoting_.pop_back();
    copy(count);
  }

  std::string reference(std::string_view name) {
    const auto index = static_cast<size_t>(std::ranges::find(names_, name) - names_.begin());
    const std::string variable = placeholder_variable(name, index);
    if (index == names_.size()) {
      names_.emplace_back(name);
      assignments_ += variable + "=" + shell_quote(value_of(name, values_)) + "; ";
    }
    return "${" + variable + "}";
  }

  bool take_placeholder(Quoting quoting) {
    const auto braces = braces_at(text_, at_);
    if (!braces) return false;
    at_ += braces->length;
    if (braces->escaped) {
      body_ += "{" + std::string(braces->name) + "}";
      return true;
    }
    switch (quoting) {
      case Quoting::single:
        body_ += "'\"" + reference(braces->name) + "\"'";
        break;
      case Quoting::dollar_single:
        body_ += "'\"" + reference(braces->name) + "\"$'";
        break;
      case Quoting::arithmetic:
        // The shell would evaluate any other value as an expression.
        if (!parse_unsigned(value_of(braces->name, values_)))
          refuse_value(braces->name, "is not a number, in $((...))");
        [[fallthrough]];
      case Quoting::twin:
      case Quoting::here:
        body_ += reference(braces->name);
        break;
      case Quoting::literal_here:
        if (contains(value_of(braces->name, values_), '\n')) refuse_value(braces->name, "has a line break");
        body_ += value_of(braces->name, values_);
        break;
      default:
        body_ += "\"" + reference(braces->name) + "\"";
    }
    return true;
  }

  void take_syntax() {
    const Quoting quoting = quoting_.back();
    if (quoting == Quoting::single) return ahead("'") ? leave() : copy(1);
    if (quoting == Quoting::literal_here) return copy(1);
    if (ahead("\\")) return copy(2);
    if (quoting == Quoting::dollar_single) return ahead("'") ? leave() : copy(1);
    if (ahead("$((")) {
      quoting_.push_back(Quoting::arithmetic);
      return enter(Quoting::arithmetic, 3);
    }
    if (ahead("$(")) return enter(Quoting::parentheses, 2);
    if (ahead("`")) return quoting == Quoting::backticks ? leave() : enter(Quoting::backticks, 1);
    if (quoting == Quoting::arithmetic) return ahead("(") ? enter(quoting, 1) : ahead(")") ? leave() : copy(1);
    if (quoting == Quoting::twin) return ahead("\"") ? leave() : copy(1);
    if (quoting == Quoting::here) return copy(1);
    take_unquoted();
  }

  void take_unquoted() {
    if (ahead("$'")) return enter(Quoting::dollar_single, 2);
    if (ahead("'")) return enter(Quoting::single, 1);
    if (ahead("\"")) return enter(Quoting::twin, 1);
    if (ahead("(")) return enter(Quoting::parentheses, 1);
    if (ahead(")") && quoting_.back() == Quoting::parentheses) return leave();
    if (ahead("<<<")) return copy(3);
    if (ahead("<<")) return take_here_operator();
    if (ahead("#") && (at_ == 0 || contains(std::string_view(" \t\n;&|("), text_[at_ - 1]))) {
      return copy(rest_of_line().size());
    }
    const bool line_ends = ahead("\n");
    copy(1);
    if (!line_ends) return;
    for (const HereDocument& document : std::exchange(pending_, {})) take_here_body(document);
  }

  std::string_view rest_of_line() const { return text_.substr(at_, text_.find('\n', at_) - at_); }

  void take_here_operator() {
    HereDocument document;
    document.strips_tabs = ahead("<<-");
    copy(document.strips_tabs ? 3 : 2);
    while (ahead(" ") || ahead("\t")) copy(1);
    for (char quote = 0; at_ < text_.size(); copy(1)) {
      const char c = text_[at_];
      if (quote == 0 && contains(std::string_view(" \t\n;&|<>()"), c)) break;
      if (c == quote) {
        quote = 0;
      } else if (quote == 0 && (c == '\'' || c == '"' || c == '\\')) {
        document.literal = true;
        if (c != '\\') quote = c;
      } else {
        document.delimiter += c;
      }
    }
    pending_.push_back(std::move(document));
  }

  void take_here_body(const HereDocument& document) {
    const auto is_delimiter = [&](std::string_view line) {
      while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      return line == document.delimiter;
    };
    const size_t depth = quoting_.size();
    quoting_.push_back(document.literal ? Quoting::literal_here : Quoting::here);
    while (at_ < text_.size() && !is_delimiter(rest_of_line())) {
      const size_t start = body_.size();
      for (const size_t end = at_ + rest_of_line().size(); at_ < end;) {
        if (!take_placeholder(quoting_.back())) take_syntax();
      }
      if (is_delimiter(std::string_view(body_).substr(start))) {
        throw UsageError("a placeholder's value would end the here-document " + document.delimiter,
                         "choose another delimiter");
      }
      if (ahead("\n")) copy(1);
    }
    quoting_.resize(depth);
    copy(rest_of_line().size() + 1);
  }

  std::string_view text_;
  const Placeholders& values_;
  size_t at_ = 0;
  std::vector<Quoting> quoting_ = {Quoting::none};
  std::vector<HereDocument> pending_;
  Strings names_;
  std::string assignments_;
  std::string body_;
};

}  // namespace

std::string Template::script(const Placeholders& values) const {
  return ScriptWriter(written_, values).write();
}

}  // namespace wheelyard::stack
