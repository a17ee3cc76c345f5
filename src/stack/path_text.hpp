#pragma once

// Paths as a stack file writes them. One file serves Linux, macOS and Windows, so the tests do not depend on the host.

#include <filesystem>
#include <string_view>

namespace wheelyard::stack {

// Whether it starts with a slash, a backslash, or a drive and one of those.
bool is_absolute_on_any_system(std::string_view path);
// "C:file" is neither absolute nor relative in this sense: on Windows it starts at the current folder of that drive.
bool is_relative_on_every_system(std::string_view path);

// The absolute, normalised path, without a trailing slash. A relative one starts at `root`, and "~/" is the user's
// home.
std::filesystem::path path_from(const std::filesystem::path& root, std::string_view written);

}  // namespace wheelyard::stack
