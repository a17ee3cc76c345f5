// Scanning a script gives an Error or a result. The value of a placeholder never becomes part of a script's code.

#include <cstdlib>

#include "base/error.hpp"
#include "script/fill.hpp"
#include "script/script.hpp"
#include "script/variables.hpp"
#include "script/words.hpp"

namespace {

using namespace wheelyard;
using namespace wheelyard::script;

void require(bool holds) {
  if (!holds) std::abort();
}

// `literal_quote` starts the one construct of the shell in which values are inserted as they are.
void check_filling(const std::string& text, Shell shell, const Strings& literal_quote) {
  const auto filled_with = [&](const std::string& value) {
    const Script script = fill_script(shell, text, [&](std::string_view) { return value; });
    // A POSIX script starts with the assignments of its variables.
    return replace_all(script.text, "=" + shell_quote(value) + "; ", "=VALUE; ");
  };
  const std::string one = "$(one) `one` & '";
  const std::string other = "| other ; '' %other%";
  if (text.find("=" + shell_quote(one)) != text.npos || text.find("=" + shell_quote(other)) != text.npos) return;
  try {
    const std::string script = filled_with(one);
    require(contains(text, '{') || script == text);
    require(mentions_any(text, literal_quote) || script == filled_with(other));
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): refusing a value is a right answer
  }
}

void check_splitting(const std::string& text, Dialect dialect) {
  try {
    for (const Words& command : split_commands(text, dialect)) require(!command.empty());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to an open quote
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  check_filling(text, Shell::bash, {"<<"});
  check_filling(text, Shell::cmd, {});
  check_filling(text, Shell::powershell, {"@'"});
  for (const Dialect dialect : {Dialect::posix, Dialect::cmd, Dialect::quotes_only}) check_splitting(text, dialect);
  require(split_quoted(shell_quote(text)) == Strings{text});
  require(expand_variables(escape_dollars(text), {}) == text);
  require(strict_batch_file(text).ends_with("exit /b 0\r\n"));
  return 0;
}
