#include "base/io/log.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

constexpr size_t log_tail_size = 16 << 10;
constexpr size_t longest_held_line = 256 << 10;

std::mutex secrets_mutex;
Strings registered_secrets;  // longest first, so that a secret which holds another is masked whole

// A user name without a password is masked too, because it may be a token. The exception is the user in an ssh URL.
std::string mask_url_credentials(std::string_view text) {
  std::string masked;
  for (size_t at = 0; (at = text.find("://")) != std::string_view::npos;) {
    const bool is_ssh = text.substr(0, at).ends_with("ssh");
    masked += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const size_t length = text.substr(0, text.find_first_of("/?# \t\r\n\"'<>")).rfind('@');
    if (length == std::string_view::npos || (is_ssh && !contains(text.substr(0, length), ':'))) continue;
    masked += "***";
    text.remove_prefix(length);
  }
  return masked.append(text);
}

// Just past the last line break; 0 if there is none. Unlike find_last_of, `find` is quick on a text that has none.
size_t end_of_whole_lines(std::string_view text) {
  const bool has_break = text.find('\n') != std::string_view::npos || text.find('\r') != std::string_view::npos;
  return has_break ? text.find_last_of("\r\n") + 1 : 0;
}

}  // namespace

void add_secret(std::string_view value) {
  const std::lock_guard lock(secrets_mutex);
  // Logs are masked a line at a time. Very short lines of a long secret, such as JSON's braces, are left out.
  const Strings lines = split_lines(value);
  for (const std::string& line : lines) {
    const std::string_view secret = trim(line);
    if (secret.size() < (lines.size() > 1 ? 4U : 1U)) continue;
    add_unique(registered_secrets, secret);
    add_unique(registered_secrets, percent_encode(secret));
  }
  std::ranges::sort(registered_secrets, std::greater(), &std::string::size);
}

std::string mask_secrets(std::string_view text) {
  std::string masked(text);
  const std::lock_guard lock(secrets_mutex);
  for (const std::string& secret : registered_secrets) masked = replace_all(masked, secret, "***");
  return mask_url_credentials(masked);
}

Log::Log(fs::path path) : path_(std::move(path)) {
  make_folders(fs::absolute(path_).parent_path());
  file_ = os::open_stream(path_);
  if (file_ == nullptr) throw os_error("cannot write " + path_.string(), os::last_error());
}

Log::~Log() {
  flush();
  if (file_ != nullptr) std::fclose(file_);
}

// A log that cannot be written does not fail the work that it describes.
void Log::emit(size_t length) {
  const std::string masked = mask_secrets(std::string_view(pending_).substr(0, length));
  pending_.erase(0, length);
  if (file_ != nullptr) {
    std::fwrite(masked.data(), 1, masked.size(), file_);
    std::fflush(file_);
  }
  tail_ += masked;
  if (tail_.size() > 2 * log_tail_size) tail_.erase(0, tail_.size() - log_tail_size);
}

void Log::write(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  pending_ += bytes;
  if (const size_t end = end_of_whole_lines(bytes); end > 0) emit(pending_.size() - bytes.size() + end);
  if (pending_.size() > longest_held_line) {
    // Mask before cutting the line, and hold back enough of it to include any secret that has only partly arrived.
    pending_ = mask_secrets(pending_);
    emit(pending_.size() - std::min(pending_.size(), longest_held_line / 2));
  }
}

void Log::line(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (!pending_.empty()) pending_ += '\n';
  pending_.append(text).push_back('\n');
  emit(pending_.size());
}

void Log::flush() {
  const std::lock_guard lock(mutex_);
  if (pending_.empty()) return;
  pending_ += '\n';
  emit(pending_.size());
}

std::string Log::tail(size_t lines) const {
  const std::lock_guard lock(mutex_);
  Strings all = split_lines(tail_);
  if (all.size() > lines) all.erase(all.begin(), all.end() - static_cast<ptrdiff_t>(lines));
  return join(all, "\n");
}

}  // namespace wheelyard
