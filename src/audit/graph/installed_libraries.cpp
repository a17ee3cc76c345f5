#include "audit/graph/installed_libraries.hpp"

#include <set>

#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {

InstalledLibraries::InstalledLibraries(const Members& members, const std::vector<const Package*>& providers,
                                       binary::Format format)
    : ignores_case_(format == binary::Format::pe) {
  for (const wheel::Member* member : members) {
    libraries_.push_back({.name = member->name(),
                          .place = wheel::installed_path(member->name()),
                          .binary = member->binary.get(),
                          .crc = member->entry->crc});
  }
  for (const Package* package : providers) {
    for (const Package::File& file : package->files)
      libraries_.push_back({Library::Home::provider, file.name, file.installed, nullptr, package, &file});
  }
  for (const Library& library : libraries_) {
    if (!library.place.empty()) by_place_.emplace(key(library.place), &library);
    by_name_.emplace(key(posix::name_of(library.name)), &library);
  }
}

Libraries InstalledLibraries::in_wheel() const {
  Libraries found;
  for (const Library& library : libraries_) {
    if (library.in_wheel()) found.push_back(&library);
  }
  return found;
}

const Library* InstalledLibraries::at(const std::string& installed_path) const {
  const auto found = by_place_.find(key(installed_path));
  return found == by_place_.end() ? nullptr : found->second;
}

Libraries InstalledLibraries::named(const std::string& file_name) const {
  Libraries found;
  for (auto [next, end] = by_name_.equal_range(key(file_name)); next != end; ++next) found.push_back(next->second);
  return found;
}

Libraries InstalledLibraries::with_name_prefix(const std::string& prefix) const {
  const std::string start = key(prefix);
  Libraries found;
  for (auto next = by_name_.lower_bound(start); next != by_name_.end() && next->first.starts_with(start); ++next)
    found.push_back(next->second);
  return found;
}

const binary::Binary* InstalledLibraries::read(const Library& library) {
  if (library.file != nullptr) libraries_[&library - libraries_.data()].binary = library.file->binary();
  return library.binary;
}

void InstalledLibraries::read_in_parallel(Libraries libraries, unsigned threads) {
  std::set<const Library*> seen;
  std::erase_if(libraries, [&](const Library* library) { return library->binary || !seen.insert(library).second; });
  parallel_for(libraries.size(), threads, [&](size_t i) { read(*libraries[i]); });
}

}  // namespace wheelyard::audit
