#include <set>

#include "base/error.hpp"
#include "binary/elf/elf.hpp"
#include "binary/elf/tail.hpp"

namespace wheelyard::binary::elf {
namespace {

class StringTable {
 public:
  explicit StringTable(std::string bytes) : bytes_(std::move(bytes)), old_size_(bytes_.size()) {
    if (!bytes_.ends_with('\0')) throw Error("the dynamic string table does not end in a NUL");
  }

  std::string at(uint64_t offset) const { return std::string(c_string_at(bytes_, offset, "a library's name")); }

  uint64_t find_or_add(const std::string& text) {
    if (text.find('\0') != std::string::npos) throw Error("a new name holds a NUL");
    const std::string entry = text + '\0';
    // Reusing a string can avoid a new segment. But in a large table the search costs more time than that saves.
    const size_t from = old_size_ <= max_searched_size ? 0 : old_size_;
    if (const size_t found = bytes_.find(entry, from); found != std::string::npos) return found;
    bytes_ += entry;
    return bytes_.size() - entry.size();
  }

  std::string added() const { return bytes_.substr(old_size_); }

 private:
  static constexpr size_t max_searched_size = 256 << 10;

  std::string bytes_;
  size_t old_size_;
};

void rename_need(uint64_t& name, const Changes& changes, StringTable& strings) {
  const auto renamed = changes.renamed_needs.find(strings.at(name));
  if (renamed != changes.renamed_needs.end()) name = strings.find_or_add(renamed->second);
}

void edit_dynamic(std::vector<DynamicEntry>& entries, const Changes& changes, StringTable& strings) {
  const auto set = [&](uint64_t tag, const std::string& text) {
    if (!set_tag(entries, tag, strings.find_or_add(text))) entries.push_back({tag, strings.find_or_add(text)});
  };
  const auto is_need = [](const DynamicEntry& entry) { return entry.tag == dt::needed || entry.tag == dt::filter; };
  std::erase_if(entries, [&](const DynamicEntry& entry) {
    return is_need(entry) && contains(changes.removed_needs, strings.at(entry.value));
  });
  for (DynamicEntry& entry : entries) {
    if (is_need(entry)) rename_need(entry.value, changes, strings);
  }
  if (changes.soname) set(dt::soname, *changes.soname);
  if (!changes.search_path) return;
  const uint64_t wanted = changes.search_path->empty() ? dt::null : changes.as_runpath ? dt::runpath : dt::rpath;
  std::erase_if(entries, [&](const DynamicEntry& entry) {
    return (entry.tag == dt::rpath || entry.tag == dt::runpath) && entry.tag != wanted;
  });
  if (wanted != dt::null) set(wanted, join(*changes.search_path, ":"));
}

// Symbols that named a removed version become unversioned.
void make_symbols_unversioned(const Image& image, const std::set<uint64_t>& indexes, Overlay& overlay) {
  constexpr std::string_view what = "the symbols' versions";
  constexpr uint64_t unversioned = 1;
  const auto address = image.tag(dt::versym);
  if (!address) return;
  const std::string table = image.read_at(*address, image.symbol_count() * 2, what);
  for (ByteCursor cursor(table, what, image.codec.endian); cursor.remaining() > 0;) {
    const uint64_t offset = image.offset_of(*address, what) + cursor.offset();
    if (indexes.contains(cursor.u16() & version_index_mask))
      overlay.write(offset, encode_uint(unversioned, 2, image.codec.endian));
  }
}

// The table must start at the same address, so after a removal all of it is written again.
void rewrite_needed_versions(const Image& image, std::vector<NeededVersions> needs, Draft& draft) {
  const uint64_t entry_size = image.codec.size<Verneed>();  // the same as a Vernaux's
  std::string table;
  for (NeededVersions& need : needs) {
    need.entry.aux = entry_size;
    need.entry.next = &need == &needs.back() ? 0 : (1 + need.versions.size()) * entry_size;
    table += image.codec.encode(need.entry);
    for (auto& version : need.versions) {
      version.second.next = &version == &need.versions.back() ? 0 : entry_size;
      table += image.codec.encode(version.second);
    }
  }
  const uint64_t address = *image.tag(dt::verneed);
  draft.overlay.write(image.offset_of(address, "the table of needed versions"), table);
  for (Section& section : draft.sections) {
    if (section.type == sht::verneed && section.addr == address) section.info = needs.size();
  }
  set_tag(draft.dynamic, dt::verneednum, needs.size());
  if (!needs.empty()) return;
  // The loader expects a version table wherever there are version indexes.
  std::erase_if(draft.dynamic, [&](const DynamicEntry& entry) {
    return entry.tag == dt::verneed || entry.tag == dt::verneednum ||
           (entry.tag == dt::versym && !image.tag(dt::verdef));
  });
}

// The loader aborts if this table names a library that is not in DT_NEEDED.
void edit_needed_versions(const Image& image, const Changes& changes, StringTable& strings, Draft& draft) {
  std::vector<NeededVersions> kept;
  std::vector<Verneed> originals;
  std::set<uint64_t> removed_indexes;
  bool removed_any = false;
  for (NeededVersions& need : image.read_needed_versions()) {
    if (contains(changes.removed_needs, strings.at(need.entry.file))) {
      removed_any = true;
      for (const auto& [offset, version] : need.versions) removed_indexes.insert(version.index & version_index_mask);
    } else {
      originals.push_back(need.entry);
      rename_need(need.entry.file, changes, strings);
      kept.push_back(std::move(need));
    }
  }
  if (removed_any) {
    make_symbols_unversioned(image, removed_indexes, draft.overlay);
    rewrite_needed_versions(image, std::move(kept), draft);
    return;
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    draft.overlay.write(kept[i].offset, image.codec.encode(kept[i].entry), image.codec.encode(originals[i]));
  }
}

}  // namespace

Patched patch(const ByteSource& source, const Changes& changes) {
  const Image image(source);
  if (!image.is_dynamic) throw Error("it is not dynamically linked, so it has no names to change");
  StringTable strings(image.read_strings());
  Draft draft{image.dynamic, image.sections};
  edit_dynamic(draft.dynamic, changes, strings);
  edit_needed_versions(image, changes, strings, draft);
  draft.added_strings = strings.added();
  return lay_out(image, std::move(draft));
}

}  // namespace wheelyard::binary::elf
