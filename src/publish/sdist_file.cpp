#include "publish/sdist_file.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/io/hash.hpp"
#include "base/limit.hpp"
#include "base/os/interrupt.hpp"
#include "base/text/posix_path.hpp"
#include "publish/outcome.hpp"
#include "zip/deflate.hpp"
#include "zip/inflater.hpp"

namespace wheelyard::publish {
namespace {

constexpr const char* sdist_hint = "make the sdist again, with `python -m build --sdist` or 'build.sdist'";
constexpr std::string_view gzip_magic = "\x1f\x8b\x08";

std::string text_of_member(const TarEntry& member, const TarContent& content) {
  constexpr uint64_t largest = 16 << 20;
  if (member.size > largest) throw limit_error("its " + member.name + " has more than 16 MiB");
  std::string text;
  content([&](std::string_view piece) { text += piece; });
  return text;
}

// Empty if there is none. pip refuses these.
std::string sdist_member_fault(const TarEntry& member, const std::string& top) {
  if (member.kind == TarEntry::Kind::other) return "its member " + member.name + " is a device or a pipe";
  if (member.link.empty()) return {};
  const std::string base = member.kind == TarEntry::Kind::symlink ? posix::folder_of(posix::normal(member.name)) : "";
  const std::string target = posix::normal(posix::join(base, member.link));
  if (!member.link.starts_with('/') && (target + "/").starts_with(top + "/")) return {};
  return "its link " + member.name + " leads out of it, to " + member.link;
}

bool has_gzip_at(const InputFile& file, uint64_t offset) {
  return file.size() - offset >= gzip_magic.size() && file.read(offset, gzip_magic.size(), "gzip") == gzip_magic;
}

// Of the gzip member that starts at `offset` (RFC 1952).
uint64_t end_of_gzip_header(const InputFile& file, uint64_t offset) {
  constexpr uint8_t has_crc = 2, has_extra = 4, has_name = 8, has_comment = 16;
  const std::string head = file.read(offset, std::min<uint64_t>(file.size() - offset, 128 << 10), "the gzip header");
  ByteCursor in(head, "the gzip header");
  const auto flags = static_cast<uint8_t>(in.take(10)[3]);
  if ((flags & has_extra) != 0) in.take(in.u16());
  for (const uint8_t text : {has_name, has_comment}) {
    if ((flags & text) != 0) in.take(c_string_at(head, in.offset(), "the gzip header").size() + 1);
  }
  if ((flags & has_crc) != 0) in.take(2);
  return offset + in.offset();
}

// Returns the end of the member.
uint64_t check_gzip_member(const InputFile& file, uint64_t offset) {
  const auto inflater = zip::make_inflater(file, {.bit = end_of_gzip_header(file, offset) * 8});
  std::string piece(256 << 10, '\0');
  uint32_t crc = 0;
  for (size_t count = piece.size(); count == piece.size();) {
    check_interrupt();
    count = inflater->read(piece);
    crc = zip::update_crc(crc, {piece.data(), count});
  }
  const uint64_t trailer = (inflater->end_bit() + 7) / 8;
  if (!inflater->reached_final_block() || trailer + 8 > file.size()) throw Error("it is cut short");
  if (decode_uint(file.read(trailer, 4, "the gzip trailer")) != crc) throw Error("its checksum is wrong");
  return trailer + 8;
}

}  // namespace

SdistContents read_sdist(const fs::path& path) {
  const std::string verdict = path.string() + " is not fit to publish";
  if (!has_gzip_at(InputFile(path), 0)) throw Error(verdict + ": it is not compressed with gzip", sdist_hint);
  SdistContents sdist;
  std::set<std::string> tops;
  std::optional<std::string> pkg_info;
  read_tar(path, [&](const TarEntry& member, const TarContent& content) {
    sdist.members.push_back(member);
    const Strings parts = split(posix::normal(member.name), '/');
    if (!parts.empty()) tops.insert(parts.front());
    if (parts.size() != 2 || member.kind != TarEntry::Kind::file) return;
    if (parts[1] == "PKG-INFO") pkg_info = text_of_member(member, content);
    if (parts[1] == "pyproject.toml") sdist.pyproject = text_of_member(member, content);
  });
  if (tops.size() != 1) throw Error(verdict + ": its members are not all in one top folder", sdist_hint);
  sdist.top = *tops.begin();
  sdist.pkg_info = pkg_info.value_or("");
  Strings faults = mapped(sdist.members, [&](const TarEntry& member) { return sdist_member_fault(member, sdist.top); });
  std::erase(faults, "");
  if (!pkg_info) faults.push_back("it has no " + sdist.top + "/PKG-INFO");
  refuse_if_any(verdict, faults, sdist_hint);
  return sdist;
}

void require_sound_gzip(const fs::path& path) {
  const InputFile file(path);
  const auto check = [&] {
    if (!has_gzip_at(file, 0)) throw Error("it is not compressed with gzip");
    for (uint64_t offset = 0; has_gzip_at(file, offset);) offset = check_gzip_member(file, offset);
  };
  with_context(path.string() + " is not fit to publish", check, sdist_hint);
}

std::string sdist_content_digest(const fs::path& path) {
  std::map<std::string, std::string> digests;
  read_tar(path, [&](const TarEntry& member, const TarContent& content) {
    if (member.kind == TarEntry::Kind::folder) return;
    Hasher hasher;
    content([&](std::string_view piece) { hasher.update(piece); });
    digests[member.name] = hasher.finish() + (member.is_executable ? "x" : "-") + member.link;
  });
  Hasher all;
  for (const auto& [name, digest] : digests) all.update(sha256(name) + sha256(digest));
  return to_hex(all.finish());
}

}  // namespace wheelyard::publish
