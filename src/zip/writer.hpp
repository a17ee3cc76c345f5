#pragma once

// Writes a zip archive, with ZIP64 records where they are needed, or amends one without writing it.

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "base/io/file.hpp"
#include "base/io/hash.hpp"
#include "zip/archive.hpp"
#include "zip/kept_pieces.hpp"
#include "zip/splice.hpp"

namespace wheelyard::zip {

// Converts seconds since 1970, UTC, to zip's date and time, clamped to the years 1980 to 2107.
uint32_t to_dos_time(int64_t seconds);

struct Header {
  std::string name;
  unsigned mode = 0644;
  uint32_t dos_time = to_dos_time(0);
};

struct WriterOptions {
  int level = 5;                           // libdeflate's 5 is within 1% of zlib's 6 in size
  unsigned threads = 0;                    // 0 means one per core
  std::function<void(uint64_t)> progress;  // called with each amount of content written
  const ContentCache* cache = nullptr;     // for the members that have a key
};

// Members are queued, then compressed on all cores and written in the order given. The bytes do not depend on the
// number of threads. Each `add` returns the member's number.
class Writer {
 public:
  explicit Writer(AtomicFile& out, WriterOptions options = {}) : out_(out), options_(std::move(options)) {}

  size_t add_folder(const Header& header);
  size_t add(const Header& header, std::shared_ptr<const ByteSource> content, Method method = Method::deflated,
             ContentKey key = {});
  // Copies the compressed bytes of a member that has been verified. The archive must outlive the next flush.
  size_t add_copy(const Header& header, const Archive& archive, const Entry& entry);
  // Writes the patched content, compressing only around the edits.
  size_t add_spliced(const Header& header, std::shared_ptr<const IndexedStream> stream, Patch patch);

  // Writes all that is queued.
  void flush();
  // After a flush: the SHA-256 of a member that was not copied, and the size of any.
  const std::string& sha256_of(size_t member) const { return members_[member].sha256; }
  uint64_t size_of(size_t member) const { return members_[member].entry.size; }
  // Flushes, and writes the central directory. The caller commits the file.
  void finish();

 private:
  struct Member {
    Entry entry;
    std::string sha256;
    // Until it is written:
    std::function<std::shared_ptr<const ByteSource>()> open_raw;
    std::shared_ptr<const ByteSource> content;
    std::shared_ptr<const IndexedStream> stream;
    std::vector<Piece> pieces;
    std::unique_ptr<KeptPieces> kept;
  };

  Member& queue(const Header& header, Method method, uint64_t size);
  void write_copy(Member& member);
  std::function<void()> prepare_piece(Member& member, size_t index);
  void write_piece(Member& member, size_t index, std::string_view content, std::string_view compressed);

  AtomicFile& out_;
  WriterOptions options_;
  std::deque<Member> members_;
  size_t flushed_ = 0;
  // Of the member being written:
  Hasher hasher_;
  uint64_t data_offset_ = 0;
};

struct Amendment {
  std::map<std::string, std::string> renamed;   // old name to new
  std::map<std::string, std::string> contents;  // new content for existing members, by the new name
};

// A view that copies nothing: all of the old archive, then the changed members, then a new central directory.
std::shared_ptr<const ByteSource> amended(const Archive& archive, const Amendment& amendment);

}  // namespace wheelyard::zip
