#pragma once

// Opens a wheel: its file name, zip directory, METADATA and WHEEL are read at once, and the other members on demand.

#include <memory>
#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "packaging/metadata.hpp"
#include "packaging/tag.hpp"
#include "zip/archive.hpp"

namespace wheelyard::zip {
class ContentCache;
}

namespace wheelyard::wheel {

// Errors name the file. Safe to share among threads.
class Wheel {
 public:
  explicit Wheel(const fs::path& path);
  // `path` only supplies the name.
  Wheel(fs::path path, std::shared_ptr<const ByteSource> content);

  const fs::path& path() const { return path_; }
  std::string file_name() const { return path_.filename().string(); }
  const packaging::WheelName& name() const { return name_; }
  const zip::Archive& archive() const { return *archive_; }

  // The name of the .dist-info folder, and that of the .data folder, which need not exist.
  const std::string& dist_info() const { return dist_info_; }
  std::string data_folder() const;
  const packaging::Metadata& metadata() const { return metadata_; }
  const packaging::Metadata& wheel_file() const { return wheel_file_; }

  // The names of the members that are not folders.
  Strings files() const;
  // The content of a small member, if there is one.
  std::optional<std::string> read(const std::string& member) const;
  // Archive::scan, with errors that name the wheel.
  zip::Verified scan(const zip::Entry& entry, const zip::Consumer& consume) const;

  // From now on, what is learnt of large members is taken from that cache and kept there. Call it right after opening.
  void use_cache(std::shared_ptr<const zip::ContentCache> cache);
  const zip::ContentCache* cache() const { return cache_.get(); }
  // The same only for members of the same name and compressed bytes. Empty if the member is not to be cached.
  std::string content_key(const zip::Entry& entry) const;

 private:
  fs::path path_;
  packaging::WheelName name_;
  std::shared_ptr<const zip::Archive> archive_;
  std::string dist_info_;
  packaging::Metadata metadata_;
  packaging::Metadata wheel_file_;
  std::shared_ptr<const zip::ContentCache> cache_;
  std::string identity_;  // of the file; see ContentCache::identity_of
};

}  // namespace wheelyard::wheel
