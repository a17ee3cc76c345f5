#include "base/process/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/limit.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/os/traces.hpp"
#include "base/process/child.hpp"

namespace wheelyard {

bool CaselessOrder::operator()(std::string_view one, std::string_view other) const {
  const auto upper = [](unsigned char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; };
  return std::ranges::lexicographical_compare(one, other, {}, upper, upper);
}

Variables overlay(Variables base, const Variables& over) {
  for (const auto& [name, value] : over) base[name] = value;
  return base;
}

std::string value_of(const Variables& variables, const std::string& name, const std::string& fallback) {
  const auto found = variables.find(name);
  return found == variables.end() || found->second.empty() ? fallback : found->second;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_letter_or_digit(c) || c == '_'; });
}

std::string ProcessResult::ending() const {
  if (timed_out) return "ran past its time limit";
#ifdef _WIN32
  // The codes of crashes are known in hex, such as 0xC0000005.
  if (exit_code < -255) return fmt::format("exited with code 0x{:08X}", static_cast<uint32_t>(exit_code));
#else
  if (const int number = exit_code - 128; number > 0 && number < 32) {
    return fmt::format("was killed by signal {} ({})", number, ::strsignal(number));
  }
#endif
  return fmt::format("exited with code {}", exit_code);
}

fs::path program_of(const Process& process) {
  const std::string& name = process.argv.at(0);
  if (fs::path(name).has_parent_path()) return name;
  std::optional<std::string> search_path;
  if (process.variables && process.variables->contains("PATH")) search_path = process.variables->at("PATH");
  if (const auto found = find_program(name, search_path)) return *found;
  throw Error("cannot find the program " + name, "install it, or add its folder to PATH");
}

void take_output(const Process& process, std::string_view piece, bool is_captured, ProcessResult& result) {
  constexpr size_t kept_error_size = 64 << 10;
  constexpr size_t kept_merged_size = 256 << 10;
  constexpr size_t max_captured_size = 100'000'000;
  if (is_captured && !process.merge_outputs) {
    if (result.out.size() + piece.size() > max_captured_size) {
      throw limit_error(fmt::format("{} printed more than {}", fs::path(process.argv.at(0)).filename().string(),
                                    human_size(max_captured_size)));
    }
    result.out += piece;
    return;
  }
  if (process.log != nullptr) process.log->write(piece);
  if (is_captured) {
    result.out += piece.substr(0, kept_merged_size - result.out.size());
    return;
  }
  result.err += piece;
  if (result.err.size() > kept_error_size) result.err.erase(0, result.err.size() - kept_error_size);
}

ProcessResult run_process(const Process& process) {
  const InterruptScope scope;
  if (!process.is_cleanup) check_interrupt();
  Process marked = process;
  std::optional<ScopedTrace> trace;
  if (!process.is_cleanup && !process.starts_daemon) {
    const std::string mark = random_hex(24);
    if (!marked.variables) marked.variables = current_variables();
    (*marked.variables)[process_mark_variable] = mark;
    trace.emplace(Trace{process_trace, mark});
  }
  ProcessResult result = run_child(marked);
  if (!process.is_cleanup) check_interrupt();
  return result;
}

std::string run_checked(const Process& process, const std::string& hint) {
  ProcessResult result = run_process(process);
  if (result.ok()) return std::move(result.out);
  throw process_failure(process, result, hint);
}

Error process_failure(const Process& process, const ProcessResult& result, const std::string& hint) {
  constexpr size_t quoted_lines = 12;
  constexpr size_t quoted_size = 64 << 10;
  // Masked before it is cut, so that no secret is cut in two.
  const std::string output = mask_secrets(trim(result.err.empty() ? result.out : result.err));
  const Strings lines = split_lines(output.substr(output.size() - std::min(output.size(), quoted_size)));
  std::string message = fmt::format("{} {}", fs::path(process.argv.at(0)).filename().string(), result.ending());
  for (size_t i = lines.size() - std::min(lines.size(), quoted_lines); i < lines.size(); ++i) {
    message += "\n  " + lines[i];
  }
  return Error(mask_secrets(message), hint);
}

std::string command_line(const Strings& argv) {
  return join(mapped(argv, shell_quote), " ");
}

std::string command_for_user(const Strings& argv) {
  return on_windows ? windows_command_line(argv) : command_line(argv);
}

// Backslashes are doubled only before a quote, which is then escaped with one more.
std::string windows_command_line(const Strings& argv) {
  Strings words;
  for (const std::string& word : argv) {
    if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) {
      words.push_back(word);
      continue;
    }
    std::string quoted = "\"";
    size_t backslashes = 0;
    for (const char c : word) {
      if (c == '"') quoted.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      quoted += c;
    }
    words.push_back(quoted.append(backslashes, '\\') + '"');
  }
  return join(words, " ");
}

}  // namespace wheelyard
