#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "base/os/os.hpp"
#include "base/os/traces.hpp"
#include "base/os/windows.hpp"

namespace wheelyard::windows {

std::wstring wide(std::string_view utf8) {
  std::wstring text(utf8.size(), L'\0');
  const auto size = static_cast<int>(utf8.size());
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it gets the size
  text.resize(::MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, text.data(), size));
  return text;
}

std::string narrow(std::wstring_view utf16) {
  std::string text(3 * utf16.size(), '\0');
  text.resize(::WideCharToMultiByte(CP_UTF8, 0, utf16.data(), static_cast<int>(utf16.size()), text.data(),
                                    static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

std::wstring extended_path(const std::filesystem::path& path) {
  if (path.native().starts_with(LR"(\\?\)")) return path.native();
  std::wstring full =
      fetch_text([&](wchar_t* buffer, DWORD size) { return ::GetFullPathNameW(path.c_str(), size, buffer, nullptr); });
  if (full.empty() || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::vector<std::pair<std::string, std::string>> all_variables() {
  std::vector<std::pair<std::string, std::string>> variables;
  wchar_t* block = ::GetEnvironmentStringsW();
  for (std::wstring_view entry = block; !entry.empty(); entry = entry.data() + entry.size() + 1) {
    // Names that start with "=" are internal to cmd.
    const size_t equals = entry.find(L'=');
    if (equals == 0 || equals == std::wstring_view::npos) continue;
    variables.emplace_back(narrow(entry.substr(0, equals)), narrow(entry.substr(equals + 1)));
  }
  ::FreeEnvironmentStringsW(block);
  return variables;
}

}  // namespace wheelyard::windows

namespace wheelyard::os {
namespace {

using windows::extended_path;
using windows::OwnedHandle;

// As under POSIX, an open file can be read, replaced and removed by others.
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr size_t largest_transfer = size_t{1} << 30;

HANDLE native(Handle file) {
  return reinterpret_cast<HANDLE>(file);  // NOLINT(performance-no-int-to-ptr)
}

HANDLE open_file(const fs::path& path, DWORD access, DWORD disposition, DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  return ::CreateFileW(extended_path(path).c_str(), access, share_all, nullptr, disposition, flags, nullptr);
}

OVERLAPPED position(uint64_t offset) {
  OVERLAPPED at{};
  at.Offset = static_cast<DWORD>(offset);
  at.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return at;
}

int64_t read_from(Handle file, std::span<char> out, OVERLAPPED* at) {
  DWORD count = 0;
  if (::ReadFile(native(file), out.data(), std::min(out.size(), largest_transfer), &count, at) != 0) return count;
  return ::GetLastError() == ERROR_HANDLE_EOF || ::GetLastError() == ERROR_BROKEN_PIPE ? 0 : -1;
}

// Virus scanners and indexers open new files for a moment, and meanwhile they cannot be moved or removed.
template <class Attempt>
bool retry_while_in_use(Attempt attempt) {
  for (DWORD pause = 1; !attempt(); pause *= 2) {
    const DWORD cause = ::GetLastError();
    if (pause > 500 || (cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION)) return false;
    ::Sleep(pause);
  }
  return true;
}

bool set_delete_on_close(HANDLE file, bool enabled) {
  FILE_DISPOSITION_INFO info{static_cast<BOOLEAN>(enabled)};
  return ::SetFileInformationByHandle(file, FileDispositionInfo, &info, sizeof info) != 0;
}

// Some file servers refuse writes to a file that is marked for removal.
bool is_on_local_disk(const fs::path& path) {
  return ::GetDriveTypeW((path.root_name() / L"\\").c_str()) == DRIVE_FIXED;
}

// Since Windows 10 1607, NTFS can replace a file that is open. MoveFileEx does not use that feature.
bool rename_over_open_file(const fs::path& from, const fs::path& to) {
  constexpr DWORD replace_as_posix = 0x1 | 0x2;
  constexpr int file_rename_info_ex = 22;
  const OwnedHandle file(open_file(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT));
  if (!file) return false;
  const std::wstring name = extended_path(to);
  const size_t name_size = name.size() * sizeof(wchar_t);
  std::vector<char> buffer(sizeof(FILE_RENAME_INFO) + name_size);
  std::memcpy(buffer.data(), &replace_as_posix, sizeof replace_as_posix);
  reinterpret_cast<FILE_RENAME_INFO*>(buffer.data())->FileNameLength = name_size;
  std::memcpy(buffer.data() + offsetof(FILE_RENAME_INFO, FileName), name.data(), name_size);
  return ::SetFileInformationByHandle(file.get(), static_cast<FILE_INFO_BY_HANDLE_CLASS>(file_rename_info_ex),
                                      buffer.data(), buffer.size()) != 0;
}

// Not fs::remove_all: MinGW's takes a junction or a link for the folder that it points to, and would empty that.
bool remove_entry(const std::wstring& path) {
  const DWORD attributes = ::GetFileAttributesW(path.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) {
    return ::GetLastError() == ERROR_FILE_NOT_FOUND || ::GetLastError() == ERROR_PATH_NOT_FOUND;
  }
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) {
    ::SetFileAttributesW(path.c_str(), attributes & ~DWORD{FILE_ATTRIBUTE_READONLY});
  }
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
    return retry_while_in_use([&] { return ::DeleteFileW(path.c_str()) != 0; });
  std::vector<std::wstring> names;
  WIN32_FIND_DATAW entry;
  HANDLE search = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 ? INVALID_HANDLE_VALUE
                                                                   : ::FindFirstFileW((path + L"\\*").c_str(), &entry);
  if (search != INVALID_HANDLE_VALUE) {
    for (bool more = true; more; more = ::FindNextFileW(search, &entry) != 0) names.emplace_back(entry.cFileName);
    ::FindClose(search);
  }
  const auto remove = [&](const std::wstring& name) {
    return name == L"." || name == L".." || remove_entry(path + L"\\" + name);
  };
  return std::ranges::all_of(names, remove) &&
         retry_while_in_use([&] { return ::RemoveDirectoryW(path.c_str()) != 0; });
}

std::optional<std::pair<DWORD, DWORD>> file_number(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION facts;
  if (::GetFileInformationByHandle(file, &facts) == 0) return std::nullopt;
  return std::pair(facts.nFileIndexHigh, facts.nFileIndexLow);
}

// A locked byte cannot be read, so the lock is on a byte far past the end of any file.
constexpr uint64_t locked_byte = uint64_t{1} << 62;

std::atomic<void (*)(int)> interrupt_handler = nullptr;

BOOL WINAPI on_console_event(DWORD event) {
  constexpr int sigint = 2;
  constexpr int sigterm = 15;
  void (*handler)(int) = interrupt_handler;
  if (handler == nullptr) return FALSE;
  handler(event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? sigint : sigterm);
  return TRUE;
}

}  // namespace

std::error_code last_error() {
  return {static_cast<int>(::GetLastError()), std::system_category()};
}

Handle open_to_read(const fs::path& path, bool /*may_wait*/) {
  // With this flag a folder opens too, so that the error can say that it is not a file.
  return reinterpret_cast<Handle>(open_file(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

std::optional<uint64_t> regular_size(Handle file) {
  BY_HANDLE_FILE_INFORMATION facts;
  if (::GetFileType(native(file)) != FILE_TYPE_DISK || ::GetFileInformationByHandle(native(file), &facts) == 0 ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return std::nullopt;
  }
  return uint64_t{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow;
}

int64_t read_at(Handle file, uint64_t offset, std::span<char> out) {
  OVERLAPPED at = position(offset);
  return read_from(file, out, &at);
}

int64_t read_next(Handle file, std::span<char> out) {
  return read_from(file, out, nullptr);
}

int64_t write_at(Handle file, uint64_t offset, std::string_view bytes) {
  OVERLAPPED at = position(offset);
  DWORD count = 0;
  if (::WriteFile(native(file), bytes.data(), std::min(bytes.size(), largest_transfer), &count, &at) == 0) return -1;
  return count;
}

bool sync(Handle file) {
  return ::FlushFileBuffers(native(file)) != 0;
}

bool close(Handle file) {
  return ::CloseHandle(native(file)) != 0;
}

Draft create_draft(const fs::path& spare_name, unsigned /*mode*/) {
  note_trace({temporary_trace, spare_name.string()});
  Draft draft{no_handle, spare_name};
  const bool is_local = is_on_local_disk(spare_name);
  draft.file = reinterpret_cast<Handle>(open_file(spare_name, GENERIC_WRITE | DELETE, CREATE_NEW));
  if (draft.file != no_handle && is_local) set_delete_on_close(native(draft.file), true);
  return draft;
}

bool publish_draft(Draft& draft, const fs::path& target, const fs::path& /*spare_name*/) {
  set_delete_on_close(native(draft.file), false);
  if (!close(std::exchange(draft.file, no_handle))) return false;
  const std::error_code error = os::rename(draft.name, target);
  ::SetLastError(error.value());
  return !error;
}

std::error_code rename(const fs::path& from, const fs::path& to) {
  const bool moved = retry_while_in_use([&] {
    if (::MoveFileExW(extended_path(from).c_str(), extended_path(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0)
      return true;
    const DWORD cause = ::GetLastError();
    if (rename_over_open_file(from, to)) return true;
    ::SetLastError(cause);
    return false;
  });
  return moved ? std::error_code() : last_error();
}

std::error_code remove_tree(const fs::path& path) {
  std::wstring name = extended_path(path);
  if (name.ends_with(L'\\')) name.pop_back();
  return path.empty() || remove_entry(name) ? std::error_code() : last_error();
}

// It inherits its parent's permissions, and on Windows the temporary folder is private to the user.
bool make_private_folder(const fs::path& path) {
  return ::CreateDirectoryW(extended_path(path).c_str(), nullptr) != 0;
}

std::FILE* open_stream(const fs::path& path) {
  HANDLE file = open_file(path, GENERIC_WRITE, CREATE_ALWAYS);
  if (file == INVALID_HANDLE_VALUE) return nullptr;
  return ::_fdopen(::_open_osfhandle(reinterpret_cast<intptr_t>(file), _O_WRONLY | _O_NOINHERIT), "wb");
}

Locking try_lock(const fs::path& path, bool shared, Handle& file) {
  OwnedHandle opened;
  // A file that was removed while it was open denies access until it is closed.
  const auto open = [&] {
    opened.reset(open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS));
    return static_cast<bool>(opened);
  };
  if (!retry_while_in_use(open)) return Locking::failed;
  OVERLAPPED at = position(locked_byte);
  if (::LockFileEx(opened.get(), LOCKFILE_FAIL_IMMEDIATELY | (shared ? 0 : LOCKFILE_EXCLUSIVE_LOCK), 0, 1, 0, &at) ==
      0) {
    return ::GetLastError() == ERROR_LOCK_VIOLATION ? Locking::busy : Locking::failed;
  }
  const OwnedHandle named(open_file(path, 0, OPEN_EXISTING));
  if (!named || file_number(named.get()) != file_number(opened.get())) return Locking::stale;
  file = reinterpret_cast<Handle>(opened.release());
  return Locking::held;
}

void unlock_and_close(Handle file) {
  // After closing alone, Windows may release the lock with a delay.
  OVERLAPPED at = position(locked_byte);
  ::UnlockFileEx(native(file), 0, 1, 0, &at);
  close(file);
}

std::optional<std::string> variable(const std::string& name) {
  const std::wstring key = windows::wide(name);
  if (::GetEnvironmentVariableW(key.c_str(), nullptr, 0) == 0) return std::nullopt;
  return windows::narrow(windows::fetch_text(
      [&](wchar_t* buffer, DWORD size) { return ::GetEnvironmentVariableW(key.c_str(), buffer, size); }));
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(native(::_get_osfhandle(::_fileno(stream))), &mode) != 0 &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

unsigned terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen;
  if (::GetConsoleScreenBufferInfo(::GetStdHandle(STD_ERROR_HANDLE), &screen) == 0) return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

void catch_interrupts(void (*handler)(int)) {
  interrupt_handler = handler;
  ::SetConsoleCtrlHandler(on_console_event, handler != nullptr ? TRUE : FALSE);
}

}  // namespace wheelyard::os
