// Reading and patching a binary, and reading the result, give an answer or an Error.

#include "base/error.hpp"
#include "binary/dispatch.hpp"
#include "binary/macho/verification.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  const std::string bytes(data, data + size);
  if (!binary::has_binary_magic(bytes, binary::Format::macho)) return 0;
  try {
    const auto source = std::make_shared<MemorySource>(bytes);
    binary::Binary before = binary::read_binary(*source, binary::Exports::all, binary::Code::inspect);
    binary::macho::PageHashes pages;
    pages.update(bytes);
    binary::macho::verify_signatures(*source, pages, before);
    if (!before.loadable) return 0;
    const PatchedSource mended(source, binary::patch_binary(*source, {.mend_signature = true}).patch);
    binary::Binary after = binary::read_binary(mended, binary::Exports::python_entry_points);
    binary::macho::verify_signatures(mended, {}, after);

    binary::Changes changes{.soname = "/DLC/demo/.dylibs/liba.dylib", .search_path = Strings{"@loader_path/a"}};
    for (const std::string& name : before.needed)
      changes.renamed_needs.emplace(name, "@loader_path/" + std::to_string(changes.renamed_needs.size()));
    const PatchedSource patched(source, binary::patch_binary(*source, changes).patch);
    binary::read_binary(patched, binary::Exports::all);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input
  }
  return 0;
}
