#pragma once

// For the *_windows.cpp files alone.

#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace wheelyard::windows {

std::wstring wide(std::string_view utf8);
std::string narrow(std::wstring_view utf16);

class OwnedHandle {
 public:
  explicit OwnedHandle(HANDLE handle = nullptr) { reset(handle); }
  ~OwnedHandle() { reset(); }
  OwnedHandle(const OwnedHandle&) = delete;
  OwnedHandle& operator=(const OwnedHandle&) = delete;

  // Leaves the last error as it is.
  void reset(HANDLE handle = nullptr) {
    const DWORD cause = ::GetLastError();
    if (handle_ != nullptr) ::CloseHandle(handle_);
    handle_ = handle == INVALID_HANDLE_VALUE ? nullptr : handle;
    ::SetLastError(cause);
  }
  HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_ = nullptr;
};

// The text of a call that takes a buffer and its size, and returns the size that it needs if that is too small.
template <class Call>
std::wstring fetch_text(Call call) {
  std::wstring text(MAX_PATH, L'\0');
  DWORD length = 0;
  while ((length = call(text.data(), static_cast<DWORD>(text.size()))) >= text.size()) text.resize(2 * size_t{length});
  text.resize(length);
  return text;
}

}  // namespace wheelyard::windows
