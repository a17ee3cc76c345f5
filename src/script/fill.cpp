#include "script/fill.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "script/placeholder.hpp"

namespace wheelyard::script {
namespace {

// What all shells share: copying a script piece by piece, and giving each placeholder a variable.
class Writer {
 public:
  Writer(std::string_view text, const ValueLookup& lookup) : text_(text), lookup_(lookup) {}

 protected:
  bool at_end() const { return at_ >= text_.size(); }
  bool next_is(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

  void copy(size_t count) {
    script_.text += text_.substr(at_, count);
    at_ = std::min(at_ + count, text_.size());
  }

  // Consumes the placeholder that comes next, if one does. `write` is called with its name, unless it is escaped.
  template <class Write>
  bool take_placeholder(Write&& write) {
    const auto placeholder = placeholder_at(text_, at_);
    if (!placeholder) return false;
    at_ += placeholder->written.size();
    if (placeholder->is_escaped()) {
      script_.text += placeholder->unescaped();
    } else {
      write(placeholder->name);
    }
    return true;
  }

  // Adds the placeholder's value to the script's variables, and returns the variable's name. An argument may hold
  // characters that a name cannot, so a number takes its place.
  std::string variable_for(std::string_view name) {
    add_unique(names_, name);
    std::string variable = "wheelyard_" + replace_all(name.substr(0, name.find(':')), "-", "_");
    if (contains(name, ':')) variable += "_" + std::to_string(std::ranges::find(names_, name) - names_.begin());
    script_.data[variable] = lookup_(name);
    return variable;
  }

  [[noreturn]] static void refuse_value(std::string_view name, const std::string& why) {
    throw UsageError("the value of {" + std::string(name) + "} " + why, "pass it in a variable of `env` instead");
  }

  std::string_view text_;
  const ValueLookup& lookup_;
  size_t at_ = 0;
  Script script_;

 private:
  Strings names_;
};

// The variables are assigned at the start of the script's first line. cmd and PowerShell get them in the environment.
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

// cmd expands %NAME% before it parses a line. Inside quotes, only a quote or a line break in the value has a meaning.
class CmdWriter : Writer {
 public:
  using Writer::Writer;

  Script write() {
    while (!at_end()) {
      if (take_placeholder([this](std::string_view name) { write_reference(name); })) continue;
      in_quotes_ = !next_is("\n") && in_quotes_ != next_is("\"");
      copy(!in_quotes_ && next_is("^\"") ? 2 : 1);
    }
    return {Shell::cmd, script_.text, script_.data};
  }

 private:
  void write_reference(std::string_view name) {
    const std::string value = lookup_(name);
    if (value.find_first_of("\"\r\n") != std::string::npos) {
      refuse_value(name, "has a quote or a line break, which cmd cannot take as data");
    }
    // `echo` and `set` would keep the quotes, so they are only added if the value needs them.
    const auto is_plain = [](char c) { return is_letter_or_digit(c) || contains(std::string_view("._-+:/\\"), c); };
    const bool is_bare = in_quotes_ || (!value.empty() && std::ranges::all_of(value, is_plain));
    const std::string reference = "%" + variable_for(name) + "%";
    script_.text += is_bare ? reference : '"' + reference + '"';
  }

  bool in_quotes_ = false;
};

// PowerShell never parses a variable's value. But `$x.whl` reads a property, `-D$x` is not expanded, and a closing
// quote ends the word. So a word or single-quoted string that holds a placeholder is put in double quotes as a whole.
class PowerShellWriter : Writer {
 public:
  using Writer::Writer;

  Script write() {
    write_code(false);
    return {Shell::powershell, script_.text, script_.data};
  }

 private:
  static constexpr std::string_view word_ends = " \t\r\n;|&(){}<>,'\"";
  static constexpr int max_nesting = 64;

  void write_code(bool in_subexpression) {
    for (int depth = 0; !at_end();) {
      if (take_placeholder([this](std::string_view name) { write_word(name); })) continue;
      if (next_is("<#")) {
        copy_through("#>");
      } else if (next_is("#") && (at_ == 0 || contains(word_ends, text_[at_ - 1]))) {
        copy_through("\n");
      } else if (next_is("@'")) {
        write_literal_here_string();
      } else if (next_is("@\"") || next_is("\"")) {
        write_expanding_string();
      } else if (next_is("'")) {
        write_literal_string();
      } else {
        depth += static_cast<int>(next_is("(")) - static_cast<int>(next_is(")"));
        copy(next_is("`") ? 2 : 1);
        if (in_subexpression && depth < 0) return;
      }
    }
  }

  void copy_through(std::string_view end) {
    const size_t found = text_.find(end, at_ + 1);
    copy(found == std::string_view::npos ? text_.size() : found + end.size() - at_);
  }

  void write_reference(std::string_view name) { script_.text += "${env:" + variable_for(name) + "}"; }

  bool take_reference() {
    return take_placeholder([this](std::string_view name) { write_reference(name); });
  }

  void write_word(std::string_view name) {
    std::string& out = script_.text;
    size_t start = out.find_last_of(word_ends) + 1;
    // In `$folder={source}` the word starts after the equals sign.
    if (out.compare(start, 1, "$") == 0 && out.find('=', start) != std::string::npos) start = out.find('=', start) + 1;
    const size_t before = start == 0 ? std::string::npos : out.find_last_not_of(" \t", start - 1);
    // Where a command is expected, a quoted string is only printed unless `&` comes before it.
    const bool is_command = before == std::string::npos ||
                            (contains(std::string_view("\n;|{"), out[before]) && !continues_line(before)) ||
                            (before > 0 && out.compare(before - 1, 2, "&&") == 0);
    out.insert(start, is_command ? "& \"" : "\"");
    write_reference(name);
    while (!at_end()) {
      if (take_reference()) continue;
      if (contains(word_ends, text_[at_])) break;
      copy(next_is("`") ? 2 : 1);
    }
    out += '"';
  }

  bool continues_line(size_t line_break) const {
    const std::string_view line = std::string_view(script_.text).substr(0, line_break + 1);
    return line.ends_with("`\n") || line.ends_with("`\r\n") || line.ends_with(",\n");
  }

  void write_expanding_string() {
    const std::string_view end = next_is("@") ? "\n\"@" : "\"";
    copy(next_is("@") ? 2 : 1);
    while (!at_end()) {
      if (take_reference()) continue;
      if (next_is(end) && !next_is("\"\"")) return copy(end.size());
      if (next_is("$(")) {
        if (++nesting_ > max_nesting) {
          throw UsageError(
              "the script nests $(...) more than " + std::to_string(max_nesting) + " deep, which is the limit",
              "put it in a file, and run that");
        }
        copy(2);
        write_code(true);
        --nesting_;
      } else {
        copy(next_is("`") || next_is("\"\"") ? 2 : 1);
      }
    }
  }

  void write_literal_string() {
    const size_t start = at_;
    const size_t written = script_.text.size();
    bool has_placeholder = false;
    script_.text += '"';
    for (++at_; !at_end() && (!next_is("'") || next_is("''"));) {
      if (take_reference()) {
        has_placeholder = true;
        continue;
      }
      if (next_is("''")) ++at_;
      if (next_is("`") || next_is("$") || next_is("\"")) script_.text += '`';
      copy(1);
    }
    at_ = std::min(at_ + 1, text_.size());
    script_.text += '"';
    if (!has_placeholder) script_.text.replace(written, std::string::npos, text_.substr(start, at_ - start));
  }

  // Nothing is expanded there, so the value itself is inserted. Only "'@" at the start of a line ends the string.
  void write_literal_here_string() {
    const auto insert_value = [this](std::string_view name) {
      const std::string value = lookup_(name);
      if (value.find_first_of("\r\n") != std::string::npos) refuse_value(name, "has a line break");
      if (script_.text.ends_with('\n') && contains(value, '@')) refuse_value(name, "could end the here-string");
      script_.text += value;
    };
    while (!at_end() && !next_is("\n'@")) {
      if (!take_placeholder(insert_value)) copy(1);
    }
    copy(3);
  }

  int nesting_ = 0;  // of $(...) in strings
};

}  // namespace

Script fill_script(Shell shell, std::string_view text, const ValueLookup& lookup) {
  if (shell == Shell::cmd) return CmdWriter(text, lookup).write();
  if (shell == Shell::powershell) return PowerShellWriter(text, lookup).write();
  return PosixWriter(text, lookup).write();
}

}  // namespace wheelyard::script
