#include "audit/python/object_layout.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace wheelyard::audit {

bool uses_free_threading(const Extension& file) {
  return file.imports([](std::string_view name) {
    return name.starts_with("_Py_DecRefShared") || name == "_Py_MergeZeroLocalRefcount" ||
           name == "PyUnstable_Module_SetGIL";
  });
}

bool counts_references_for_gil(const Extension& file) {
  return file.imports([](std::string_view name) { return name == "_Py_Dealloc"; }) && !uses_free_threading(file);
}

// A static object starts with a word of zero for its thread, two bytes of flags, two of zero, and a local count of
// 0xffffffff. In a PyModuleDef five words of zero follow: the shared count, the type, m_init, m_index and m_copy.
bool may_hold_free_threaded_object(const wheel::Contents& contents, const Extension& file) {
  constexpr uint64_t piece_size = 1 << 20;
  const size_t word = file.binary().platform.bits / 8;
  const size_t count_at = word + 4;
  const std::string ending = std::string(4, '\xff') + std::string(5 * word, '\0');
  const auto source = contents.open(*file.member);
  for (uint64_t start = 0; start < source->size(); start += piece_size) {
    const uint64_t length = std::min<uint64_t>(piece_size + count_at + ending.size(), source->size() - start);
    const std::string piece = source->read(start, length, "the module's data");
    for (size_t at = piece.find(ending, count_at); at != std::string::npos; at = piece.find(ending, at + 1)) {
      const size_t object = at - count_at;
      if (object % word == 0 && piece.find_first_not_of('\0', object) >= object + word) return true;
    }
  }
  return false;
}

}  // namespace wheelyard::audit
