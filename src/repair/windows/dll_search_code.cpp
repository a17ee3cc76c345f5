#include "repair/windows/dll_search_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/json.hpp"
#include "base/text/posix_path.hpp"
#include "repair/data/find_dlls.py.hpp"

namespace wheelyard::repair {
namespace {

size_t line_end(std::string_view source, size_t at) {
  return std::min(source.find_first_of("\r\n", at), source.size());
}

size_t string_end(std::string_view source, size_t at) {
  const std::string triple(3, source[at]);
  const std::string_view quote = source.substr(at, source.substr(at, 3) == triple ? 3 : 1);
  for (at += quote.size(); at < source.size(); at += source[at] == '\\' ? 2 : 1) {
    if (source.substr(at, quote.size()) == quote) return at + quote.size();
  }
  return source.size();
}

struct Statement {
  size_t end = 0;       // its semicolon or newline
  std::string outline;  // without comments and layout, and with a quote for each string
};

Statement read_statement(std::string_view source, size_t at) {
  Statement statement;
  for (int depth = 0; at < source.size();) {
    const char c = source[at];
    if (depth == 0 && (c == ';' || c == '\n' || c == '\r')) break;
    if (c == '"' || c == '\'') {
      statement.outline += '"';
      at = string_end(source, at);
    } else if (c == '#') {
      at = line_end(source, at);
    } else if (c == '\\') {
      at += source.substr(at + 1, 2) == "\r\n" ? 3 : 2;
    } else {
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
      if (static_cast<unsigned char>(c) > ' ') statement.outline += c;
      ++at;
    }
  }
  statement.end = std::min(at, source.size());
  return statement;
}

bool is_docstring(const std::string& outline) {
  return outline.find('"') != std::string_view::npos && outline.find_first_not_of("\"()rRuU") == std::string_view::npos;
}

// The offset after the docstring and the `from __future__` imports, which Python requires to come first.
size_t code_start(std::string_view source) {
  size_t at = source.starts_with("\xef\xbb\xbf") ? 3 : 0;
  for (bool first = true; at < source.size();) {
    const Statement statement = read_statement(source, at);
    if (!statement.outline.empty()) {
      if (!statement.outline.starts_with("from__future__import") && !(first && is_docstring(statement.outline)))
        return at;
      first = false;
    }
    at = statement.end + 1;
  }
  return source.size();
}

bool is_patch_mark(std::string_view line) {
  if (!line.starts_with('#')) return false;
  const std::string bare = replace_all(trim(line), " ", "");
  return bare == "#delvewheel:patch" || bare == "#wheelyard:patch";
}

// A JSON list of ASCII strings is also a Python list, whatever the file's encoding.
std::string code_for(const PythonEdit& edit) {
  const auto literal = [](const Strings& paths) { return Json(paths).dump(-1, ' ', true); };
  return fmt::format("{}\n\n_wheelyard_find_dlls({}, {})\ndel _wheelyard_find_dlls\n", data::find_dlls_py,
                     literal(edit.folders), literal(edit.preloaded));
}

}  // namespace

bool has_patch_mark(std::string_view source) {
  return std::ranges::any_of(split_lines(source), is_patch_mark);
}

bool finds_dlls_already(std::string_view source, const PythonEdit& edit) {
  const auto is_added = [&](const std::string& folder) {
    const std::string name = posix::name_of(folder);
    return source.find("add_dll_directory") != std::string_view::npos &&
           mentions_any(source, {'"' + name + '"', '\'' + name + '\'', '"' + folder + '"', '\'' + folder + '\''});
  };
  return std::ranges::all_of(edit.folders, is_added) &&
         (edit.preloaded.empty() || mentions_any(source, {"WinDLL", "CDLL", "LoadLibrary"}));
}

std::string with_dll_search_code(std::string_view source, const PythonEdit& edit, bool at_marks) {
  const std::string newline = source.find("\r\n") != std::string_view::npos ? "\r\n" : "\n";
  const std::string code = replace_all(code_for(edit), "\n", newline);
  if (at_marks) {
    Strings lines = split(source, '\n');
    for (std::string& line : lines) {
      if (is_patch_mark(line)) line = code.substr(0, code.size() - 1);
    }
    return join(lines, "\n");
  }
  const size_t start = code_start(source);
  const std::string_view head = source.substr(0, start);
  std::string_view rest = source.substr(start);
  // After a semicolon, the statement moves to a line of its own.
  if (head.ends_with(';')) rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  const bool mid_line = !head.empty() && !head.ends_with('\n') && !head.ends_with('\r');
  return fmt::format("{}{}{}{}{}", head, mid_line ? newline : "", code, rest.empty() ? "" : newline, rest);
}

}  // namespace wheelyard::repair
