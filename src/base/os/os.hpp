#pragma once

// The system calls under the rest of base/, implemented in os_posix.cpp and os_windows.cpp. After a failure (no_handle,
// false or a negative count), last_error() has the cause.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <system_error>

namespace wheelyard::os {

namespace fs = std::filesystem;

using Handle = intptr_t;
constexpr Handle no_handle = -1;

std::error_code last_error();

// With `may_wait`, reading a pipe waits for what its writer will send. Opening never waits.
Handle open_to_read(const fs::path& path, bool may_wait);
// Returns nothing unless it is a regular file.
std::optional<uint64_t> regular_size(Handle file);
int64_t read_at(Handle file, uint64_t offset, std::span<char> out);
int64_t read_next(Handle file, std::span<char> out);
int64_t write_at(Handle file, uint64_t offset, std::string_view bytes);
bool sync(Handle file);
bool close(Handle file);

// A file that is being written. Where the system allows, it vanishes if this process is killed.
struct Draft {
  Handle file = no_handle;
  fs::path name;  // empty while the file has no name
};
// `spare_name` is an unused name in the folder that the file will end up in.
Draft create_draft(const fs::path& spare_name, unsigned mode);
// Closes the file and gives it the name `target`. After a failure, the caller must discard what is left of it.
bool publish_draft(Draft& draft, const fs::path& target, const fs::path& spare_name);

// Replaces a file at `to`, even one that is open.
std::error_code rename(const fs::path& from, const fs::path& to);
// Read-only files and folders go too, and links are not followed.
std::error_code remove_tree(const fs::path& path);
// Fails if it exists. Only the current user may access it.
bool make_private_folder(const fs::path& path);
// A new or emptied file that children do not inherit and that is in binary mode.
std::FILE* open_stream(const fs::path& path);

enum class Locking { held, busy, stale, failed };  // stale: its last holder removed the file meanwhile
// Opens or makes the file and locks it without waiting. `file` is open only if the lock is held.
Locking try_lock(const fs::path& path, bool shared, Handle& file);
void unlock_and_close(Handle file);

std::optional<std::string> variable(const std::string& name);
// Whether the stream is a terminal that understands escape sequences.
bool is_terminal(std::FILE* stream);
// Of standard error; 0 if it is not known.
unsigned terminal_columns();

// Calls the function on Ctrl-C or a request to terminate, with the signal's POSIX number. Null removes the handler.
void catch_interrupts(void (*note)(int));

}  // namespace wheelyard::os
