#include "base/os/file_state.hpp"
#include "base/os/windows.hpp"

namespace wheelyard::os {

FileState state_of(const std::filesystem::path& path) {
  using enum FileState::Kind;
  const windows::OwnedHandle handle(::CreateFileW(windows::extended_path(path).c_str(), FILE_READ_ATTRIBUTES,
                                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  BY_HANDLE_FILE_INFORMATION about{};
  FILE_BASIC_INFO times{};
  if (!handle || ::GetFileInformationByHandle(handle.get(), &about) == 0 ||
      ::GetFileInformationByHandleEx(handle.get(), FileBasicInfo, &times, sizeof times) == 0) {
    return {};
  }
  // Windows counts in steps of 100 nanoseconds from 1601.
  const auto nanoseconds = [](LARGE_INTEGER time) { return (time.QuadPart - 116'444'736'000'000'000) * 100; };
  // Links are followed, as MinGW's std::filesystem does.
  return {.kind = (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? folder : file,
          .mode = 0666,
          .size = uint64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow,
          .id = uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow,
          .modified = nanoseconds(times.LastWriteTime),
          .changed = nanoseconds(times.ChangeTime)};
}

FileState state_behind_links(const std::filesystem::path& path) {
  return state_of(path);
}

OpenFolder::OpenFolder(std::filesystem::path path) : path_(std::move(path)) {}

OpenFolder::~OpenFolder() = default;

FileState OpenFolder::state_of(const std::string& name) const {
  return os::state_of(path_ / name);
}

FileState OpenFolder::state_behind_links(const std::string& name) const {
  return state_of(name);
}

bool OpenFolder::link(const std::string& name, const OpenFolder& to, const std::string& new_name) const {
  std::error_code error;
  std::filesystem::create_hard_link(path_ / name, to.path_ / new_name, error);
  return !error;
}

void OpenFolder::remove(const std::string& name) const {
  std::error_code ignored;
  std::filesystem::remove(path_ / name, ignored);
}

bool clone_file(const std::filesystem::path& /*from*/, const std::filesystem::path& /*to*/) {
  return false;
}

// NTFS may put off writing an access time for an hour.
void mark_unread(const std::filesystem::path& /*path*/) {}

bool is_marked_unread(const std::filesystem::path& /*path*/) {
  return false;
}

}  // namespace wheelyard::os
