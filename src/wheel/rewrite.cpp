#include "wheel/rewrite.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/system.hpp"
#include "base/text/posix_path.hpp"
#include "packaging/record.hpp"
#include "wheel/verify.hpp"
#include "zip/writer.hpp"

namespace wheelyard::wheel {
namespace {

// An entry of the new wheel. It is a folder if both pointers are null.
struct OutputEntry {
  std::string name;
  const Member* member = nullptr;
  const NewFile* file = nullptr;

  uint64_t size() const {
    return file != nullptr ? file->content->size() : member != nullptr ? member->entry->size : 0;
  }
};

std::optional<uint32_t> source_date_epoch() {
  const auto text = get_env("SOURCE_DATE_EPOCH");
  if (!text) return std::nullopt;
  int64_t seconds = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), seconds);
  if (error != std::errc() || end != text->data() + text->size()) {
    throw Error("SOURCE_DATE_EPOCH is '" + *text + "', which is not a whole number", "set it to seconds since 1970");
  }
  return zip::to_dos_time(seconds);
}

// Sorts a folder's files before its subfolders, and .dist-info last, as the wheel specification recommends.
std::string sort_key(const std::string& name) {
  const size_t last_slash = name.rfind('/');
  if (last_slash == std::string::npos) return "0" + name;
  const bool is_metadata = name.substr(0, name.find('/')).ends_with(".dist-info");
  return (is_metadata ? "2" : "1") + replace_all(name.substr(0, last_slash), "/", "\2") + "\1" +
         name.substr(last_slash + 1);
}

std::map<std::string, OutputEntry> list_output_entries(const Contents& contents, const Rewrite& rewrite) {
  std::map<std::string, OutputEntry> items;
  // Installers do not need entries for folders. Their total size is limited, because many deep paths would otherwise
  // use up memory.
  size_t folder_bytes_left = 8 << 20;
  const auto item_named = [&](const std::string& name) -> OutputEntry& {
    for (size_t slash = name.rfind('/'); slash != std::string::npos && slash > 0; slash = name.rfind('/', slash - 1)) {
      const std::string folder = name.substr(0, slash + 1);
      if (folder == name) continue;
      if (folder.size() > folder_bytes_left || !items.try_emplace(sort_key(folder), OutputEntry{folder}).second) break;
      folder_bytes_left -= std::min(folder_bytes_left, folder.size() + sizeof(OutputEntry));
    }
    return items.try_emplace(sort_key(name), OutputEntry{name}).first->second;
  };
  for (const Member& member : contents.members) {
    if (is_record_file(*contents.wheel, member.name()) || rewrite.removed.contains(member.name())) continue;
    OutputEntry& item = item_named(rewrite.new_name(member.name()));
    if (item.member != nullptr) throw Error("two members would both be named " + item.name);
    item.member = &member;
  }
  for (const auto& [name, file] : rewrite.files) item_named(name).file = &file;
  for (const zip::Entry& entry : contents.wheel->archive().entries()) {
    if (entry.is_folder()) item_named(rewrite.new_name(entry.name));
  }
  return items;
}

// Opens a member when it is first read, so that queueing thousands of them holds none in memory.
class DeferredMember final : public ByteSource {
 public:
  DeferredMember(const Contents& contents, const Member& member) : contents_(contents), member_(member) {}
  uint64_t size() const override { return member_.entry->size; }
  void read_into(uint64_t offset, std::span<char> out) const override {
    contents_.open(member_)->read_into(offset, out);
  }

 private:
  const Contents& contents_;
  const Member& member_;
};

size_t queue_member(zip::Writer& writer, const zip::Header& header, const Contents& contents, const Member& member,
                    const Rewrite& rewrite, bool recompress) {
  const auto patch = rewrite.patches.find(member.name());
  const bool patched = patch != rewrite.patches.end();
  if (!recompress && !patched && member.entry->method == zip::Method::deflated) {
    return writer.add_copy(header, contents.wheel->archive(), *member.entry);
  }
  if (!recompress && patched && member.stream) return writer.add_spliced(header, member.stream, patch->second);
  std::shared_ptr<const ByteSource> content =
      member.stream ? contents.open(member) : std::make_shared<DeferredMember>(contents, member);
  if (patched) return writer.add(header, std::make_shared<PatchedSource>(content, patch->second));
  const auto is_unchanged = [&member](const std::string& sha256) { return sha256 == member.sha256; };
  return writer.add(header, content, zip::Method::deflated, {to_hex(member.sha256), is_unchanged});
}

}  // namespace

fs::path write_wheel(const Contents& contents, const Rewrite& rewrite, const fs::path& folder,
                     const WriteOptions& options) {
  const std::map<std::string, OutputEntry> items = list_output_entries(contents, rewrite);
  const std::optional<uint32_t> fixed_time = source_date_epoch();
  uint32_t latest = zip::to_dos_time(0);
  for (const Member& member : contents.members) latest = std::max(latest, member.entry->dos_time);
  uint64_t total = 0;
  for (const auto& [key, item] : items) total += item.size();

  fs::path target = (fs::absolute(folder) / rewrite.file_name).lexically_normal();
  AtomicFile file(target);
  console::Progress bar("writing " + rewrite.file_name, total);
  zip::Writer writer(file, {options.level.value_or(zip::WriterOptions().level), options.threads,
                            [&](uint64_t bytes) { bar.advance(bytes); }, options.cache});
  std::vector<std::pair<const OutputEntry*, size_t>> written;
  for (const auto& [key, item] : items) {
    const zip::Entry* old = item.member != nullptr ? item.member->entry : nullptr;
    zip::Header header{item.name, old != nullptr ? old->mode : 0644,
                       fixed_time.value_or(old != nullptr ? old->dos_time : latest)};
    if (item.file != nullptr) {
      header.mode = item.file->mode.value_or(header.mode);
      written.emplace_back(&item, writer.add(header, item.file->content, zip::Method::deflated, item.file->key));
    } else if (item.member != nullptr) {
      written.emplace_back(&item,
                           queue_member(writer, header, contents, *item.member, rewrite, options.level.has_value()));
    } else {
      header.mode = 0755;
      writer.add_folder(header);
    }
  }
  writer.flush();

  std::vector<packaging::RecordRow> rows;
  for (const auto& [item, number] : written) {
    const std::string& digest = writer.sha256_of(number).empty() ? item->member->sha256 : writer.sha256_of(number);
    rows.push_back({item->name, packaging::record_hash(digest), std::to_string(writer.size_of(number))});
  }
  const std::string record = posix::folder_of(rewrite.new_name(contents.wheel->dist_info() + "/WHEEL")) + "/RECORD";
  rows.push_back({record});
  writer.add({record, 0644, fixed_time.value_or(latest)},
             std::make_shared<MemorySource>(packaging::write_record(rows)));
  writer.finish();
  file.commit();
  return target;
}

}  // namespace wheelyard::wheel
