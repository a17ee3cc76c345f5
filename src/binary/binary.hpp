#pragma once

// One description for ELF, PE and Mach-O files: what a loader needs to know of a binary, and what repair may change in
// it. "binary/dispatch.hpp" has the functions that read and edit one.

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/patch.hpp"
#include "base/text/text.hpp"

namespace wheelyard::binary {

enum class Format { elf, pe, macho };

struct Platform {
  unsigned bits = 64;
  Endian endian = Endian::little;
  unsigned machine = 0;
  unsigned os_abi = 0;
  std::string arch;        // as in wheel tags; empty if no tag covers it
  std::string arch_fault;  // why it is empty
  int isa_level = 1;       // the x86-64 level that the binary says it needs
  Format format = Format::elf;
  uint32_t min_macos = 0;  // the oldest macOS that it runs on, as 0xMMMMmmpp

  // Whether one process can load both.
  bool can_load(const Platform& other) const {
    // ELF's System V ABI (0) and GNU ABI (3) can be mixed.
    const auto is_generic = [](unsigned abi) { return abi == 0 || abi == 3; };
    return format == other.format && bits == other.bits && endian == other.endian && machine == other.machine &&
           (os_abi == other.os_abi || (is_generic(os_abi) && is_generic(other.os_abi)));
  }
};

// A symbol version that the binary defines, or needs from a library. PE and Mach-O have no versions, but they tie each
// import to one library. So they get one entry without a name for each needed library.
struct SymbolVersion {
  std::string name;
  std::string library;  // empty if defined here
  bool weak = false;
};

struct Symbol {
  enum class Kind : uint8_t { unknown, function, data };

  std::string name;  // without Mach-O's leading underscore; a PE import by ordinal is spelt "#12"
  int version = -1;  // an index into Binary::versions
  Kind kind = Kind::unknown;
  bool weak = false;
  bool hidden_version = false;  // an old version, which only references that name it can bind to
};

// No system that wheels are made for has smaller pages.
inline constexpr uint64_t smallest_page = 4 << 10;

// A loaded ELF segment whose offset and address lie at different places in a page.
struct SkewedSegment {
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t page = 0;      // the smallest size for which they disagree
  bool is_empty = false;  // it takes nothing from the file
};

struct Making;

// What Windows' loader or dyld objects to in the headers of a PE or Mach-O file.
struct HeaderFault {
  std::string text;     // follows the file's name
  bool refused = true;  // false if it may load all the same
};

// What only the loaders of Windows and macOS look at. Versions are 0xMMMMmmpp, or 0 if the file has none.
struct LoadTerms {
  std::vector<HeaderFault> header_faults;

  uint32_t linker_version = 0;
  uint32_t file_version = 0;       // of a DLL from MSVC, in its version resource
  uint16_t search_flags = 0;       // DependentLoadFlags
  bool managed = false;            // a .NET assembly, whose header need not name the architecture that it runs on
  bool demands_signature = false;  // linked with /INTEGRITYCHECK

  std::string other_system;  // as in "iOS", if it is not built for macOS
  uint32_t compatibility_version = 0;
  std::map<std::string, uint32_t> needed_versions;  // the compatibility version of each library that it was linked to
  std::string signature_fault;                      // follows the file's name; only `macho::verify_signatures` sets it
};

struct Binary {
  Platform platform;
  bool loadable = false;  // false for object files and detached debug data
  bool dynamic = false;   // false for those, and for static programs
  std::optional<std::string> interpreter;
  std::optional<std::string> soname;
  Strings needed;
  Strings filtees;  // of DT_AUXILIARY: the loader asks them first for this one's symbols, if they are there
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool executable_stack = false;
  bool has_trailer = false;  // data follows all that the headers describe; the binary may look for it at its end
  std::vector<SymbolVersion> versions;
  std::vector<Symbol> imports;
  std::vector<Symbol> exports;
  std::vector<SkewedSegment> skewed_segments;
  std::shared_ptr<const Making> making;  // see "making.hpp"; may be null

  // PE and Mach-O only.
  bool program = false;
  Strings optional_needs;          // those of `needed` that may be absent: delay-loaded, forwarded to, or weak
  Strings reexported;              // those of `needed` whose symbols it exports too
  std::vector<uint32_t> ordinals;  // that a DLL exports, ascending
  bool confined_search = false;    // its DependentLoadFlags say where Windows may look for its DLLs
  bool coff_symbols = false;       // it has a COFF symbol table, as MinGW's output does
  Strings run_paths;               // LC_RPATH
  LoadTerms terms;                 // in a universal file, only the slices have them
  std::vector<Binary> slices;      // of a universal file; the other members then describe the union of the slices

  // The slices of a universal file, or else just this binary.
  std::span<const Binary> per_arch() const { return slices.empty() ? std::span(this, 1) : std::span(slices); }
  const Binary* for_arch(std::string_view arch) const {
    for (const Binary& slice : per_arch()) {
      if (slice.platform.arch == arch) return &slice;
    }
    return nullptr;
  }

  // The entries of the search path that the loader honours: RUNPATH if there is one, else RPATH; or LC_RPATH.
  Strings search_path() const {
    if (platform.format == Format::macho) return run_paths;
    return split(runpath.value_or(rpath.value_or("")), ':');
  }
  const SymbolVersion* version_of(const Symbol& symbol) const {
    return symbol.version < 0 ? nullptr : &versions[symbol.version];
  }
};

// Large libraries export hundreds of thousands of symbols, which only the link check needs.
enum class Exports { all, python_entry_points };

struct Changes {
  std::optional<std::string> soname;
  std::map<std::string, std::string> renamed_needs;
  Strings removed_needs;
  std::optional<Strings> search_path;  // replaces both RPATH and RUNPATH; an empty list removes them
  bool as_runpath = false;
  bool widen_search = false;    // clears DependentLoadFlags
  bool mend_signature = false;  // signs Mach-O code whose signature is false, or is missing on arm64

  bool empty() const {
    return !soname && renamed_needs.empty() && removed_needs.empty() && !search_path && !widen_search &&
           !mend_signature;
  }
};

struct Patched {
  Patch patch;
  Strings warnings;
};

}  // namespace wheelyard::binary
