#pragma once

// Results go to standard output; progress and messages to standard error. Safe to call from any thread.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace wheelyard::console {

enum class Stream { out, err };
enum class Style { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

bool is_terminal(Stream stream);
unsigned terminal_width();
// `text` in colour if the stream is a terminal and NO_COLOR is unset; otherwise unchanged.
std::string styled(std::string_view text, Style style, Stream stream = Stream::err);

void set_verbosity(int level);
int verbosity();

// Writes `text` as it is to standard output.
void print(std::string_view text);
// Each writes one message, with its newline, to standard error. `detail` shows only under -v.
void message(std::string_view text);
void detail(std::string_view text);
void warning(std::string_view text);
void error(std::string_view text, std::string_view hint = {});

// Lines that stay below the messages until replaced; empty text removes them. They show only on a terminal.
// Each line must fit the terminal's width.
void set_status(std::string_view lines);

// A progress bar, which appears only if the work takes more than a moment.
class Progress {
 public:
  Progress(std::string label, uint64_t total_bytes);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(uint64_t bytes);

 private:
  std::string label_;
  uint64_t total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> done_ = 0;
  std::atomic<int64_t> last_tick_ = 0;
};

}  // namespace wheelyard::console
