#include "check/symbol_tables.hpp"

#include "audit/linux/libc.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::check {

const SymbolTables::Exports& SymbolTables::exports_of(const binary::Binary& binary) {
  const auto [entry, is_new] = exports_.try_emplace(&binary);
  if (is_new) {
    entry->second.reserve(binary.exports.size());
    for (const binary::Symbol& symbol : binary.exports) entry->second.emplace(symbol.name, &symbol);
  }
  return entry->second;
}

const SymbolTables::Names* SymbolTables::host_exports(const std::string& library) {
  const auto [entry, is_new] = host_exports_.try_emplace(library);
  std::optional<Names>& names = entry->second;
  if (!is_new) return names ? &*names : nullptr;
  if (host_folders_.empty()) host_folders_ = audit::system_library_folders(host_, audit::Libc::glibc);
  for (const std::string& folder : host_folders_) {
    const audit::Library* found = host_.library_at(posix::join(folder, library));
    if (found == nullptr) continue;
    if (!names) names.emplace();
    binary::Binary binary = binary::read_binary(*host_.files().open(found->place), binary::Exports::all);
    for (binary::Symbol& symbol : binary.exports) names->insert(std::move(symbol.name));
  }
  return names ? &*names : nullptr;
}

}  // namespace wheelyard::check
