#include "source/file_digests.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/io/hash.hpp"
#include "base/os/system.hpp"

namespace wheelyard::source {
namespace {

// The text up to the next NUL, which is removed from `rest`.
std::string take_field(std::string_view& rest) {
  const std::string_view field = rest.substr(0, rest.find('\0'));
  rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  return std::string(field);
}

}  // namespace

fs::path SnapshotStore::part(const std::string& purpose) const {
  return folder / sha256_hex(purpose).substr(0, 16);
}

void SnapshotStore::drop_unused() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.last_write_time(ignored) < fs::file_time_type::clock::now() - std::chrono::days(7)) {
      remove_tree(entry.path());
    }
  }
}

FileDigests::FileDigests(const SnapshotStore& store, const std::string& purpose) {
  if (store.folder.empty()) return;
  const fs::path file = store.part(purpose) / "digests";
  if (store.may_write) {
    file_ = file;
    std::error_code ignored;
    fs::last_write_time(file.parent_path(), fs::file_time_type::clock::now(), ignored);
  }
  std::string stored;
  if (store.is_trusted && fs::is_regular_file(file)) {
    for_each_piece(InputFile(file), [&](std::string_view piece) { stored += piece; });
  }
  for (std::string_view rest = without_checksum(stored).value_or(""); !rest.empty();) {
    Known& known = known_[take_field(rest)];
    known.stamp = take_field(rest);
    known.digest = take_field(rest);
  }
}

std::string FileDigests::digest(const std::string& name, const os::FileState& state,
                                const std::function<std::string()>& compute) {
  std::string stamp = state.stamp();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(name); found != known_.end() && found->second.stamp == stamp) {
      found->second.is_used = true;
      return found->second.digest;
    }
  }
  if (!state.has_settled(unix_now_ms())) stamp.clear();
  std::string digest = compute();
  const std::scoped_lock lock(mutex_);
  known_[name] = {std::move(stamp), digest, true};
  has_changed_ = true;
  return digest;
}

bool FileDigests::save(size_t most_unused) {
  const std::scoped_lock lock(mutex_);
  const auto is_unused = [](const auto& named) { return !named.second.is_used; };
  if (std::cmp_greater(std::ranges::count_if(known_, is_unused), most_unused)) {
    std::erase_if(known_, is_unused);
    has_changed_ = true;
  }
  if (file_.empty() || !std::exchange(has_changed_, false)) return false;
  std::string text;
  for (const auto& [name, known] : known_) {
    for (const std::string* field : {&name, &known.stamp, &known.digest}) text.append(*field).push_back('\0');
  }
  write_file_atomic(file_, with_checksum(text));
  return true;
}

}  // namespace wheelyard::source
