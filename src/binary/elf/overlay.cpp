#include "binary/elf/overlay.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace wheelyard::binary::elf {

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

}  // namespace wheelyard::binary::elf
