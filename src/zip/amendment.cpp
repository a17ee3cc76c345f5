#include "zip/amendment.hpp"

#include <algorithm>
#include <iterator>

#include "zip/deflate.hpp"
#include "zip/records.hpp"

namespace wheelyard::zip {
namespace {

class JoinedSource final : public ByteSource {
 public:
  void append(std::shared_ptr<const ByteSource> part) {
    const uint64_t start = size_;
    size_ += part->size();
    if (size_ > start) parts_.emplace(start, std::move(part));
  }
  void append(std::string bytes) { append(std::make_shared<MemorySource>(std::move(bytes))); }

  uint64_t size() const override { return size_; }
  void read_into(uint64_t offset, std::span<char> out) const override {
    check_range(offset, out.size(), size_, "the amended archive");
    while (!out.empty()) {
      const auto& [start, part] = *std::prev(parts_.upper_bound(offset));
      const uint64_t length = std::min<uint64_t>(out.size(), start + part->size() - offset);
      part->read_into(offset - start, out.first(length));
      out = out.subspan(length);
      offset += length;
    }
  }

 private:
  std::map<uint64_t, std::shared_ptr<const ByteSource>> parts_;  // by where each starts
  uint64_t size_ = 0;
};

}  // namespace

std::shared_ptr<const ByteSource> amended(std::shared_ptr<const ByteSource> file, const Archive& archive,
                                          const Amendment& amendment) {
  auto joined = std::make_shared<JoinedSource>();
  joined->append(std::move(file));
  std::string directory;
  for (const Entry& old : archive.entries()) {
    Entry entry = old;
    if (amendment.renamed.contains(old.name)) entry.name = amendment.renamed.at(old.name);
    std::shared_ptr<const ByteSource> data;
    if (amendment.contents.contains(entry.name)) {
      const std::string& content = amendment.contents.at(entry.name);
      entry.method = Method::stored;
      entry.crc = update_crc(0, content);
      entry.size = entry.compressed_size = content.size();
      data = std::make_shared<MemorySource>(content);
    } else if (entry.name != old.name) {
      data = archive.raw(old);
    }
    if (data) {
      entry.header_offset = joined->size();
      joined->append(local_header(entry));
      joined->append(std::move(data));
    }
    directory += central_header(entry);
  }
  joined->append(directory + end_records(archive.entries().size(), joined->size(), directory.size()));
  return joined;
}

}  // namespace wheelyard::zip
