// Placeholders in a script for a POSIX shell. The variables are assigned at the start of the script's first line.

#include <utility>
#include <vector>

#include "script/writer.hpp"

namespace wheelyard::script {
namespace {

class PosixWriter : Writer {
 public:
  using Writer::Writer;

  Script write() {
    while (!at_end()) take_next();
    std::string assignments;
    for (const auto& [name, value] : script_.data) assignments += name + "=" + shell_quote(value) + "; ";
    return {Shell::bash, assignments + script_.text};
  }

 private:
  enum class Quoting {
    none,
    parentheses,
    backticks,
    single_quotes,
    dollar_quotes,
    double_quotes,
    arithmetic,
    here_document,
    literal_here_document
  };

  struct HereDocument {
    std::string delimiter;
    bool literal = false;  // the delimiter is quoted, so nothing in the body is expanded
    bool strips_tabs = false;
  };

  void enter(Quoting quoting, size_t count) {
    quoting_.push_back(quoting);
    copy(count);
  }

  void leave(size_t count = 1) {
    quoting_.pop_back();
    copy(count);
  }

  void write_value(std::string_view name) {
    const Quoting quoting = quoting_.back();
    if (quoting == Quoting::literal_here_document) {
      if (contains(lookup_(name), '\n')) refuse_value(name, "has a line break");
      script_.text += lookup_(name);
      return;
    }
    // The shell would evaluate any other value as an expression.
    if (quoting == Quoting::arithmetic && !parse_unsigned(lookup_(name))) {
      refuse_value(name, "is not a number, in $((...))");
    }
    std::string reference = "${" + variable_for(name) + "}";
    const bool stays_one_word =
        quoting == Quoting::double_quotes || quoting == Quoting::here_document || quoting == Quoting::arithmetic;
    if (!stays_one_word) reference = '"' + reference + '"';
    // Single quotes are closed before the reference, and opened again after it.
    if (quoting == Quoting::single_quotes) reference = "'" + reference + "'";
    if (quoting == Quoting::dollar_quotes) reference = "'" + reference + "$'";
    script_.text += reference;
  }

  void take_next() {
    if (take_placeholder([this](std::string_view name) { write_value(name); })) return;
    const Quoting quoting = quoting_.back();
    if (quoting == Quoting::single_quotes) return next_is("'") ? leave() : copy(1);
    if (quoting == Quoting::literal_here_document) return copy(1);
    if (next_is("\\")) return copy(2);
    if (quoting == Quoting::dollar_quotes) return next_is("'") ? leave() : copy(1);
    if (next_is("$((")) {
      quoting_.push_back(Quoting::arithmetic);
      return enter(Quoting::arithmetic, 3);
    }
    if (next_is("$(")) return enter(Quoting::parentheses, 2);
    if (next_is("`")) return quoting == Quoting::backticks ? leave() : enter(Quoting::backticks, 1);
    if (quoting == Quoting::arithmetic) return next_is("(") ? enter(quoting, 1) : next_is(")") ? leave() : copy(1);
    if (quoting == Quoting::double_quotes) return next_is("\"") ? leave() : copy(1);
    if (quoting == Quoting::here_document) return copy(1);
    take_unquoted();
  }

  void take_unquoted() {
    if (next_is("$'")) return enter(Quoting::dollar_quotes, 2);
    if (next_is("'")) return enter(Quoting::single_quotes, 1);
    if (next_is("\"")) return enter(Quoting::double_quotes, 1);
    if (next_is("(")) return enter(Quoting::parentheses, 1);
    if (next_is(")") && quoting_.back() == Quoting::parentheses) return leave();
    if (next_is("<<<")) return copy(3);
    if (next_is("<<")) return take_here_operator();
    if (next_is("#") && (at_ == 0 || contains(std::string_view(" \t\n;&|("), text_[at_ - 1]))) {
      return copy(rest_of_line().size());
    }
    const bool line_ends = next_is("\n");
    copy(1);
    if (!line_ends) return;
    for (const HereDocument& document : std::exchange(pending_, {})) take_here_body(document);
  }

  std::string_view rest_of_line() const { return text_.substr(at_, text_.find('\n', at_) - at_); }

  void take_here_operator() {
    HereDocument document;
    document.strips_tabs = next_is("<<-");
    copy(document.strips_tabs ? 3 : 2);
    while (next_is(" ") || next_is("\t")) copy(1);
    for (char quote = 0; !at_end(); copy(1)) {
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
    quoting_.push_back(document.literal ? Quoting::literal_here_document : Quoting::here_document);
    while (!at_end() && !is_delimiter(rest_of_line())) {
      const size_t start = script_.text.size();
      for (const size_t end = at_ + rest_of_line().size(); at_ < end;) take_next();
      if (is_delimiter(std::string_view(script_.text).substr(start))) {
        throw UsageError("a placeholder's value would end the here-document " + document.delimiter,
                         "choose another delimiter");
      }
      if (next_is("\n")) copy(1);
    }
    quoting_.resize(depth);
    copy(rest_of_line().size() + 1);
  }

  std::vector<Quoting> quoting_ = {Quoting::none};
  std::vector<HereDocument> pending_;  // their bodies start on the next line
};

}  // namespace

Script fill_posix_script(std::string_view text, const ValueLookup& lookup) {
  return PosixWriter(text, lookup).write();
}

}  // namespace wheelyard::script
