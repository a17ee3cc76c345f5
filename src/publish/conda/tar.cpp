#include "publish/conda/tar.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zstd.h>

#include <exception>
#include <memory>

#include "base/error.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"

namespace wheelyard::publish {
namespace {

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

// The state for libarchive's callbacks. An exception must not pass through the C library, so it is kept and rethrown.
struct TarStream {
  AtomicFile* out = nullptr;
  const ByteSource* in = nullptr;
  uint64_t offset = 0;
  std::string piece;
  std::exception_ptr failure;

  template <class Body>
  static la_ssize_t guarded(void* self, Body&& body) {
    auto& stream = *static_cast<TarStream*>(self);
    try {
      return static_cast<la_ssize_t>(body(stream));
    } catch (...) {
      stream.failure = std::current_exception();
      return -1;
    }
  }

  static la_ssize_t write(archive*, void* self, const void* data, size_t size) {
    return guarded(self, [&](TarStream& stream) {
      stream.out->append({static_cast<const char*>(data), size});
      return size;
    });
  }

  static la_ssize_t read(archive*, void* self, const void** data) {
    return guarded(self, [&](TarStream& stream) {
      stream.piece =
          stream.in->read(stream.offset, std::min<uint64_t>(64 << 10, stream.in->size() - stream.offset), "tar");
      stream.offset += stream.piece.size();
      *data = stream.piece.data();
      return stream.piece.size();
    });
  }

  void check(const ArchiveHandle& handle, la_ssize_t status) const {
    if (failure) std::rethrow_exception(failure);
    if (status >= 0 || status == ARCHIVE_WARN) return;
    const char* message = archive_error_string(handle.get());
    throw Error(message == nullptr ? "damaged tar archive" : message);
  }
};

}  // namespace

TarMember TarMember::of_text(std::string path, std::string text, unsigned mode) {
  const uint64_t size = text.size();
  return {std::move(path), mode, size, [text = std::move(text)](const auto& consume) { consume(text); }};
}

void write_tar(const fs::path& path, const std::vector<TarMember>& members, TarCompression compression, int64_t time) {
  AtomicFile out(path);
  TarStream stream{.out = &out};
  const ArchiveHandle tar(archive_write_new(), archive_write_free);
  // GNU's format takes names as bytes, whatever the locale, and has no limit on sizes.
  stream.check(tar, archive_write_set_format_gnutar(tar.get()));
  if (compression == TarCompression::zstd) {
    stream.check(tar, archive_write_add_filter_zstd(tar.get()));
    stream.check(tar, archive_write_set_filter_option(tar.get(), "zstd", "compression-level", "9"));
    // Any number of workers gives the same bytes, and a libarchive without this option is merely slower.
    archive_write_set_filter_option(tar.get(), "zstd", "threads", std::to_string(core_count()).c_str());
  } else {
    stream.check(tar, archive_write_add_filter_bzip2(tar.get()));
  }
  archive_write_set_bytes_in_last_block(tar.get(), 1);
  stream.check(tar, archive_write_open(tar.get(), &stream, nullptr, TarStream::write, nullptr));
  for (const TarMember& member : members) {
    check_interrupt();
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(entry.get(), member.path.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_perm(entry.get(), member.mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(member.size));
    archive_entry_set_mtime(entry.get(), time, 0);
    stream.check(tar, archive_write_header(tar.get(), entry.get()));
    member.content(
        [&](std::string_view piece) { stream.check(tar, archive_write_data(tar.get(), piece.data(), piece.size())); });
  }
  stream.check(tar, archive_write_close(tar.get()));
  out.commit();
}

std::map<std::string, std::string> read_tar_members(const ByteSource& archive, const Strings& wanted) {
  constexpr la_int64_t largest_member = 16 << 20;
  TarStream stream{.in = &archive};
  const ArchiveHandle tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  archive_read_support_filter_zstd(tar.get());
  archive_read_support_filter_bzip2(tar.get());
  stream.check(tar, archive_read_open(tar.get(), &stream, nullptr, TarStream::read, nullptr));
  std::map<std::string, std::string> found;
  for (;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(tar.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    stream.check(tar, status);
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || !contains(wanted, name)) continue;
    if (archive_entry_size(entry) < 0 || archive_entry_size(entry) > largest_member)
      throw Error(std::string(name) + " is too large");
    std::string& text = found[name];
    text.resize(archive_entry_size(entry));
    stream.check(tar, archive_read_data(tar.get(), text.data(), text.size()));
  }
  return found;
}

std::string compress_zstd(std::string_view bytes) {
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(compressed.data(), compressed.size(), bytes.data(), bytes.size(), 9);
  if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  compressed.resize(size);
  return compressed;
}

}  // namespace wheelyard::publish
