#include "packaging/python_source.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "base/text/text.hpp"

namespace wheelyard::packaging {
namespace {

// A token is a name with its dots, a string with its quotes, or one other character.
using SourceTokens = std::span<const std::string_view>;

struct SourceLine {
  size_t indent = 0;
  std::vector<std::string_view> tokens;
};

bool is_in_dotted_name(char c) {
  return is_letter_or_digit(c) || c == '_' || c == '.' || static_cast<unsigned char>(c) >= 0x80;
}

size_t end_of_python_string(std::string_view text, size_t start) {
  const std::string_view three = text[start] == '"' ? R"(""")" : "'''";
  const std::string_view quote = text.substr(start).starts_with(three) ? three : three.substr(2);
  for (size_t at = start + quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && quote.size() == 1) return at;
  }
  return text.size();
}

// Each statement is a line of its own, also one that follows ";" or the ":" of a block.
std::vector<SourceLine> source_lines(std::string_view text) {
  static const Strings block_words = {"if",   "elif", "else",  "try", "except", "finally",
                                      "with", "for",  "while", "def", "class"};
  std::vector<SourceLine> lines;
  SourceLine line;
  const auto end_line = [&](size_t next_indent) {
    if (!line.tokens.empty()) lines.push_back(std::move(line));
    line = {next_indent};
  };
  size_t brackets = 0;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    end = at + 1;
    if (c == '#') {
      end = std::min(text.find('\n', at), text.size());
    } else if (c == '\\') {
      end += text.substr(end).starts_with("\r\n") ? 2 : 1;
    } else if (c == '\n' || c == ';') {
      if (brackets == 0) end_line(c == ';' ? line.indent : 0);
    } else if (c == ' ' || c == '\t' || c == '\r') {
      if (line.tokens.empty() && (at == line.indent || text[at - line.indent - 1] == '\n')) ++line.indent;
    } else if (c == ':' && brackets == 0 && !line.tokens.empty() && contains(block_words, line.tokens[0])) {
      end_line(line.indent + 1);
    } else {
      if (c == '"' || c == '\'') end = end_of_python_string(text, at);
      while (is_in_dotted_name(c) && end < text.size() && is_in_dotted_name(text[end])) ++end;
      if (c == '(' || c == '[' || c == '{') ++brackets;
      if ((c == ')' || c == ']' || c == '}') && brackets > 0) --brackets;
      line.tokens.push_back(text.substr(at, end - at));
    }
  }
  end_line(0);
  return lines;
}

std::string absolute_module(std::string_view name, std::string_view package) {
  if (!name.starts_with('.')) return std::string(name);
  for (name.remove_prefix(1); name.starts_with('.'); name.remove_prefix(1))
    package = package.substr(0, contains(package, '.') ? package.rfind('.') : 0);
  return std::string(package) + (package.empty() || name.empty() ? "" : ".") + std::string(name);
}

// Whether the `try` on the first line has a handler that lets the program go on.
bool forgives_failure(std::span<const SourceLine> lines) {
  constexpr size_t max_lines = 1000;
  bool forgives = false;
  for (const SourceLine& line : lines.first(std::min(lines.size(), max_lines)).subspan(1)) {
    if (line.indent <= lines[0].indent && (forgives || line.tokens[0] != "except")) return forgives;
    if (line.indent <= lines[0].indent) forgives = true;
    if (line.tokens[0] == "raise") forgives = false;
  }
  return forgives || lines.size() > max_lines;
}

// Reads "a, b as c" after `import`. `from` is empty for a plain import, and for one from the top level.
void add_imported_names(SourceTokens names, const std::string& from, bool is_own_package, bool is_optional,
                        PythonSource& source) {
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name(names[i]);
    if ((!is_in_dotted_name(name[0]) && name != "*") || name == "as") continue;
    const bool is_alias = i > 0 && names[i - 1] == "as";
    const bool is_renamed = is_alias && (i < 2 || names[i - 2] != name);
    if (is_renamed || (!from.empty() && !is_own_package)) source.bound_names.insert(name);
    if (!is_alias) source.imports.push_back({from.empty() ? name : from + "." + name, !from.empty(), is_optional});
  }
}

void read_statement(SourceTokens tokens, const std::string& package, bool is_optional, PythonSource& source) {
  if (tokens.size() < 2) return;
  if (tokens[0] == "import") add_imported_names(tokens.subspan(1), "", false, is_optional, source);
  if (tokens[0] == "from" && tokens.size() > 3 && tokens[2] == "import") {
    const std::string from = absolute_module(tokens[1], package);
    source.imports.push_back({from, false, is_optional});
    add_imported_names(tokens.subspan(3), from, from == package, is_optional, source);
  }
  if (tokens[0] == "def" || tokens[0] == "class") source.bound_names.emplace(tokens[1]);
  if (tokens[1] == "=" || tokens[1] == ":") source.bound_names.emplace(tokens[0]);
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    const std::string_view text = tokens[i + 2];
    const bool is_call = (tokens[i].ends_with("import_module") || tokens[i] == "__import__") && tokens[i + 1] == "(";
    const bool is_literal = text.size() > 2 && (text[0] == '"' || text[0] == '\'');
    if (is_call && is_literal && (tokens[i + 3] == ")" || tokens[i + 3] == ","))
      source.imports.push_back({absolute_module(text.substr(1, text.size() - 2), package), false, is_optional});
  }
}

}  // namespace

PythonSource PythonSource::parse(std::string_view text, const std::string& package) {
  static const Strings conditions = {"if", "elif", "else", "except", "with"};
  PythonSource source;
  const std::vector<SourceLine> lines = source_lines(without_bom(text));
  size_t optional_block = std::string::npos;  // the indent of the outermost one that is open
  for (size_t i = 0; i < lines.size(); ++i) {
    const SourceLine& line = lines[i];
    if (line.indent <= optional_block) {
      const bool opens = contains(conditions, line.tokens[0]) ||
                         (line.tokens[0] == "try" && forgives_failure(std::span(lines).subspan(i)));
      optional_block = opens ? line.indent : std::string::npos;
    }
    read_statement(line.tokens, package, optional_block != std::string::npos, source);
  }
  return source;
}

std::set<std::string_view> PythonSource::words_near_imports(std::string_view text) {
  std::set<std::string_view> words;
  size_t at = 0;
  for (size_t found = text.find("import"); found != std::string::npos; found = text.find("import", at)) {
    at = text.rfind('\n', found) + 1;
    // A statement goes on while a bracket is open, and after a backslash.
    ptrdiff_t brackets = 0;
    for (bool goes_on = true; goes_on && at < text.size();) {
      const size_t end = std::min(text.find('\n', at), text.size());
      const std::string_view line = text.substr(at, end - at);
      const std::string_view code = trim(line.substr(0, line.find('#')));
      for (size_t start = 0, stop = 0; start < code.size(); start = stop + 1) {
        for (stop = start; stop < code.size() && code[stop] != '.' && is_in_dotted_name(code[stop]);) ++stop;
        if (stop > start) words.insert(code.substr(start, stop - start));
      }
      brackets += std::ranges::count(code, '(') - std::ranges::count(code, ')');
      goes_on = brackets > 0 || code.ends_with('\\');
      at = end + 1;
    }
  }
  return words;
}

}  // namespace wheelyard::packaging
