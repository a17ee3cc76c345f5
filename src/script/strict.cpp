#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "script/script.hpp"

namespace wheelyard::script {
namespace {

constexpr std::string_view stop_on_failure = "if %errorlevel% neq 0 exit /b %errorlevel%\n";

// One command of a batch file, with its continuation lines and any block in parentheses.
struct Statement {
  std::string text;
  std::string syntax;  // `text` in lower case, with spaces in place of what is quoted or escaped

  std::string_view first_word() const {
    const std::string_view start =
        std::string_view(syntax).substr(std::min(syntax.find_first_not_of(" \t@"), syntax.size()));
    return start.substr(0, start.find_first_of(" \t\n"));
  }
  bool is_command() const { return !trim(text).empty() && !trim(text).starts_with(':') && first_word() != "rem"; }
  bool reads_errorlevel() const { return is_command() && to_lower(text).find("errorlevel") != std::string::npos; }
};

// A parenthesis opens a block only where a command can start; `echo (` is text.
bool opens_block(std::string_view syntax_before) {
  const std::string_view line = syntax_before.substr(syntax_before.find_last_of("\n&|()") + 1);
  const std::string_view command = trim(line.substr(std::min(line.find_first_not_of(" \t@"), line.size())));
  return command.empty() || matches_any({"if *", "if", "for *", "do", "do *", "else", "else *"}, command);
}

std::vector<Statement> batch_statements(std::string_view script) {
  std::vector<Statement> statements;
  int depth = 0;
  bool continued = false;
  for (const std::string& line : split_lines(script)) {
    if (depth == 0 && !continued) statements.emplace_back();
    Statement& statement = statements.back();
    statement.text += line + "\n";
    const bool is_comment = matches_any({":*", "rem", "rem *", "@rem *"}, to_lower(trim(line)));
    bool quoted = false;
    continued = false;
    for (const char c : to_lower(line)) {
      const bool is_syntax = !quoted && !continued && !is_comment;
      if (is_syntax && c == '(' && opens_block(statement.syntax)) ++depth;
      if (is_syntax && c == ')' && depth > 0) --depth;
      if (c == '"' && !continued) quoted = !quoted;
      continued = is_syntax && c == '^';
      statement.syntax += is_syntax || is_comment ? c : ' ';
    }
    statement.syntax += continued ? ' ' : '\n';
  }
  return statements;
}

// Without `call`, cmd does not return from another batch file, and the rest of the script silently never runs.
std::string with_call(std::string_view command) {
  const std::string words = to_lower(trim(command));
  bool quoted = false;
  std::string program;
  for (const char c : words) {
    if (!quoted && (c == ' ' || c == '\t')) break;
    quoted = quoted != (c == '"');
    if (c != '"') program += c;
  }
  const bool is_batch = program.ends_with(".bat") || program.ends_with(".cmd");
  return (is_batch ? "call " : "") + std::string(command);
}

bool is_plain_pipeline(const Statement& statement) {
  const std::string syntax = replace_all(statement.syntax, ">&", "");
  return contains(syntax, '|') && syntax.find("||") == std::string::npos &&
         syntax.find_first_of("&(") == std::string::npos && !contains(Strings{"if", "for"}, statement.first_word());
}

// Our redirections go before each command, so that a `2>&1` in the command applies to them.
std::string pipeline_through_files(const Statement& statement) {
  std::string lines;
  size_t start = 0;
  for (int part = 0; start < statement.text.size(); ++part) {
    const size_t end = std::min(statement.syntax.find('|', start), statement.text.size());
    const bool is_last = end == statement.text.size();
    if (part > 0) lines += fmt::format("<\"%wheelyard_pipe%{}\" ", part - 1);
    if (!is_last) lines += fmt::format(">\"%wheelyard_pipe%{}\" ", part);
    std::string_view command = trim(std::string_view(statement.text).substr(start, end - start));
    while (command.starts_with("^\n")) command = trim(command.substr(2));
    if (command.ends_with('^')) command.remove_suffix(1);
    lines += with_call(command) + "\n";
    if (!is_last) lines += stop_on_failure;
    start = end + 1;
  }
  return lines;
}

}  // namespace

std::string strict_bash(const std::string& script) {
  return "set -eo pipefail; shopt -s inherit_errexit 2>/dev/null || :; " + script;
}

std::string strict_sh(const std::string& script) {
  const char* otherwise = contains(replace_all(script, "||", ""), '|')
                              ? "echo 'error: this sh lacks pipefail, so a script with a pipe needs bash' >&2; exit 2"
                              : ":";
  return fmt::format("set -e; if (set -o pipefail) 2>/dev/null; then set -o pipefail; else {}; fi; {}", otherwise,
                     script);
}

// Before 7.4, PowerShell cannot be told to stop when a program fails.
std::string strict_powershell(const std::string& script) {
  return "if ($PSVersionTable.PSVersion -lt [version]'7.4') { throw 'wheelyard needs PowerShell 7.4 or later' }; "
         "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
         "$PSStyle.OutputRendering = 'PlainText'; " +
         script;
}

std::string strict_batch_file(std::string_view script) {
  std::string file = "@echo off\n";
  // cmd reads the file in the console's code page, but it is UTF-8.
  if (std::ranges::any_of(script, [](unsigned char c) { return c > 127; })) file += "chcp.com 65001 >nul\n";
  const std::vector<Statement> statements = batch_statements(script);
  for (auto statement = statements.begin(); statement != statements.end(); ++statement) {
    if (!statement->is_command()) {
      file += statement->text;
      continue;
    }
    file += is_plain_pipeline(*statement) ? pipeline_through_files(*statement) : with_call(statement->text);
    const auto next = std::find_if(statement + 1, statements.end(), [](const Statement& s) { return s.is_command(); });
    if (next != statements.end() && next->reads_errorlevel()) continue;
    // After a handled failure the errorlevel must be reset, because most built-in commands leave it unchanged.
    const bool is_handled = statement->reads_errorlevel() || statement->syntax.find("||") != std::string::npos;
    file += is_handled ? "\"%ComSpec%\" /d /c exit 0\n" : stop_on_failure;
  }
  return replace_all(file + "exit /b 0\n", "\n", "\r\n");
}

}  // namespace wheelyard::script
