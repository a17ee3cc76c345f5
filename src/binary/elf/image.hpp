#pragma once

// An ELF file's tables, found as the loader finds them: through the program headers. Section headers are optional.

#include <functional>
#include <optional>
#include <vector>

#include "binary/elf/format.hpp"

namespace wheelyard::binary::elf {

struct Identity {
  Codec codec;
  unsigned os_abi;
  Header header;
};

Identity read_identity(const ByteSource& source);

// The versions needed from one library. Offsets are in the file.
struct NeededVersions {
  uint64_t offset;
  Verneed entry;
  std::vector<std::pair<uint64_t, Vernaux>> versions;
};

class Image {
 public:
  // The source must outlive the image.
  explicit Image(const ByteSource& file);

  const Segment* find_segment(uint64_t type) const;
  // The last entry with this tag, which is the one that the loader keeps.
  std::optional<uint64_t> tag(uint64_t wanted) const;

  // How much of the file a loaded segment shows. That is the rest of its last page too, unless the loader clears it.
  uint64_t mapped_size(const Segment& load) const;
  // The loaded segment whose file content holds this address.
  const Segment& segment_at(uint64_t address, std::string_view what) const;
  uint64_t offset_of(uint64_t address, std::string_view what) const;
  std::string read_at(uint64_t address, uint64_t length, std::string_view what) const;
  // For a linked table that does not state its size: reads to the end of its segment, up to a limit.
  std::string read_chain_at(uint64_t address, std::string_view what) const;
  // Reads from a file offset, refusing sizes that no real table has.
  std::string read_table(uint64_t offset, uint64_t length, std::string_view what) const;

  std::string read_strings() const;
  std::vector<NeededVersions> read_needed_versions() const;
  uint64_t symbol_count() const;
  // Passes the symbol's index and the relocation's type. Skips the leading run of relative relocations, which is most
  // of a large table.
  void for_each_symbolic_relocation(const std::function<void(uint64_t, uint64_t)>& visit) const;

  struct HashTable {
    uint64_t size;  // in bytes
    uint64_t symbols;
  };
  HashTable measure_hash(uint64_t address) const;
  HashTable measure_gnu_hash(uint64_t address) const;

  const ByteSource& source;
  Codec codec;
  Header header{};
  std::vector<Segment> segments;
  std::vector<Section> sections;
  std::vector<DynamicEntry> dynamic;  // without the closing DT_NULL
  bool is_loadable = false;
  bool is_dynamic = false;

 private:
  template <class Structure>
  std::vector<Structure> read_headers(uint64_t offset, uint64_t count, uint64_t entry_size,
                                      std::string_view what) const;
  void read_sections();
  void read_dynamic();
};

}  // namespace wheelyard::binary::elf
