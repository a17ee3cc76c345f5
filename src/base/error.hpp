#pragma once

// The exception that all of wheelyard throws, and helpers that say where it happened.

#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace wheelyard {

// The message says what failed, where and why; the hint says what to do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string message, std::string hint = {}, int exit_code = 1)
      : std::runtime_error(message), message_(std::move(message)), hint_(std::move(hint)), exit_code_(exit_code) {}

  const char* what() const noexcept override { return message_.c_str(); }
  // The message as first thrown, and the contexts that `add_context` has put before it, outermost first.
  const char* cause() const noexcept { return std::runtime_error::what(); }
  const std::vector<std::string>& contexts() const { return contexts_; }
  const std::string& hint() const { return hint_; }
  int exit_code() const { return exit_code_; }

  // Puts "context: " before the message, and supplies a hint if there is none yet.
  void add_context(std::string_view context, std::string_view fallback_hint = {});

 private:
  std::string message_;
  std::vector<std::string> contexts_;
  std::string hint_;
  int exit_code_;
};

// Bad usage or a bad stack file: exit code 2.
class UsageError : public Error {
 public:
  explicit UsageError(std::string message, std::string hint = {}) : Error(std::move(message), std::move(hint), 2) {}
};

// An Error for a failed system call: "<action>: <what errno says>".
Error os_error(std::string_view action, int error_number);
Error os_error(std::string_view action, const std::error_code& cause);

// Runs `body`; an Error that leaves it gains the context, such as the name of the file being read.
template <class Body>
decltype(auto) with_context(std::string_view context, Body&& body, std::string_view fallback_hint = {}) {
  try {
    return std::forward<Body>(body)();
  } catch (Error& error) {
    error.add_context(context, fallback_hint);
    throw;
  }
}

}  // namespace wheelyard
