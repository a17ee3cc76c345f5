#include "binary/elf/tail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "binary/elf/header_room.hpp"
#include "binary/elf/spent_segments.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr uint64_t tail_alignment = 64;  // more than any table needs
constexpr uint64_t spare_dynamic_entries = 4;
constexpr uint64_t max_file_padding = 128 << 20;

// The largest page that the file is meant for, or that its architecture may use.
uint64_t page_size(const Image& image) {
  uint64_t page =
      contains(std::array{em::aarch64, em::ppc64, em::loongarch}, image.header.machine) ? 64 << 10 : 4 << 10;
  for (const Segment& segment : image.segments) {
    if (segment.type == pt::load) page = std::max(page, segment.align);
  }
  if (!std::has_single_bit(page) || page > (1 << 30)) throw Error(fmt::format("a segment is aligned to {:#x}", page));
  return page;
}

class TailLayout {
 public:
  TailLayout(const Image& image, Draft draft)
      : image_(image),
        codec_(image.codec),
        draft_(std::move(draft)),
        header_(image.header),
        segments_(image.segments),
        old_dynamic_(*image.find_segment(pt::dynamic)),
        old_strings_{image.offset_of(*image.tag(dt::strtab), "the dynamic string table"), *image.tag(dt::strsz)},
        moves_dynamic_((draft_.dynamic.size() + 1) * codec_.size<DynamicEntry>() > old_dynamic_.filesz) {}

  Patched finish() {
    cover_overhanging_tables();
    if (moves_dynamic_ || !draft_.added_strings.empty()) {
      plan_tail();
    } else {
      drop_spent_segments({});
    }
    list_loads_first();
    size_header_table();
    write_tables();
    result_.patch = draft_.overlay.to_patch();
    if (!result_.patch.empty()) {
      check_range(result_.patch.back().offset, result_.patch.back().length, file_size(), "a rewritten table");
    }
    if (has_tail_) {
      result_.patch.push_back(
          {file_size(), 0, std::move(tail_), old_strings_.offset, moves_strings_ ? old_strings_.size : 0});
      result_.patch.push_back({file_size(), 0, draft_.added_strings});
    }
    return std::move(result_);
  }

 private:
  uint64_t file_size() const { return image_.source.size(); }
  uint64_t tail_end() const { return file_size() + tail_.size(); }
  uint64_t address_in_tail(uint64_t offset) const { return offset + tail_address_shift_; }

  // Appends zeros for a table, and returns its offset. That offset equals `old_offset` modulo the alignment.
  uint64_t reserve(uint64_t size, uint64_t old_offset = 0) {
    tail_.append((old_offset - tail_end()) % tail_alignment + size, '\0');
    return tail_end() - size;
  }

  size_t highest_load() const {
    const auto top = [](const Segment& segment) {
      return segment.type == pt::load ? segment.vaddr + segment.memsz : 0;
    };
    return std::ranges::max_element(segments_, {}, top) - segments_.begin();
  }

  // A table past the end of its segment loads if it is in the same page, but strip would leave it out.
  void cover_overhanging_tables() {
    for (const Extent& table :
         {Extent{old_dynamic_.vaddr, old_dynamic_.filesz}, Extent{*image_.tag(dt::strtab), old_strings_.size}}) {
      const Segment& old = image_.segment_at(table.offset, "a loader's table");
      if (!Extent{old.vaddr, image_.mapped_size(old)}.holds(table)) continue;
      Segment& load = segments_[&old - image_.segments.data()];
      load.filesz = std::max(load.filesz, table.end() - load.vaddr);
      load.memsz = std::max(load.memsz, load.filesz);
    }
  }

  // `extended` is the segment that will load the tail, if it exists already.
  void drop_spent_segments(const std::vector<Extent>& leaving, std::optional<size_t> extended = std::nullopt) {
    std::vector<Extent> dropped;
    std::vector<Segment> kept;
    for (size_t i = 0; i < segments_.size(); ++i) {
      if (i != extended && is_spent(image_, segments_[i], leaving)) {
        dropped.push_back({segments_[i].vaddr, segments_[i].memsz});
      } else {
        kept.push_back(segments_[i]);
      }
    }
    std::erase_if(kept, [&](const Segment& segment) {
      return segment.type == pt::gnu_relro &&
             std::ranges::any_of(dropped, [&](const Extent& gone) { return gone.holds({segment.vaddr, 0}); });
    });
    segments_ = std::move(kept);
  }

  // If two segments start at one offset, llvm-strip takes the one listed first to contain the other, and aligns both as
  // that one asks. patchelf lists the dynamic section and notes before the segment that loads them.
  void list_loads_first() {
    std::map<uint64_t, size_t> loads;  // by offset
    for (size_t i = 0; i < segments_.size(); ++i) {
      if (segments_[i].type == pt::load) loads[segments_[i].offset] = i;
    }
    std::vector<Segment> listed;
    std::vector<Segment> postponed;
    for (size_t i = 0; i < segments_.size(); ++i) {
      const Segment& segment = segments_[i];
      const bool may_follow = contains(std::array{pt::dynamic, pt::note, pt::gnu_property}, segment.type);
      (may_follow && value_or(loads, segment.offset) > i ? postponed : listed).push_back(segment);
    }
    append(listed, postponed);
    segments_ = std::move(listed);
  }

  void size_header_table() {
    header_.phnum = segments_.size();
    for (Segment& segment : segments_) {
      if (segment.type == pt::phdr && segments_.size() != image_.segments.size())
        segment.filesz = segment.memsz = header_.phnum * header_.phentsize;
    }
  }

  std::vector<Extent> leaving_tables() const {
    std::vector<Extent> tables;
    if (moves_strings_) tables.push_back(old_strings_);
    if (moves_dynamic_) tables.push_back({old_dynamic_.offset, old_dynamic_.filesz});
    return tables;
  }

  void plan_tail() {
    has_tail_ = true;
    size_t load = highest_load();
    const Segment last = segments_[load];
    if (last.offset + last.filesz == file_size() && last.filesz == last.memsz &&
        (last.flags & (pf::execute | pf::read)) == pf::read) {
      tail_address_shift_ = last.vaddr - last.offset;
      moves_strings_ = moves_dynamic_ || old_strings_.end() != file_size() || old_strings_.offset < last.offset;
      drop_spent_segments(leaving_tables(), load);
      load = highest_load();
    } else {
      drop_spent_segments(leaving_tables());
      load = add_segment(last.vaddr + last.memsz);
    }
    if (moves_dynamic_) place_dynamic();
    place_strings();

    Segment& segment = segments_[load];
    const uint64_t end = tail_end() + (moves_strings_ ? old_strings_.size : 0) + draft_.added_strings.size();
    segment.filesz = segment.memsz = end - segment.offset;
    encode_uint(checked_add(segment.vaddr, segment.memsz), codec_.word);  // throws if it leaves the address space
    if (moves_dynamic_) segment.flags |= pf::write;                       // the loader writes to the dynamic section
  }

  // Returns the new segment's index.
  size_t add_segment(uint64_t memory_end) {
    const auto unused = std::ranges::find(segments_, pt::null, &Segment::type);
    if (unused != segments_.end()) segments_.erase(unused);
    const bool table_grows = segments_.size() == image_.segments.size();
    const std::optional<HeaderRoom> room = table_grows ? find_header_room(image_) : std::nullopt;
    const bool moves_headers = table_grows && !room;

    // The new segment must share no page with another.
    const uint64_t page = page_size(image_);
    uint64_t offset = reserve(0, room && !room->evicted.empty() ? room->evicted.front().offset : 0);
    uint64_t address = checked_add(align_up(memory_end, page), offset % page);
    if (moves_headers && (header_.type == et::exec || image_.find_segment(pt::interp) != nullptr))
      pad_for_old_kernels(offset, address);
    tail_address_shift_ = address - offset;

    header_.phnum = segments_.size() + 1;
    if (header_.phnum >= 0xffff) throw Error("it has no room for another program header");
    // PT_INTERP and PT_PHDR are listed before the loaded segments, so they must start later: see `list_loads_first`.
    const Segment* interpreter = image_.find_segment(pt::interp);
    if (moves_headers || (room && interpreter != nullptr && !room->evicted.empty() &&
                          room->evicted.front().offset == interpreter->offset)) {
      tail_.append(tail_alignment, '\0');
    }
    if (room) use_room(*room);
    if (moves_headers) {
      header_.phoff = reserve(header_.phnum * header_.phentsize);
      result_.warnings.emplace_back(
          "code or data follows its program headers, so they were moved to its end; it loads, but do not strip it now");
    }
    for (Segment& segment : segments_) {
      if (segment.type != pt::phdr) continue;
      segment.filesz = segment.memsz = header_.phnum * header_.phentsize;
      if (moves_headers) move_segment(segment, header_.phoff);
    }
    // Loaded segments are listed in order of address.
    const auto after_loads =
        std::find_if(segments_.rbegin(), segments_.rend(), [](const Segment& s) { return s.type == pt::load; }).base();
    const auto added = segments_.insert(after_loads, {pt::load, pf::read, offset, address, address, 0, 0, page});
    return added - segments_.begin();
  }

  // Linux before 5.18 takes a program's header table to be at the first segment's base plus e_phoff.
  void pad_for_old_kernels(uint64_t& offset, uint64_t& address) {
    const Segment& first = *image_.find_segment(pt::load);
    const uint64_t base = first.vaddr - first.offset;
    if (address - base > offset) {
      if (address - base - offset > max_file_padding) {
        throw Error("its program headers can neither grow nor move",
                    "link it with -Wl,--build-id, which leaves room after them");
      }
      reserve(address - base - offset);
      offset = tail_end();
    }
    address = base + offset;
  }

  void use_room(const HeaderRoom& room) {
    Segment& load = segments_[room.segment];
    const uint64_t old_address_shift = load.vaddr - load.offset;
    load.filesz = std::max(load.filesz, header_.phoff + header_.phnum * header_.phentsize - load.offset);
    load.memsz = std::max(load.memsz, load.filesz);
    moves_dynamic_ |= room.evicts_dynamic;
    for (const Extent& extent : room.evicted) {
      const uint64_t target = reserve(extent.size, extent.offset);
      const uint64_t shift = target - extent.offset;
      evicted_.emplace_back(extent, target);
      for (Segment& segment : segments_) {
        if (contains(std::array{pt::interp, pt::note, pt::gnu_property}, segment.type) &&
            extent.holds({segment.offset, segment.filesz})) {
          move_segment(segment, segment.offset + shift);
        }
      }
      for (size_t i = 0; i < image_.sections.size(); ++i) {
        const Section& section = image_.sections[i];
        if (section.is_loaded() && section.type != sht::nobits && extent.holds({section.offset, section.size})) {
          move_section(i, section.offset + shift, section.size);
        }
      }
      for (const uint64_t tag : {dt::hash, dt::gnu_hash, dt::symtab, dt::versym, dt::verneed, dt::verdef}) {
        const auto address = image_.tag(tag);
        if (address && extent.holds({*address - old_address_shift, 0}))
          set_tag(draft_.dynamic, tag, address_in_tail(*address - old_address_shift + shift));
      }
    }
  }

  void move_segment(Segment& segment, uint64_t offset) const {
    segment.offset = offset;
    segment.vaddr = segment.paddr = address_in_tail(offset);
  }

  void move_section(size_t index, uint64_t offset, uint64_t size) {
    Section& section = draft_.sections[index];
    section.offset = offset;
    section.addr = address_in_tail(offset);
    section.size = size;
  }

  void move_section_at(uint64_t old_offset, uint64_t offset, uint64_t size) {
    for (size_t i = 0; i < image_.sections.size(); ++i) {
      const Section& old = image_.sections[i];
      if (old.is_loaded() && old.type != sht::nobits && old.size > 0 && old.offset == old_offset)
        move_section(i, offset, size);
    }
  }

  void place_dynamic() {
    Segment& segment = *std::ranges::find(segments_, pt::dynamic, &Segment::type);
    segment.filesz = segment.memsz = (draft_.dynamic.size() + 1 + spare_dynamic_entries) * codec_.size<DynamicEntry>();
    move_segment(segment, reserve(segment.filesz));
    move_section_at(old_dynamic_.offset, segment.offset, segment.filesz);
  }

  void place_strings() {
    const uint64_t offset = moves_strings_ ? reserve(0) : old_strings_.offset;
    const uint64_t size = old_strings_.size + draft_.added_strings.size();
    set_tag(draft_.dynamic, dt::strtab, address_in_tail(offset));
    set_tag(draft_.dynamic, dt::strsz, size);
    move_section_at(old_strings_.offset, offset, size);
  }

  // Symbols that lie in moved sections follow them: section symbols, _DYNAMIC and the like.
  void move_symbols(const Section& table) {
    constexpr uint64_t batch = 32 << 10;
    const uint64_t entry_size = codec_.size<SymbolEntry>();
    check_range(table.offset, table.size, file_size(), "a symbol table");
    for (uint64_t first = 0, count = table.size / entry_size; first < count; first += batch) {
      const uint64_t offset = table.offset + first * entry_size;
      const std::string bytes =
          image_.source.read(offset, std::min(batch, count - first) * entry_size, "a symbol table");
      for (uint64_t at = 0; at < bytes.size(); at += entry_size) {
        auto symbol = codec_.decode<SymbolEntry>(bytes, at, "a symbol");
        if (symbol.shndx >= std::min<uint64_t>(first_reserved_section, image_.sections.size())) continue;
        const Section& old = image_.sections[symbol.shndx];
        const uint64_t address = draft_.sections[symbol.shndx].addr;
        if (address == old.addr || symbol.value < old.addr || symbol.value - old.addr > old.size) continue;
        symbol.value += address - old.addr;
        draft_.overlay.write(offset + at, codec_.encode(symbol));
      }
    }
  }

  // Writes into the tail or over the original file, depending on the offset.
  void put(uint64_t offset, const std::string& bytes, std::string_view old = {}) {
    if (offset >= file_size()) {
      tail_.replace(offset - file_size(), bytes.size(), bytes);
    } else {
      draft_.overlay.write(offset, bytes, old);
    }
  }

  template <class Structure>
  std::string encode_all(const std::vector<Structure>& structures) const {
    std::string bytes;
    for (const Structure& structure : structures) bytes += codec_.encode(structure);
    return bytes;
  }

  void write_tables() {
    for (const uint64_t type : {sht::symtab, sht::dynsym}) {
      const auto table = std::ranges::find(image_.sections, type, &Section::type);
      if (has_tail_ && table != image_.sections.end()) move_symbols(*table);
    }
    for (const auto& [extent, target] : evicted_) {
      std::string bytes = image_.read_table(extent.offset, extent.size, "a table after the program headers");
      draft_.overlay.move_into(extent.offset, bytes);
      put(target, bytes);
    }
    // A shorter dynamic section is filled up with DT_NULL.
    draft_.dynamic.resize(std::max(draft_.dynamic.size(), image_.dynamic.size()) + 1);
    put(std::ranges::find(segments_, pt::dynamic, &Segment::type)->offset, encode_all(draft_.dynamic),
        encode_all(image_.dynamic) + codec_.encode(DynamicEntry{}));
    put(Header::offset, codec_.encode(header_), codec_.encode(image_.header));
    put(header_.phoff, encode_all(segments_), encode_all(image_.segments));
    for (size_t i = 0; i < draft_.sections.size(); ++i) {
      put(header_.shoff + i * header_.shentsize, codec_.encode(draft_.sections[i]), codec_.encode(image_.sections[i]));
    }
  }

  const Image& image_;
  Codec codec_;
  Draft draft_;
  Header header_;
  std::vector<Segment> segments_;
  Segment old_dynamic_;
  Extent old_strings_;
  bool moves_dynamic_;
  bool moves_strings_ = true;
  bool has_tail_ = false;
  std::string tail_;                 // all that is appended before the strings
  uint64_t tail_address_shift_ = 0;  // an address in the tail minus its offset, modulo 2^64
  std::vector<std::pair<Extent, uint64_t>> evicted_;
  Patched result_;
};

}  // namespace

void Overlay::write(uint64_t offset, std::string_view bytes, std::string_view old) {
  if (bytes != old) writes_.emplace(offset, bytes);
}

void Overlay::move_into(uint64_t offset, std::string& copy) {
  for (auto write = writes_.lower_bound(offset); write != writes_.end() && write->first - offset < copy.size();) {
    check_range(write->first - offset, write->second.size(), copy.size(), "an entry of a moved table");
    copy.replace(write->first - offset, write->second.size(), write->second);
    write = writes_.erase(write);
  }
}

Patch Overlay::to_patch() const {
  Patch patch;
  for (const auto& [offset, bytes] : writes_) {
    if (!patch.empty() && offset < patch.back().offset + patch.back().length) {
      throw Error(fmt::format("two of its tables overlap at offset {:#x}", offset));
    }
    patch.push_back({offset, bytes.size(), bytes});
  }
  return patch;
}

bool set_tag(std::vector<DynamicEntry>& entries, uint64_t tag, uint64_t value) {
  bool found = false;
  for (DynamicEntry& entry : entries) {
    if (entry.tag != tag) continue;
    entry.value = value;
    found = true;
  }
  return found;
}

Patched lay_out(const Image& image, Draft draft) {
  return TailLayout(image, std::move(draft)).finish();
}

}  // namespace wheelyard::binary::elf
