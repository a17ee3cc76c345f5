#include "publish/index/green_wheel.hpp"

#include <utility>

#include "publish/index/transaction.hpp"

namespace wheelyard::publish {

std::optional<std::string> find_green_wheel(store::Store& store, const GreenWheelQuery& query) {
  std::optional<std::string> key;
  read_index(store, [&](IndexSnapshot& index) {
    uint64_t serial = 0;
    for (const Commit& commit : index.state().log) {
      if (commit.lock == query.lock && commit.cell == query.cell) serial = commit.serial;
    }
    const Files* files = serial == 0 ? nullptr : index.lookup()(query.project);
    if (files == nullptr) return;
    // A wheel that the run reused was uploaded earlier, with another lock.
    const auto rank = [&](const IndexFile& file) { return std::pair(file.lock == query.lock, file.listings.front()); };
    const IndexFile* best = nullptr;
    for (const IndexFile& file : *files) {
      if (!file.was_listed_at(serial) || !file.builds.contains(query.cell)) continue;
      if (best == nullptr || rank(file) > rank(*best)) best = &file;
    }
    if (best != nullptr && !best->deleted) key = best->name;
  });
  return key;
}

}  // namespace wheelyard::publish
