#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "zip/format.hpp"
#include "zip/stream.hpp"

namespace wheelyard::zip {

struct Entry {
  std::string name;  // UTF-8; a folder's ends in "/"
  Method method = Method::stored;
  uint32_t crc = 0;
  uint32_t dos_time = 0;  // the date in the upper half
  unsigned mode = 0644;   // permission bits
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
  uint64_t limit = 0;  // where the next thing in the archive starts

  bool is_folder() const { return name.ends_with('/'); }
};

// A member whose content has been read once and found to match its sizes and CRC.
struct Verified {
  std::shared_ptr<const ByteSource> content;
  std::shared_ptr<const IndexedStream> stream;  // null if the member is stored, or small enough to be held whole
};

// A zip archive whose directory is sound: no member leaves the root, repeats a name or overlaps another, and all are
// within the limits of docs/repair.md. Errors name the member. Safe to share among threads.
class Archive {
 public:
  explicit Archive(std::shared_ptr<const ByteSource> file);

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(const std::string& name) const;

  // The member's bytes as they lie in the archive.
  std::shared_ptr<const ByteSource> raw(const Entry& entry) const;
  // Passes the content to `consume`, in bounded memory, and checks it.
  Verified scan(const Entry& entry, const Consumer& consume) const;
  // The checked content of a member that is meant to be small, such as a metadata file.
  std::string read(const Entry& entry) const;
  // The first few reasons why an installer that reads from the start would refuse the archive; see "zip/framing.hpp".
  // Writing it anew mends them.
  std::vector<std::string> framing_faults() const;

 private:
  Verified scan_unnamed(const Entry& entry, const Consumer& consume) const;

  std::shared_ptr<const ByteSource> file_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> by_name_;
  uint64_t spacing_;
};

}  // namespace wheelyard::zip
