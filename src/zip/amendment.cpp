#include "base/patch.hpp"
#include "zip/deflate.hpp"
#include "zip/records.hpp"
#include "zip/writer.hpp"

namespace wheelyard::zip {

std::shared_ptr<const ByteSource> amended(const Archive& archive, const Amendment& amendment) {
  const uint64_t old_size = archive.file()->size();
  uint64_t size = old_size;
  Patch appended;
  const auto append = [&](std::string bytes, uint64_t copy_offset = 0, uint64_t copy_length = 0) {
    appended.push_back({old_size, 0, std::move(bytes), copy_offset, copy_length});
    size += appended.back().new_length();
  };
  std::string directory;
  for (const Entry& old : archive.entries()) {
    Entry entry = old;
    if (amendment.renamed.contains(old.name)) entry.name = amendment.renamed.at(old.name);
    if (amendment.contents.contains(entry.name)) {
      const std::string& content = amendment.contents.at(entry.name);
      entry.method = Method::stored;
      entry.crc = update_crc(0, content);
      entry.size = entry.compressed_size = content.size();
      entry.header_offset = size;
      append(local_header(entry) + content);
    } else if (entry.name != old.name) {
      entry.header_offset = size;
      append(local_header(entry), archive.data_offset(old), old.compressed_size);
    }
    directory += central_header(entry);
  }
  append(directory + end_records(archive.entries().size(), size, directory.size()));
  return std::make_shared<PatchedSource>(archive.file(), std::move(appended));
}

}  // namespace wheelyard::zip
