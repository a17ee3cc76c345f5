#pragma once

// A view of an archive in which some members are renamed or replaced. Nothing is written or copied.

#include <map>

#include "zip/archive.hpp"

namespace wheelyard::zip {

struct Amendment {
  std::map<std::string, std::string> renamed;   // old name to new
  std::map<std::string, std::string> contents;  // new content for existing members, by the new name
};

// The bytes of the changed archive: all of the old one, then the changed members, then a new central directory.
std::shared_ptr<const ByteSource> amended(const Archive& archive, const Amendment& amendment);

}  // namespace wheelyard::zip
