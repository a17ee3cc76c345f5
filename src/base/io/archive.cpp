#include "base/io/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <exception>
#include <map>
#include <memory>
#include <set>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/error.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/platform.hpp"

namespace wheelyard {
namespace {

#ifdef _WIN32
// On Windows libarchive gives names in UTF-16, so no locale is needed. Names are read as UTF-8 unless the archive says
// otherwise.
struct Utf8Locale {};
const auto name_of_entry = ::archive_entry_pathname_w;
const auto hard_link_of_entry = ::archive_entry_hardlink_w;
const auto symlink_of_entry = ::archive_entry_symlink_w;

int open_archive_file(::archive* archive, const fs::path& path, size_t block_size) {
  ::archive_read_set_options(archive, "hdrcharset=UTF-8");
  return ::archive_read_open_filename_w(archive, path.c_str(), block_size);
}
#else
const auto name_of_entry = ::archive_entry_pathname;
const auto hard_link_of_entry = ::archive_entry_hardlink;
const auto symlink_of_entry = ::archive_entry_symlink;

int open_archive_file(::archive* archive, const fs::path& path, size_t block_size) {
  return ::archive_read_open_filename(archive, path.c_str(), block_size);
}

// libarchive converts names to the thread's locale, and in the "C" locale fails on any that is not ASCII.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = [] {
      const locale_t neutral = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
      return neutral != nullptr ? neutral : ::newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
    }();
    outer_ = ::uselocale(utf8);
  }
  ~Utf8Locale() { ::uselocale(outer_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  locale_t outer_;
};
#endif

// libarchive's own writer is not used, because it changes the umask, which other threads share.
class ArchiveReader {
 public:
  explicit ArchiveReader(const fs::path& path) : path_(path), archive_(::archive_read_new(), ::archive_read_free) {
    // Not filter_all, which would run other programs and link LZO, a library under the GPL.
    ::archive_read_support_filter_gzip(archive_.get());
    ::archive_read_support_filter_bzip2(archive_.get());
    ::archive_read_support_filter_xz(archive_.get());
    ::archive_read_support_filter_lzma(archive_.get());
    ::archive_read_support_filter_zstd(archive_.get());
    ::archive_read_support_format_tar(archive_.get());
    ::archive_read_support_format_zip(archive_.get());
    if (open_archive_file(archive_.get(), path, 256 << 10) != ARCHIVE_OK) fail();
  }

  // Null at the end.
  archive_entry* next() {
    check_interrupt();
    archive_entry* entry = nullptr;
    const int status = ::archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    return entry;
  }

  fs::path checked_name(const fs::path::value_type* name) const {
    const fs::path path = name == nullptr ? "/" : fs::path(name).lexically_normal();
    if (path.has_root_path() || path.empty() || *path.begin() == "..") refuse(path);
    return path;
  }

  [[noreturn]] void refuse(const fs::path& member) const {
    throw Error(fmt::format("{} has the member {}, which leads out of its folder", path_.string(), member.string()),
                "do not trust this archive");
  }

  void read(const std::function<void(std::string_view)>& consume) {
    std::array<char, 64 << 10> piece;
    for (la_ssize_t count = 0; (count = ::archive_read_data(archive_.get(), piece.data(), piece.size())) != 0;) {
      if (count < 0) fail();
      consume({piece.data(), static_cast<size_t>(count)});
    }
  }

  // Of the last member.
  int format() const { return ::archive_format(archive_.get()); }

 private:
  [[noreturn]] void fail() const {
    const char* cause = ::archive_error_string(archive_.get());
    throw Error(fmt::format("cannot read the archive {}: {}", path_.string(), cause == nullptr ? "damaged" : cause),
                "check that it is a complete tar or zip file");
  }

  fs::path path_;
  [[maybe_unused]] Utf8Locale locale_;
  std::unique_ptr<::archive, int (*)(::archive*)> archive_;
};

void unpack_members(const fs::path& archive, const fs::path& folder) {
  ArchiveReader reader(archive);
  std::map<fs::path, fs::path> links;  // made last, so that nothing is written through one
  while (archive_entry* entry = reader.next()) {
    const fs::path name = reader.checked_name(name_of_entry(entry));
    const fs::path path = folder / name;
    if (const auto* original = hard_link_of_entry(entry)) {
      make_folders(path.parent_path());
      std::error_code error;
      fs::copy_file(folder / reader.checked_name(original), path, fs::copy_options::skip_existing, error);
      if (error) throw os_error(fmt::format("cannot unpack {} from {}", name.string(), archive.string()), error);
    } else if (::archive_entry_filetype(entry) == AE_IFDIR) {
      make_folders(path);
    } else if (const auto* target = symlink_of_entry(entry)) {
      links[name] = target;
    } else if (::archive_entry_filetype(entry) == AE_IFREG) {
      AtomicFile file(path, (::archive_entry_perm(entry) & 0100) != 0 ? 0777 : 0666);
      reader.read([&](std::string_view piece) { file.append(piece); });
      file.commit();
      // make compares these times, and would otherwise regenerate what the archive ships.
      const int64_t seconds = std::clamp<int64_t>(::archive_entry_mtime(entry), 0, int64_t{1} << 32);
      fs::last_write_time(path, std::chrono::file_clock::from_sys(std::chrono::system_clock::from_time_t(seconds)));
    }
  }
  for (const auto& [name, target] : links) {
    for (fs::path parent = name.parent_path(); !parent.empty(); parent = parent.parent_path()) {
      if (fs::is_symlink(folder / parent)) reader.refuse(name);
    }
    make_folders((folder / name).parent_path());
    std::error_code error;
    if (!on_windows) {
      fs::create_symlink(target, folder / name, error);
    } else if (const fs::path original = folder / reader.checked_name((name.parent_path() / target).c_str());
               fs::exists(original)) {
      // On Windows, making a link needs a privilege, so the target is copied.
      fs::copy(original, folder / name, fs::copy_options::recursive, error);
    }
    if (error) throw os_error(fmt::format("cannot unpack {} from {}", name.string(), archive.string()), error);
  }
}

std::string text_of_name(const fs::path::value_type* name) {
  return name == nullptr ? "" : fs::path(name).string();
}

TarEntry describe_tar_entry(const ArchiveReader& reader, archive_entry* entry) {
  using Kind = TarEntry::Kind;
  reader.checked_name(name_of_entry(entry));
  const auto type = ::archive_entry_filetype(entry);
  const Kind kind = hard_link_of_entry(entry) != nullptr ? Kind::hard_link
                    : type == AE_IFLNK                   ? Kind::symlink
                    : type == AE_IFDIR                   ? Kind::folder
                    : type == AE_IFREG                   ? Kind::file
                                                         : Kind::other;
  return {.name = text_of_name(name_of_entry(entry)),
          .kind = kind,
          .link = text_of_name(kind == Kind::hard_link ? hard_link_of_entry(entry) : symlink_of_entry(entry)),
          .size = static_cast<uint64_t>(std::max<la_int64_t>(0, ::archive_entry_size(entry))),
          .is_executable = (::archive_entry_perm(entry) & 0100) != 0,
          .is_sparse = ::archive_entry_sparse_count(entry) != 0,
          .is_before_posix = reader.format() == ARCHIVE_FORMAT_TAR};
}

class TarWriter {
 public:
  explicit TarWriter(const fs::path& path) : file_(path), archive_(::archive_write_new(), ::archive_write_free) {
    check(::archive_write_set_format_pax_restricted(archive_.get()));
    check(::archive_write_add_filter_gzip(archive_.get()));
    check(::archive_write_set_filter_option(archive_.get(), "gzip", "timestamp", nullptr));
    check(::archive_write_set_bytes_in_last_block(archive_.get(), 1));
    check(::archive_write_open(archive_.get(), this, nullptr, append_to_file, nullptr));
  }

  void start(archive_entry* entry) { check(::archive_write_header(archive_.get(), entry)); }
  void write(std::string_view piece) { check(::archive_write_data(archive_.get(), piece.data(), piece.size())); }
  void commit() {
    check(::archive_write_close(archive_.get()));
    file_.commit();
  }

 private:
  // An exception must not pass through the C library.
  static la_ssize_t append_to_file(::archive* /*archive*/, void* self, const void* data, size_t size) {
    auto& writer = *static_cast<TarWriter*>(self);
    try {
      writer.file_.append({static_cast<const char*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer.failure_ = std::current_exception();
      return -1;
    }
  }

  void check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0 || status == ARCHIVE_WARN) return;
    const char* cause = ::archive_error_string(archive_.get());
    throw Error(fmt::format("cannot write a tar file: {}", cause == nullptr ? "unknown cause" : cause));
  }

  AtomicFile file_;
  std::exception_ptr failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> archive_;
};

}  // namespace

void read_tar(const fs::path& archive, const std::function<void(const TarEntry&, const TarContent&)>& visit) {
  ArchiveReader reader(archive);
  while (archive_entry* entry = reader.next()) {
    if ((reader.format() & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR)
      throw Error(archive.string() + " is not a tar file");
    visit(describe_tar_entry(reader, entry), [&](const auto& consume) { reader.read(consume); });
  }
}

void rewrite_tar(const fs::path& archive, const fs::path& target, const TarRewrite& rewrite) {
  ArchiveReader reader(archive);
  TarWriter writer(target);
  while (archive_entry* entry = reader.next()) {
    const TarEntry member = describe_tar_entry(reader, entry);
    ::archive_entry_update_pathname_utf8(entry, rewrite.new_name(member.name).c_str());
    if (member.kind == TarEntry::Kind::hard_link)
      ::archive_entry_update_hardlink_utf8(entry, rewrite.new_name(member.link).c_str());
    ::archive_entry_sparse_clear(entry);
    const auto edit = member.kind == TarEntry::Kind::file ? rewrite.editor_for(member.name) : nullptr;
    if (!edit) {
      writer.start(entry);
      reader.read([&](std::string_view piece) { writer.write(piece); });
      continue;
    }
    std::string text;
    reader.read([&](std::string_view piece) { text += piece; });
    text = edit(text);
    ::archive_entry_set_size(entry, static_cast<la_int64_t>(text.size()));
    writer.start(entry);
    writer.write(text);
  }
  writer.commit();
}

void unpack_archive(const fs::path& archive, const fs::path& folder) {
  const TempDir staging(fs::absolute(folder).parent_path());
  fs::path top = staging.path() / "members";
  make_folders(top);
  unpack_members(archive, top);
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(top), {});
  if (entries.size() == 1 && fs::is_directory(entries[0].symlink_status())) top = entries[0].path();
  rename_path(top, folder);
}

std::optional<std::string> read_archive_member(const fs::path& archive, const std::string& name) {
  fs::path wanted = fs::path(name).lexically_normal();
  for (int links = 0; links < 8; ++links) {
    struct Member {
      std::string content;  // for a link, its target
      bool is_link = false;
    };
    std::map<fs::path, Member> found;
    std::set<fs::path> tops;
    ArchiveReader reader(archive);
    while (archive_entry* entry = reader.next()) {
      const fs::path path = reader.checked_name(name_of_entry(entry));
      if (::archive_entry_filetype(entry) == AE_IFDIR) continue;
      const fs::path top = path.has_parent_path() ? *path.begin() : "";
      tops.insert(top);
      if (path != wanted && path != top / wanted) continue;
      const auto* target = symlink_of_entry(entry);
      Member& member = found[path] = {target == nullptr ? "" : fs::path(target).string(), target != nullptr};
      reader.read([&](std::string_view piece) { member.content += piece; });
    }
    const auto member = found.find(tops.size() == 1 ? *tops.begin() / wanted : wanted);
    if (member == found.end()) break;
    if (!member->second.is_link) return member->second.content;
    wanted = (wanted.parent_path() / member->second.content).lexically_normal();
  }
  return std::nullopt;
}

}  // namespace wheelyard
