#pragma once

// Where an installer puts a wheel's members. An installed path is relative to the environment's prefix. It has a
// placeholder for the Python version, so that the paths of different wheels can be compared.

#include <optional>
#include <string>
#include <string_view>

namespace wheelyard::wheel {

inline constexpr std::string_view python_placeholder = "python3.X";
inline constexpr std::string_view site_packages = "lib/python3.X/site-packages";

std::string installed_path(std::string_view member);
// The path relative to site-packages; nothing if it is outside.
std::optional<std::string> within_site(const std::string& installed);
// Whether the member is installed into bin/.
bool is_script(std::string_view member);

// The installed folder that an entry of a binary's search path names, if the entry starts with $ORIGIN.
std::optional<std::string> expand_origin(std::string_view entry, std::string_view installed_binary);
// The reverse: the $ORIGIN entry that leads from `installed_binary` to `folder`.
std::string origin_entry(std::string_view folder, std::string_view installed_binary);
// What follows $ORIGIN or ${ORIGIN} in an entry that starts with it.
std::optional<std::string_view> after_origin(std::string_view entry);

}  // namespace wheelyard::wheel
