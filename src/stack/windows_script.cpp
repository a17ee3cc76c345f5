// Placeholders in scripts for cmd and PowerShell. As in shell_script.cpp, a value never becomes part of the script: it
// travels in an environment variable, and the placeholder becomes a reference that is spelt for the quotes around it.
// The exception is PowerShell's literal here-string, where no reference works and the value is inert.

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "stack/placeholder.hpp"

namespace wheelyard::stack {
namespace {

// What the two writers share: the place in the text, and the variables.
class VariableWriter {
 protected:
  VariableWriter(Shell shell, std::string_view text, const Placeholders& values)
      : text_(text), values_(values), script_{shell} {}

  bool done() const { return at_ >= text_.size(); }
  bool ahead(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

  void copy(size_t count) {
    script_.text += text_.substr(at_, count);
    at_ = std::min(at_ + count, text_.size());
  }

  // The name of the placeholder that comes next, if one does. An escaped one is written out.
  std::optional<std::string_view> next_placeholder() {
    while (!done()) {
      const auto braces = braces_at(text_, at_);
      if (!braces) break;
      at_ += braces->length;
      if (!braces->escaped) return braces->name;
      script_.text += "{" + std::string(braces->name) + "}";
    }
    return std::nullopt;
  }

  std::string variable_for(std::string_view name) {
    add_unique(names_, name);
    std::string variable = placeholder_variable(name, std::ranges::find(names_, name) - names_.begin());
    script_.data[variable] = value_of(name, values_);
    return variable;
  }

  std::string_view text_;
  const Placeholders& values_;
  size_t at_ = 0;
  Script script_;
  Strings names_;
};

// cmd expands %NAME% before it parses a line. Between quotes, only a quote or a line break in the value is syntax.
class BatchWriter : VariableWriter {
 public:
  BatchWriter(std::string_view text, const Placeholders& values) : VariableWriter(Shell::cmd, text, values) {}

  Script write() {
    while (!done()) {
      if (const auto name = next_placeholder()) {
        write_reference(*name);
        continue;
      }
      in_quotes_ = !ahead("\n") && in_quotes_ != ahead("\"");
      copy(!in_quotes_ && ahead("^\"") ? 2 : 1);
    }
    return script_;
  }

 private:
  void write_reference(std::string_view name) {
    const std::string& value = value_of(name, values_);
    if (value.find_first_of("\"\r\n") != std::string::npos) {
      refuse_value(name, "has a quote or a line break, which cmd cannot take as data");
    }
    // `echo` and `set` would keep the quotes, so a value that needs none gets none.
    const auto is_plain = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(std::string_view("._-+:/\\"), c);
    };
    const bool is_bare = in_quotes_ || (!value.empty() && std::ranges::all_of(value, is_plain));
    const std::string reference = "%" + variable_for(name) + "%";
    script_.text += is_bare ? reference : '"' + reference + '"';
  }

  bool in_quotes_ = false;
};

// PowerShell never parses a variable's value. But `$x.whl` asks for a property, `-D$x` is not expanded, and a closing
// quote ends the word; so a word or a single-quoted string that holds a placeholder is written whole in double quotes.
class PowerShellWriter : VariableWriter {
 public:
  PowerShellWriter(std::string_view text, const Placeholders& values)
      : VariableWriter(Shell::powershell, text, values) {}

  Script write() {
    write_code(false);
    return script_;
  }

 private:
  static constexpr std::string_view word_ends = " \t\r\n;|&(){}<>,'\"";

  void write_code(bool in_subexpression) {
    for (int depth = 0; !done();) {
      if (const auto name = next_placeholder()) {
        write_word(*name);
      } else if (ahead("<#")) {
        copy_through("#>");
      } else if (ahead("#") && (at_ == 0 || contains(word_ends, text_[at_ - 1]))) {
        copy_through("\n");
      } else if (ahead("@'")) {
        write_literal_here_string();
      } else if (ahead("@\"") || ahead("\"")) {
        write_expanding_string();
      } else if (ahead("'")) {
        write_literal_string();
      } else {
        depth += static_cast<int>(ahead("(")) - static_cast<int>(ahead(")"));
        copy(ahead("`") ? 2 : 1);
        if (in_subexpression && depth < 0) return;
      }
    }
  }

  void copy_through(std::string_view end) {
    const size_t found = text_.find(end, at_ + 1);
    copy(found == std::string_view::npos ? text_.size() : found + end.size() - at_);
  }

  void write_reference(std::string_view name) { script_.text += "${env:" + variable_for(name) + "}"; }

  void write_word(std::string_view name) {
    std::string& out = script_.text;
    size_t start = out.find_last_of(word_ends) + 1;
    // In `$folder={source}` the word starts after the sign.
    if (out.compare(start, 1, "$") == 0 && out.find('=', start) != std::string::npos) start = out.find('=', start) + 1;
    const size_t before = start == 0 ? std::string::npos : out.find_last_not_of(" \t", start - 1);
    // A string in the place of a command would only be printed.
    const bool is_command = before == std::string::npos ||
                            (contains(std::string_view("\n;|{"), out[before]) && !continues_line(before)) ||
                            (before > 0 && out.compare(before - 1, 2, "&&") == 0);
    out.insert(start, is_command ? "& \"" : "\"");
    for (std::optional next = name; next || (!done() && !contains(word_ends, text_[at_])); next = next_placeholder()) {
      if (next) {
        write_reference(*next);
      } else {
        copy(ahead("`") ? 2 : 1);
      }
    }
    out += '"';
  }

  bool continues_line(size_t line_break) const {
    const std::string_view line = std::string_view(script_.text).substr(0, line_break + 1);
    return line.ends_with("`\n") || line.ends_with("`\r\n") || line.ends_with(",\n");
  }

  void write_expanding_string() {
    const std::string_view end = ahead("@") ? "\n\"@" : "\"";
    copy(ahead("@") ? 2 : 1);
    while (!done()) {
      if (const auto name = next_placeholder()) {
        write_reference(*name);
      } else if (ahead(end) && !ahead("\"\"")) {
        return copy(end.size());
      } else if (ahead("$(")) {
        copy(2);
        write_code(true);
      } else {
        copy(ahead("`") || ahead("\"\"") ? 2 : 1);
      }
    }
  }

  void write_literal_string() {
    const size_t start = at_;
    const size_t written = script_.text.size();
    bool has_braces = false;
    script_.text += '"';
    for (++at_; !done() && (!ahead("'") || ahead("''"));) {
      has_braces = has_braces || braces_at(text_, at_).has_value();
      const size_t before = at_;
      if (const auto name = next_placeholder()) write_reference(*name);
      if (at_ != before) continue;
      if (ahead("''")) ++at_;
      if (ahead("`") || ahead("$") || ahead("\"")) script_.text += '`';
      copy(1);
    }
    at_ = std::min(at_ + 1, text_.size());
    script_.text += '"';
    if (!has_braces) script_.text.replace(written, std::string::npos, text_.substr(start, at_ - start));
  }

  // Nothing is expanded there, and text that starts no line is inert.
  void write_literal_here_string() {
    while (!done() && !ahead("\n'@")) {
      if (const auto name = next_placeholder()) {
        const std::string& value = value_of(*name, values_);
        if (value.find_first_of("\r\n") != std::string::npos) refuse_value(*name, "has a line break");
        if (script_.text.ends_with('\n') && contains(value, '@')) refuse_value(*name, "could end the here-string");
        script_.text += value;
      } else {
        copy(1);
      }
    }
    copy(3);
  }
};

}  // namespace

Script Template::script(Shell shell, const Placeholders& values) const {
  if (shell == Shell::cmd) return BatchWriter(written_, values).write();
  if (shell == Shell::powershell) return PowerShellWriter(written_, values).write();
  return {shell, script(values)};
}

}  // namespace wheelyard::stack
