// Reading and patching a binary, and reading the result, give an answer or an Error.

#include "base/error.hpp"
#include "binary/dispatch.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  const std::string bytes(data, data + size);
  if (!binary::has_binary_magic(bytes, binary::Format::pe)) return 0;
  try {
    const auto source = std::make_shared<MemorySource>(bytes);
    const binary::Binary before = binary::read_binary(*source, binary::Exports::all, binary::Code::inspect);
    if (!before.loadable) return 0;

    binary::Changes changes{.widen_search = true};
    for (const std::string& name : before.needed)
      changes.renamed_needs.emplace(
          name, "a-0123456789abcdef0123456789abcdef" + std::to_string(changes.renamed_needs.size()) + ".dll");
    const PatchedSource patched(source, binary::patch_binary(*source, changes).patch);
    binary::read_binary(patched, binary::Exports::all);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input
  }
  return 0;
}
