#include "base/process.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/error.hpp"

namespace wheelyard {

Variables overlay(Variables base, const Variables& over) {
  for (const auto& [name, value] : over) base[name] = value;
  return base;
}

std::string ProcessResult::ending() const {
  if (timed_out) return "ran past its time limit";
  if (const int number = exit_code - 128; number > 0 && number < 32) {
    return fmt::format("was killed by signal {} ({})", number, ::strsignal(number));
  }
  return fmt::format("exited with code {}", exit_code);
}

std::string run_checked(const Process& process, const std::string& hint) {
  ProcessResult result = run_process(process);
  if (result.ok()) return std::move(result.out);
  constexpr size_t quoted_lines = 12;
  const Strings lines = split_lines(trim(result.err.empty() ? result.out : result.err));
  std::string message = fmt::format("{} {}", fs::path(process.argv.at(0)).filename().string(), result.ending());
  for (size_t i = lines.size() - std::min(lines.size(), quoted_lines); i < lines.size(); ++i) {
    message += "\n  " + lines[i];
  }
  throw Error(mask_secrets(message), hint);
}

std::string command_line(const Strings& argv) {
  Strings words;
  for (const std::string& word : argv) words.push_back(shell_quote(word));
  return join(words, " ");
}

}  // namespace wheelyard
