
#include <algorithm>

#include "base/error.hpp"
#include "binary/pe/image.hpp"
#include "binary/pe/pe.hpp"

namespace wheelyard::binary::pe {

uint32_t checksum_of(const ByteSource& source) {
  constexpr uint64_t piece_size = 1 << 20;
  uint64_t sum = 0;
  for (uint64_t offset = 0; offset < source.size(); offset += piece_size) {
    const std::string piece = source.read(offset, std::min(piece_size, source.size() - offset), "its content");
    const auto* bytes = reinterpret_cast<const uint8_t*>(piece.c_str());
    // An odd last byte is paired with the string's terminator.
    for (size_t i = 0, size = piece.size(); i < size; i += 2) sum += bytes[i] | (bytes[i + 1] << 8);
  }
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<uint32_t>(sum + source.size());
}

namespace {

class Editor {
 public:
  explicit Editor(const ByteSource& source) : source_(source), image_(source), sections_end_(image_.headers_size) {
    for (const Section& section : image_.sections) {
      if (section.raw_size > 0) sections_end_ = std::max(sections_end_, section.raw_offset + section.raw_size);
    }
  }

  Patched run(const Changes& changes) {
    rename(changes.renamed_needs);
    if (!patch_.empty()) require_one_import_table();
    if (const auto flags = image_.load_flags(); flags && changes.widen_search) set(*flags, 0, 2);
    if (patch_.empty()) return {};
    require_editable();
    remove_signature();
    update_file_offsets();
    const uint64_t checksum_field = image_.optional_header + 64;
    if (image_.checksum != 0) set(checksum_field, 0);
    std::ranges::stable_sort(patch_, {}, [](const Edit& edit) { return std::pair(edit.offset, edit.length); });
    const PatchedSource patched(std::make_shared<SliceSource>(source_, 0, source_.size()), patch_);
    if (image_.checksum != 0) {
      std::ranges::find(patch_, checksum_field, &Edit::offset)->bytes = encode_uint(checksum_of(patched), 4);
    }
    return {std::move(patch_), std::move(warnings_)};
  }

 private:
  void set(uint64_t offset, uint64_t value, size_t width = 4) {
    patch_.push_back({offset, width, encode_uint(value, width)});
  }

  void resize(uint64_t offset, uint64_t length, std::string bytes) {
    shifts_.emplace_back(offset + length, bytes.size() - length);
    patch_.push_back({offset, length, std::move(bytes)});
  }

  bool is_zero(uint64_t offset, uint64_t length) {
    return image_.file.read(offset, length, "padding").find_first_not_of('\0') == std::string::npos;
  }

  void rename(const std::map<std::string, std::string>& names) {
    const std::vector<Descriptor> descriptors = image_.descriptors();
    std::map<std::string, uint64_t> addresses;  // by the old name
    for (const Descriptor& descriptor : descriptors) {
      if (names.contains(descriptor.name)) addresses[descriptor.name];
    }
    if (addresses.empty()) return;
    unbind(descriptors);

    std::vector<uint64_t> used(image_.sections.size());
    std::string rest;
    for (auto& [old_name, address] : addresses) {
      std::string text = names.at(old_name);
      text.resize(align_up(text.size() + 1, 2));
      address = put_in_padding(text, used);
      if (address != 0) continue;
      address = next_address() + rest.size();
      rest += text;
    }
    for (size_t i = 0; i < used.size(); ++i) {
      if (used[i] != 0) set(image_.sections[i].header + 8, used[i]);
    }
    if (!rest.empty()) add_section(rest);
    for (const Descriptor& descriptor : descriptors) {
      const auto address = addresses.find(descriptor.name);
      if (address != addresses.end()) set(descriptor.name_field(), address->second + descriptor.address_base);
    }
  }

  // Bound imports are addresses that were resolved in advance. Their table repeats the old DLL names, so it is dropped.
  void unbind(const std::vector<Descriptor>& descriptors) {
    const Directory bound = image_.directory(Table::bound_imports);
    if (bound.address != 0) set(bound.entry, 0, 8);
    for (const Descriptor& descriptor : descriptors) {
      if (descriptor.bound) set(descriptor.offset + 4, 0);
    }
  }

  // Returns the address, or 0. `used` has the new virtual size of each section that has grown.
  uint64_t put_in_padding(const std::string& text, std::vector<uint64_t>& used) {
    constexpr uint32_t wanted = section_data | section_readable;
    constexpr uint32_t unwanted = section_executable | section_discardable | section_shared;
    for (size_t i = 0; i < used.size(); ++i) {
      const Section& section = image_.sections[i];
      if ((section.flags & (wanted | unwanted)) != wanted || section.virtual_size == 0 ||
          holds_unwind_or_resource_table(section))
        continue;
      // A table at the end of a section may rely on the zeros after it as its terminator.
      constexpr uint64_t gap = 32;
      const uint64_t start = used[i] != 0 ? used[i] : align_up(section.virtual_size + gap, 2);
      const uint64_t end = start + text.size();
      if (end > section.raw_size || image_.section_at(section.address + end - 1) != &section ||
          is_shared(section, section.raw_offset + start, text.size()) ||
          !is_zero(section.raw_offset + start, text.size())) {
        continue;
      }
      patch_.push_back({section.raw_offset + start, text.size(), text});
      used[i] = end;
      return section.address + start;
    }
    return 0;
  }

  // Such a section must not get names: GNU strip reads all of .pdata as unwinding entries, and tools that set a
  // manifest or an icon rewrite .rsrc.
  bool holds_unwind_or_resource_table(const Section& section) const {
    return image_.section_at(image_.directory(Table::exceptions).address) == &section ||
           image_.section_at(image_.directory(Table::resources).address) == &section;
  }

  // Whether the headers or another section also map these bytes of the file.
  bool is_shared(const Section& owner, uint64_t offset, uint64_t length) const {
    const auto overlaps = [&](const Section& other) {
      return &other != &owner && offset < other.raw_offset + other.raw_size && other.raw_offset < offset + length;
    };
    return offset < image_.headers_size || std::ranges::any_of(image_.sections, overlaps);
  }

  uint64_t next_address() const {
    if (image_.sections.empty()) throw Error("it has no sections");
    const Section& last = image_.sections.back();
    return align_up(last.address + last.memory_size(), image_.section_alignment);
  }

  // Returns by how much the headers grow.
  uint64_t make_header_room() {
    const uint64_t start = image_.section_table_end();
    const Directory bound = image_.directory(Table::bound_imports);
    const auto misplaced = [&](const Section& section) {
      return section.raw_size > 0 &&
             (section.raw_offset < image_.headers_size || section.raw_offset % image_.file_alignment != 0);
    };
    bool fits = start <= image_.headers_size && std::ranges::none_of(image_.sections, misplaced);
    const uint64_t present = fits ? std::min(section_header_size, image_.headers_size - start) : 0;
    // The table of bound imports, which is no longer used, often starts right here.
    const uint64_t freed = bound.address == start ? std::min<uint64_t>(bound.size, present) : 0;
    fits = fits && is_zero(start + freed, present - freed);
    const uint64_t growth = align_up(section_header_size - present, image_.file_alignment);
    if (!fits || image_.headers_size + growth > image_.sections.front().address) {
      throw Error("its headers have no room for the section that would hold the new names");
    }
    return growth;
  }

  void add_section(std::string content) {
    constexpr uint64_t page_size = 4096;
    const uint64_t address = next_address();
    // With an alignment below a page, Windows maps the file as it is. And if SizeOfImage goes beyond the last section,
    // the code may use that memory.
    if (image_.section_alignment < page_size || align_up(image_.image_size, image_.section_alignment) != address) {
      throw Error("its layout in memory allows no section to be added for the new names");
    }
    const uint64_t growth = make_header_room();
    const uint64_t size = content.size();
    const uint64_t padding = align_up(sections_end_, image_.file_alignment) - sections_end_;
    content.resize(align_up(size, image_.file_alignment));

    std::string header(".wyard\0\0", 8);
    for (const uint64_t field : {size, address, uint64_t{content.size()}, sections_end_ + padding + growth}) {
      header += encode_uint(field, 4);
    }
    header += std::string(12, '\0') + encode_uint(section_data | section_readable, 4);
    const uint64_t start = image_.section_table_end();
    const uint64_t replaced = growth == 0 ? section_header_size : image_.headers_size - start;
    header.resize(replaced + growth);
    resize(start, replaced, header);
    resize(sections_end_, 0, std::string(padding, '\0') + content);

    const uint64_t data_size = image_.file.uint(image_.optional_header + 8, 4, "SizeOfInitializedData");
    set(image_.coff_header + 2, image_.sections.size() + 1, 2);
    set(image_.optional_header + 8, data_size + content.size());
    set(image_.optional_header + 56, align_up(address + size, image_.section_alignment));
    set(image_.optional_header + 60, image_.headers_size + growth);

    const uint64_t trailing = source_.size() - sections_end_;
    if (image_.symbol_table == 0 && trailing >= image_.directory(Table::certificates).size + 8) {
      warnings_.emplace_back("the bytes after its last section are kept, but at a later offset");
    }
  }

  void require_editable() {
    const Directory clr = image_.directory(Table::clr);
    constexpr uint64_t strong_name_signed = 8;
    if (clr.address != 0 && (decode_uint(image_.read_at(clr.address + 16, 4, "the CLR flags")) & strong_name_signed)) {
      throw Error("it is a .NET assembly with a strong name, which an edit would void");
    }
    if ((image_.dll_flags & dll_force_integrity) != 0) {
      throw Error("it was linked with /INTEGRITYCHECK, so Windows loads it only with a signature, which an edit voids");
    }
  }

  void require_one_import_table() {
    const auto hybrid = image_.machine == machine_arm64 ? image_.load_config_field(200, 8) : std::nullopt;
    if (hybrid && image_.file.uint(*hybrid, 8, "CHPEMetadataPointer") != 0) {
      throw Error("it is an ARM64X file, whose second set of tables cannot be edited");
    }
  }

  void remove_signature() {
    const Directory table = image_.directory(Table::certificates);
    if (table.address == 0) return;
    set(table.entry, 0, 8);
    // Tools that strip a file may leave the entry behind, pointing at nothing.
    if (table.address < sections_end_ || table.address + table.size > source_.size()) return;
    resize(table.address, table.size, "");
    warnings_.emplace_back("its Authenticode signature is removed, because the edit voids it");
  }

  void update_file_offset(uint64_t field) {
    const uint64_t offset = image_.file.uint(field, 4, "a file offset");
    uint64_t moved = offset;
    for (const auto& [from, shift] : shifts_) moved += offset >= from ? shift : 0;
    if (offset != 0 && moved != offset) set(field, moved);
  }

  void update_file_offsets() {
    constexpr uint64_t debug_entry_size = 28;
    if (shifts_.empty()) return;
    update_file_offset(image_.coff_header + 8);
    for (const Section& section : image_.sections) {
      for (const uint64_t field : {20, 24, 28})
        update_file_offset(section.header + field);  // data, relocations, line numbers
    }
    const Directory debug = image_.directory(Table::debug);
    for (uint64_t at = 0; debug.address != 0 && at + debug_entry_size <= debug.size; at += debug_entry_size) {
      update_file_offset(image_.offset_of(debug.address + at, debug_entry_size, "a debug entry") + 24);
    }
  }

  const ByteSource& source_;
  Image image_;
  uint64_t sections_end_;
  Patch patch_;
  // An offset, and how far the bytes from there on move, modulo 2^64.
  std::vector<std::pair<uint64_t, uint64_t>> shifts_;
  Strings warnings_;
};

}  // namespace

Patched patch(const ByteSource& source, const Changes& changes) {
  if (changes.soname || changes.search_path || !changes.removed_needs.empty()) {
    throw Error("only the names of the DLLs that a PE file imports can be changed");
  }
  return Editor(source).run(changes);
}

}  // namespace wheelyard::binary::pe
