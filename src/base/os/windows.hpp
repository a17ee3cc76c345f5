#pragma once

// Helpers for calling the Windows API. Only the *_windows.cpp files include this.

#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wheelyard::windows {

std::wstring wide(std::string_view utf8);
std::string narrow(std::wstring_view utf16);
// The "\\?\" form of a path, which has no limit of 260 characters, whatever the system's setting.
std::wstring extended_path(const std::filesystem::path& path);
// The names and values of this process's environment variables.
std::vector<std::pair<std::string, std::string>> all_variables();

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

// Gets the text from a function that takes a buffer and its size, and that returns the size needed if it is too small.
template <class Call>
std::wstring fetch_text(Call call) {
  std::wstring text(MAX_PATH, L'\0');
  DWORD length = 0;
  while ((length = call(text.data(), static_cast<DWORD>(text.size()))) >= text.size()) text.resize(2 * size_t{length});
  text.resize(length);
  return text;
}

}  // namespace wheelyard::windows
