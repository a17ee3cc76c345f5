#include "audit/host_symbols.hpp"

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

const std::unordered_set<std::string>* HostSymbols::of(const std::string& library) {
  if (folders_.empty()) folders_ = system_.default_folders(Libc::glibc);
  const auto [entry, is_new] = libraries_.try_emplace(library);
  auto& names = entry->second;
  for (auto folder = folders_.begin(); is_new && folder != folders_.end(); ++folder) {
    const SystemLibrary* found = system_.library_at(posix::join(*folder, library));
    if (found == nullptr) continue;
    if (!names) names.emplace();
    for (binary::Symbol& symbol :
         binary::read_binary(*system_.files().open(found->real_path), binary::Exports::all).exports) {
      names->insert(std::move(symbol.name));
    }
  }
  return names ? &*names : nullptr;
}

}  // namespace wheelyard::audit
