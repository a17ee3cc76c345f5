// Reading and patching a binary, and reading the result, give an answer or an Error.

#include <cstdlib>

#include "base/error.hpp"
#include "binary/dispatch.hpp"
#include "binary/elf/elf.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  try {
    const auto source = std::make_shared<MemorySource>(std::string(data, data + size));
    if (!std::string_view(reinterpret_cast<const char*>(data), size).starts_with("\177ELF")) return 0;
    const binary::Binary before = binary::read_binary(*source, binary::Exports::all, binary::Code::inspect);
    if (!before.dynamic) return 0;
    binary::elf::named_libraries(*source);

    binary::Changes changes{"libnew-12345678.so", {}, {}, Strings{"$ORIGIN/../a.libs"}};
    if (!before.needed.empty()) changes.renamed_needs[before.needed.front()] = "librenamed.so";
    if (before.needed.size() > 2) changes.removed_needs = {before.needed.back()};
    const auto patched = std::make_shared<PatchedSource>(source, binary::patch_binary(*source, changes).patch);
    if (patched->size() < size) std::abort();
    binary::read_binary(*patched, binary::Exports::all);
    binary::elf::strip_damage(*source, *patched);
    changes.search_path->emplace_back("$ORIGIN/again");
    binary::patch_binary(*patched, changes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input
  }
  return 0;
}
