#pragma once

// A thread that is joined when it is destroyed. The libc++ of Xcode 16 has no std::jthread.

#include <functional>
#include <thread>
#include <utility>

namespace wheelyard {

class JoiningThread {
 public:
  JoiningThread() = default;
  explicit JoiningThread(std::function<void()> body) : thread_(std::move(body)) {}
  JoiningThread(JoiningThread&&) noexcept = default;
  JoiningThread& operator=(JoiningThread&& other) noexcept {
    join();
    thread_ = std::move(other.thread_);
    return *this;
  }
  ~JoiningThread() { join(); }

  bool joinable() const { return thread_.joinable(); }
  void join() {
    if (joinable()) thread_.join();
  }

 private:
  std::thread thread_;
};

}  // namespace wheelyard
