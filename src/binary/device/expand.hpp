#pragma once

// Decompresses no more of device code than a question needs, and within limits.

#include <functional>

#include "binary/device/code.hpp"

namespace wheelyard::binary::device {

// What is asked of an image stands near its start. So at most this much of it is read, and expanded to at most this.
inline constexpr uint64_t max_stored_prefix = 4 << 20;
inline constexpr uint64_t max_expanded_prefix = 16 << 20;

// What one file may cost in all, so that a small one cannot take minutes or gigabytes. Both functions throw an Error.
class Budget {
 public:
  explicit Budget(uint64_t file_size) : bytes_left_(4 * max_expanded_prefix + 64 * file_size) {}

  void count_expanded(uint64_t bytes);
  void count_entry();

 private:
  uint64_t bytes_left_;
  uint64_t entries_ = 0;
};

struct Payload {
  std::string_view stored;  // may be only its start
  Compression compression = Compression::none;
  uint64_t expanded_size = 0;
};

// Shows `is_enough` ever longer starts of the content, until it returns true, the content ends or a limit is reached.
// Throws if the data is damaged.
void expand_until(const Payload& payload, Budget& budget, const std::function<bool(std::string_view)>& is_enough);

// The text from `offset` on that can be a symbol's or a target's name, cut to a length that suits a message.
std::string name_at(std::string_view text, size_t offset);

}  // namespace wheelyard::binary::device
