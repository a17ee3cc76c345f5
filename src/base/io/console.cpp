#include "base/io/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <mutex>

#include "base/error.hpp"
#include "base/os/os.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"

namespace wheelyard::console {
namespace {

std::mutex screen_mutex;
std::string status_lines;  // the ones on the screen, each with its newline
std::atomic<int> verbosity_level = 0;

bool write_and_flush(std::FILE* file, std::string_view text) {
  return (text.empty() || std::fwrite(text.data(), 1, text.size(), file) == text.size()) && std::fflush(file) == 0;
}

std::string erase_status() {
  return status_lines.empty() ? "" : fmt::format("\x1b[{}F\x1b[J", std::ranges::count(status_lines, '\n'));
}

}  // namespace

bool is_terminal(Stream stream) {
  return os::is_terminal(stream == Stream::out ? stdout : stderr) && get_env("TERM") != "dumb";
}

unsigned terminal_width() {
  const unsigned columns = os::terminal_columns();
  return columns > 0 ? columns : 80;
}

std::string styled(std::string_view text, Style style, Stream stream) {
  if (!is_terminal(stream) || get_env("NO_COLOR")) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void set_verbosity(int level) {
  verbosity_level = level;
}

int verbosity() {
  return verbosity_level;
}

void print(std::string_view text) {
  const std::scoped_lock lock(screen_mutex);
  write_and_flush(stderr, erase_status());
  if (!write_and_flush(stdout, text)) throw os_error("cannot write to standard output", errno);
  write_and_flush(stderr, status_lines);
}

void message(std::string_view text) {
  const std::scoped_lock lock(screen_mutex);
  write_and_flush(stderr, fmt::format("{}{}\n{}", erase_status(), text, status_lines));
}

void detail(std::string_view text) {
  if (verbosity() > 0) message(text);
}

void warning(std::string_view text) {
  message(fmt::format("{} {}", styled("warning:", Style::yellow), text));
}

void error(std::string_view text, std::string_view hint) {
  const std::string hint_line = hint.empty() ? "" : fmt::format("\n{} {}", styled("hint:", Style::cyan), hint);
  message(fmt::format("{} {}{}", styled("error:", Style::red), text, hint_line));
}

void set_status(std::string_view lines) {
  if (!is_terminal(Stream::err)) return;
  const std::scoped_lock lock(screen_mutex);
  const std::string erase = erase_status();
  status_lines = lines;
  if (!lines.empty() && !lines.ends_with('\n')) status_lines += '\n';
  write_and_flush(stderr, erase + status_lines);
}

Progress::Progress(std::string label, uint64_t total_bytes)
    : label_(std::move(label)), total_(std::max<uint64_t>(total_bytes, 1)) {}

Progress::~Progress() {
  if (last_tick_ > 0) set_status("");
}

void Progress::advance(uint64_t bytes) {
  constexpr std::chrono::milliseconds tick_length{100};
  constexpr int64_t quiet_ticks = 3;
  constexpr uint64_t bar_width = 24;
  const uint64_t all = done_ += bytes;
  const uint64_t done = std::min(all, total_);
  const int64_t tick = (std::chrono::steady_clock::now() - start_) / tick_length;
  if (tick < quiet_ticks || last_tick_.exchange(tick) == tick) return;
  // A download may not tell its size.
  const std::string line = total_ == 0
                               ? human_size(all) + "  " + label_
                               : fmt::format("[{:<{}}] {:>3}% of {}  {}", std::string(done * bar_width / total_, '='),
                                             bar_width, done * 100 / total_, human_size(total_), label_);
  set_status(line.substr(0, terminal_width() - 1));
}

}  // namespace wheelyard::console
