// Placeholders in scripts for cmd and PowerShell. The values are passed in the environment.

#include <algorithm>

#include "script/writer.hpp"

namespace wheelyard::script {
namespace {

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
        copy(2);
        write_code(true);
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
};

}  // namespace

Script fill_cmd_script(std::string_view text, const ValueLookup& lookup) {
  return CmdWriter(text, lookup).write();
}

Script fill_powershell_script(std::string_view text, const ValueLookup& lookup) {
  return PowerShellWriter(text, lookup).write();
}

}  // namespace wheelyard::script
