#pragma once

// Paths inside wheels and on other machines, which use "/" on every host. No function here reads the disk.

#include <string>
#include <string_view>

namespace wheelyard::posix {

// Without ".", empty parts, and ".." wherever it can be resolved. The empty path stands for the current folder.
std::string normal(std::string_view path);
std::string join(std::string_view folder, std::string_view path);
std::string folder_of(std::string_view path);
std::string name_of(std::string_view path);
// The path from the folder `base` to `target`, both normal and relative to one root; empty if they are the same.
std::string relative(std::string_view target, std::string_view base);
// Whether a normal relative path leads out of its root.
bool escapes(std::string_view path);

}  // namespace wheelyard::posix
