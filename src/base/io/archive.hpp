#pragma once

// Reading source archives: tar with any compression, and zip. If everything lies in one top folder, that level is
// dropped.

#include <optional>
#include <string>

#include "base/io/file.hpp"

namespace wheelyard {

// `folder` must be missing or empty, and appears only when it is complete. Members that lead out of it are refused.
void unpack_archive(const fs::path& archive, const fs::path& folder);

// The content of one member, without unpacking the rest.
std::optional<std::string> read_archive_member(const fs::path& archive, const std::string& name);

}  // namespace wheelyard
