#pragma once

// Reads a local sdist: what it says about itself, and whether installers can unpack it.

#include <optional>
#include <string>
#include <vector>

#include "base/io/archive.hpp"

namespace wheelyard::publish {

struct SdistContents {
  std::vector<TarEntry> members;
  std::string top;       // the folder that holds them all
  std::string pkg_info;  // the bytes of PKG-INFO
  std::optional<std::string> pyproject;
};

// Throws unless it is a tar file with one top folder that has a PKG-INFO, and nothing in it leads out of that folder.
SdistContents read_sdist(const fs::path& path);
// Throws unless the file is a whole gzip stream with the right checksum. libarchive checks neither.
void require_sound_gzip(const fs::path& path);
// Equal for two sdists with the same files, whatever their times, owners and order.
std::string sdist_content_digest(const fs::path& path);

}  // namespace wheelyard::publish
