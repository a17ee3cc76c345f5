#pragma once

// Reads from a local wheel or sdist what publishing needs to know, and checks that the file is fit to publish.

#include <memory>
#include <string>

#include "publish/file_stamp.hpp"
#include "publish/index_file.hpp"

namespace wheelyard::publish {

struct SdistContents;

struct WheelFile {
  fs::path path;
  IndexFile entry;       // not yet listed
  std::string metadata;  // the bytes of METADATA or PKG-INFO
  uint64_t unpacked_size = 0;
  FileStamp stamp;
  std::shared_ptr<const SdistContents> sdist;  // null for a wheel

  // The SHA-256, in hex. Throws if the file has changed since it was described.
  std::string hash() const;
};

// Hashes the wheel and reads its metadata. Errors call it `shown_as`, if that is given, which has the same file name.
WheelFile describe_wheel(const fs::path& path, const fs::path& shown_as = {});
// The same, but leaves the entry's SHA-256 empty.
WheelFile describe_wheel_unhashed(const fs::path& path, const fs::path& shown_as = {});

// Throws if the wheel is malformed or its tags are false. That reads every member.
void require_sound_wheel(const fs::path& path);

}  // namespace wheelyard::publish
