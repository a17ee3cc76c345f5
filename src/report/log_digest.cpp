#include "report/log_digest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

namespace wheelyard::report {
namespace {

constexpr size_t max_line_length = 400;
constexpr size_t errors_in_excerpt = 4;
constexpr size_t context_after_error = 3;
constexpr size_t tail_after_errors = 8;
constexpr size_t tail_without_errors = 20;
constexpr size_t max_compiler_errors = 200;

struct CompilerError {
  std::string place;
  std::string message;
  size_t count = 1;
};

bool has_text(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

// "file:1:2: error: text" from GCC, Clang and Cython-like tools; "file(1): error: text" from nvcc;
// "file(1): error C2065: text" from MSVC; and the linkers' missing symbols.
std::optional<CompilerError> parse_compiler_error(std::string_view line) {
  line = trim(line);
  for (const std::string_view mark : {"undefined reference to ", "undefined symbol: ", "cannot find -l"}) {
    const size_t at = line.find(mark);
    if (at != std::string_view::npos && !has_text(line, "ImportError"))
      return CompilerError{"", std::string(line.substr(at))};
  }
  for (const std::string_view mark : {": fatal error", ": error"}) {
    const size_t at = line.find(mark);
    if (at == std::string_view::npos || at == 0) continue;
    const size_t before_number = line.find_last_not_of("0123456789", at - 1);
    if (before_number == std::string_view::npos) continue;
    const bool is_position = line[at - 1] == ')' || (before_number < at - 1 && line[before_number] == ':');
    if (is_position) return CompilerError{std::string(line.substr(0, at)), std::string(line.substr(at + 2))};
  }
  return std::nullopt;
}

// The errors of other tools. They are often followed by pages of output from the tool that called them.
bool is_other_error(std::string_view line) {
  constexpr std::array<std::string_view, 7> starts{
      "CMake Error", "error[", "error: ", "ERROR: ", "E   ", "FAILED ", "fatal: "};
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); }) ||
         has_text(line, ": ERROR: ") || line.ends_with(": command not found");
}

class LogScanner {
 public:
  void add_line(std::string_view raw) {
    std::string line = plain_line(raw);
    if (trim(line).empty()) return;
    ++line_number_;
    const auto error = parse_compiler_error(line);
    const bool is_new_error = error ? count_error(*error) : is_other_error(line);
    if (is_new_error && errors_shown_ < errors_in_excerpt) {
      ++errors_shown_;
      show_until_ = line_number_ + context_after_error;
    }
    if (line_number_ <= show_until_) shown_[line_number_] = line;
    tail_.push_back(std::move(line));
    if (tail_.size() > tail_without_errors) tail_.pop_front();
  }

  LogDigest finish() {
    const size_t tail = std::min(tail_.size(), shown_.empty() ? tail_without_errors : tail_after_errors);
    for (size_t i = 0; i < tail; ++i) shown_[line_number_ - i] = tail_[tail_.size() - 1 - i];
    LogDigest digest;
    size_t last = 0;
    for (const auto& [number, line] : shown_) {
      if (last != 0 && number != last + 1) digest.excerpt.emplace_back("...");
      digest.excerpt.push_back(line);
      last = number;
    }
    for (const CompilerError& error : errors_) {
      digest.compiler_errors.push_back(fmt::format("{}{}{}{}", error.place, error.place.empty() ? "" : ": ",
                                                   error.message,
                                                   error.count > 1 ? fmt::format(" ({} times)", error.count) : ""));
    }
    return digest;
  }

 private:
  // Returns whether the message is new.
  bool count_error(const CompilerError& error) {
    if (CompilerError* known = find_by(errors_, &CompilerError::message, error.message)) {
      ++known->count;
      return false;
    }
    if (errors_.size() < max_compiler_errors) errors_.push_back(error);
    return true;
  }

  size_t line_number_ = 0;
  size_t errors_shown_ = 0;
  size_t show_until_ = 0;
  std::map<size_t, std::string> shown_;
  std::deque<std::string> tail_;
  std::vector<CompilerError> errors_;
};

}  // namespace

std::string plain_line(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  line.remove_prefix(line.rfind('\r') + 1);
  std::string plain;
  for (size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    if (line.substr(i).starts_with("\x1b[")) {
      for (i += 2; i < line.size() && (line[i] < '@' || line[i] > '~');) ++i;
    } else if (plain.size() >= max_line_length && (byte & 0xC0) != 0x80) {
      return plain + "...";
    } else if ((byte >= ' ' && byte != 0x7F) || byte == '\t') {
      plain += line[i];
    }
  }
  return plain;
}

LogDigest digest_log(const ByteSource& log) {
  // Colour codes can take several times the room of the text.
  constexpr size_t max_raw_line_length = 10 * max_line_length;
  LogScanner scanner;
  std::string line;
  for_each_piece(log, [&](std::string_view piece) {
    while (!piece.empty()) {
      const size_t end = piece.find('\n');
      line += piece.substr(0, std::min(end, max_raw_line_length - line.size()));
      if (end == std::string_view::npos) break;
      scanner.add_line(line);
      line.clear();
      piece.remove_prefix(end + 1);
    }
  });
  scanner.add_line(line);
  return scanner.finish();
}

}  // namespace wheelyard::report
