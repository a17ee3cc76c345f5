#pragma once

// Reads a zip archive, which may be damaged or hostile.

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "zip/stream.hpp"

namespace wheelyard::zip {

enum class Method : uint16_t { stored = 0, deflated = 8 };

struct Entry {
  std::string name;  // UTF-8; a folder's ends in "/"
  Method method = Method::stored;
  uint32_t crc = 0;
  uint32_t dos_time = 0;  // the date in the upper half
  unsigned mode = 0644;   // permission bits
  uint8_t file_type = 0;  // the bits above those, as Unix has them; 0 if the archive has none
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
  uint64_t limit = 0;  // the offset of the next member, or of the central directory

  bool is_folder() const { return name.ends_with('/'); }
  bool is_marked_regular() const { return file_type == 010; }
  bool is_link() const { return file_type == 012; }
};

// A member whose content has been read once and found to match its sizes and CRC.
struct Verified {
  std::shared_ptr<const ByteSource> content;
  std::shared_ptr<const IndexedStream> stream;  // null if the member is stored, or small enough to be held whole
};

// The constructor checks the central directory: no member may leave the root, repeat a name, overlap another or exceed
// the limits in docs/repair.md. Errors name the member. Safe to share among threads.
class Archive {
 public:
  explicit Archive(std::shared_ptr<const ByteSource> file);

  const std::shared_ptr<const ByteSource>& file() const { return file_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(const std::string& name) const;

  // The member's data as it is stored, without inflating it, and where that starts in the file.
  std::shared_ptr<const ByteSource> raw(const Entry& entry) const;
  uint64_t data_offset(const Entry& entry) const;
  // Passes the content to `consume`, in bounded memory, and checks it.
  Verified scan(const Entry& entry, const Consumer& consume) const;
  // The checked content of a member that is meant to be small, such as a metadata file.
  std::string read(const Entry& entry) const;
  // The first few places where the local headers disagree with the central directory. pip reads only the directory, but
  // uv unpacks a wheel from the local headers while it downloads, and refuses it. Also the odd headers that either of
  // them refuses. Rewriting the archive fixes them.
  std::vector<std::string> framing_faults() const;

 private:
  Verified scan_unnamed(const Entry& entry, const Consumer& consume) const;

  std::shared_ptr<const ByteSource> file_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> by_name_;
  uint64_t spacing_;
};

}  // namespace wheelyard::zip
