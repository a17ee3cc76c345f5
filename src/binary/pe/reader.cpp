#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "binary/code_survey.hpp"
#include "binary/pe/image.hpp"
#include "binary/pe/load_terms.hpp"
#include "binary/pe/pe.hpp"

namespace wheelyard::binary::pe {
namespace {

Platform platform_of(const Image& image) {
  Platform platform{.bits = image.is_64_bit ? 64U : 32U, .machine = image.machine, .format = Format::pe};
  if (image.machine == machine_x86) platform.arch = "x86";
  if (image.machine == machine_amd64) platform.arch = "amd64";
  if (image.machine == machine_arm64) platform.arch = "arm64";
  if (platform.arch.empty()) platform.arch_fault = fmt::format("no wheel tag covers machine {:#x}", image.machine);
  return platform;
}

// Returns the library's index. One that is needed in several ways is optional only if each of them is.
int add_need(Binary& binary, const std::string& name, bool optional) {
  constexpr size_t max_needs = 8192;
  const auto index = std::ranges::find(binary.needed, name) - binary.needed.begin();
  if (std::cmp_less(index, binary.needed.size())) return static_cast<int>(index);
  if (binary.needed.size() == max_needs) throw Error(fmt::format("it needs over {} DLLs", max_needs));
  binary.needed.push_back(name);
  binary.versions.push_back({"", name, optional});
  if (optional) binary.optional_needs.push_back(name);
  return static_cast<int>(index);
}

void read_imports(Image& image, Binary& binary) {
  const uint64_t width = image.is_64_bit ? 8 : 4;
  for (const Descriptor& descriptor : image.descriptors()) {
    const int library = add_need(binary, descriptor.name, descriptor.delayed);
    for (uint64_t address = descriptor.lookup; address != 0; address += width) {
      const uint64_t entry = decode_uint(image.read_at(address, width, "an import lookup entry"));
      if (entry == 0) break;
      const bool by_ordinal = (entry >> (width * 8 - 1)) != 0;
      // A name follows a two-byte hint.
      binary.imports.push_back({by_ordinal ? fmt::format("#{}", entry & 0xffff)
                                           : image.text_at(entry - descriptor.address_base + 2, "an imported name"),
                                library});
    }
  }
}

// An export whose address lies within the export table is text that names another DLL's, as in "other.function".
void add_forwarder(const std::string& target, Binary& binary) {
  std::string library = target.substr(0, target.rfind('.'));
  if (library.find('.') == std::string::npos) library += ".dll";
  add_need(binary, library, true);
  add_unique(binary.reexported, library);
}

void read_exports(Image& image, Exports which, Binary& binary) {
  const Directory table = image.directory(Table::exports);
  if (table.address == 0) return;
  const std::string header = image.read_at(table.address, 40, "the export table");
  const auto field = [](std::string_view bytes, uint64_t index, uint64_t width) {
    return decode_uint(slice(bytes, index * width, width, "an export's entry"));
  };
  const uint64_t address_count = field(header, 5, 4);
  const uint64_t name_count = field(header, 6, 4);
  const std::string addresses = image.read_at(field(header, 7, 4), address_count * 4, "the exports' addresses");
  const std::string names = image.read_at(field(header, 8, 4), name_count * 4, "the exports' names");
  const std::string indexes = image.read_at(field(header, 9, 4), name_count * 2, "the exports' ordinals");

  for (uint64_t i = 0; i < address_count; ++i) {
    const uint64_t address = field(addresses, i, 4);
    if (address == 0) continue;
    if (which == Exports::all) binary.ordinals.push_back(field(header, 4, 4) + i);
    if (address - table.address < table.size) add_forwarder(image.text_at(address, "a forwarded export"), binary);
  }
  for (uint64_t i = 0; i < name_count; ++i) {
    Symbol symbol{image.text_at(field(names, i, 4), "an exported name")};
    if (which != Exports::all && !symbol.name.starts_with("Py") && !symbol.name.starts_with("init")) continue;
    const uint64_t address = field(addresses, field(indexes, i, 2), 4);
    if (const Section* section = image.section_at(address); section && address - table.address >= table.size) {
      symbol.kind = (section->flags & section_executable) != 0 ? Symbol::Kind::function : Symbol::Kind::data;
    }
    binary.exports.push_back(std::move(symbol));
  }
}

}  // namespace

Binary read(const ByteSource& source, Exports exports, Code code) {
  Image image(source);
  Binary binary{platform_of(image)};
  if (binary.platform.arch.empty()) return binary;
  binary.loadable = binary.dynamic = true;
  binary.program = !image.is_dll;
  binary.terms = load_terms(image);
  binary.confined_search = binary.terms.search_flags != 0;
  binary.coff_symbols = image.symbol_table != 0;
  read_imports(image, binary);
  read_exports(image, exports, binary);
  if (code == Code::inspect) {
    const auto ranges = filtered(
        image.sections, [](const Section& section) { return (section.flags & section_executable) != 0; },
        [](const Section& section) {
          return CodeRange{section.raw_offset, std::min(section.raw_size, section.memory_size())};
        });
    binary.making = std::make_shared<Making>(Making{survey_code(source, ranges, binary.platform.arch)});
  }
  return binary;
}

}  // namespace wheelyard::binary::pe
