#pragma once

#include <map>

#include "zip/archive.hpp"

namespace wheelyard::zip {

struct Amendment {
  std::map<std::string, std::string> renamed;   // old name to new
  std::map<std::string, std::string> contents;  // of members that exist, by the new name
};

// The bytes of an archive that has these changes, with nothing copied: `file`, from which `archive` was read, followed
// by the changed members and a directory that lists them in place of the old ones.
std::shared_ptr<const ByteSource> amended(std::shared_ptr<const ByteSource> file, const Archive& archive,
                                          const Amendment& amendment);

}  // namespace wheelyard::zip
