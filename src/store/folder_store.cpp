#include <algorithm>
#include <chrono>

#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"
#include "store/backends.hpp"

namespace wheelyard::store {
namespace {

// Writers share this lock while they have a temporary file, so whoever holds it alone knows that all such files are
// abandoned.
constexpr const char* drafts_lock_key = "_wheelyard/drafts.lock";

// A file's etag is its hash. A lock makes a conditional write atomic.
class FolderStore final : public Store {
 public:
  explicit FolderStore(fs::path root) : root_(std::move(root)) {
    std::error_code ignored;
    if (fs::exists(root_, ignored) && !fs::is_directory(root_, ignored)) {
      throw UsageError(root_.string() + " is not a folder", "give a folder or s3://BUCKET/PREFIX");
    }
  }

  std::string locate(const std::string& key) const override { return (key.empty() ? root_ : root_ / key).string(); }
  std::optional<fs::path> local_path(const std::string& key) const override { return root_ / key; }

  std::optional<Object> get(const std::string& key, std::optional<size_t> /*head*/) override {
    const auto file = open(key);
    if (!file) return std::nullopt;
    Object object{file->read(0, file->size(), key)};
    object.etag = sha256_hex(object.bytes);
    return object;
  }

  std::optional<ObjectInfo> stat(const std::string& key) override {
    std::error_code error;
    const uint64_t size = fs::file_size(root_ / key, error);
    if (error) return std::nullopt;
    const auto written = std::chrono::file_clock::to_sys(fs::last_write_time(root_ / key, error));
    if (error) return std::nullopt;
    return ObjectInfo{key, size, std::chrono::floor<std::chrono::seconds>(written).time_since_epoch().count()};
  }

  bool stream(const std::string& key, const std::function<http::Sink()>& open_sink) override {
    const auto file = open(key);
    if (file) for_each_piece(*file, open_sink());
    return file != nullptr;
  }

  std::vector<ObjectInfo> list(const std::string& folder) override {
    std::vector<ObjectInfo> objects;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_ / folder, error)) {
      if (auto info = stat(folder + entry.path().filename().string())) objects.push_back(std::move(*info));
    }
    if (error && error != std::errc::no_such_file_or_directory) throw os_error("cannot list " + locate(folder), error);
    std::ranges::sort(objects, {}, &ObjectInfo::key);
    return objects;
  }

  bool put(const std::string& key, const ByteSource& content, const Put& how) override {
    const fs::path path = root_ / key;
    make_folders(path.parent_path());
    const FileLock drafting(root_ / drafts_lock_key, FileLock::Mode::shared);
    AtomicFile file(path);
    for_each_piece(content, [&](std::string_view piece) {
      check_interrupt();
      file.append(piece);
      if (how.progress) how.progress(piece.size());
    });
    file.sync();
    if (how.before_commit) how.before_commit();
    const FileLock lock(root_ / write_lock_key);
    if (how.replaces && (how.replaces->empty() ? fs::exists(path) : hash(key) != how.replaces)) return false;
    file.commit();
    return true;
  }

  void remove(const std::string& key) override {
    std::error_code error;
    fs::remove(root_ / key, error);
    if (error) throw os_error("cannot remove " + locate(key), error);
  }

  size_t abort_uploads(const std::string& folder, int64_t time) override {
    constexpr int64_t longest_pause = int64_t{24} * 3600;
    const Strings drafts = drafts_in(folder);
    if (drafts.empty()) return 0;
    const auto alone = FileLock::try_lock(root_ / drafts_lock_key);
    if (!alone) time = std::min(time, unix_now() - longest_pause);
    const FileLock lock(root_ / write_lock_key);
    size_t count = 0;
    for (const std::string& key : drafts) {
      if (const auto draft = stat(key); !draft || draft->time > time) continue;
      remove(key);
      ++count;
    }
    return count;
  }

 private:
  // No key has more than two folders. A folder with its own _wheelyard is another store, with other writers.
  Strings drafts_in(const std::string& folder, int depth = 0) const {
    Strings keys;
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end; entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      std::error_code ignored;
      if (name.ends_with(".tmp") && is_temporary_name(name)) keys.push_back(folder + name);
      if (depth < 2 && !entry->is_symlink(ignored) && entry->is_directory(ignored) &&
          !fs::exists(entry->path() / "_wheelyard", ignored)) {
        append(keys, drafts_in(folder + name + "/", depth + 1));
      }
    }
    return keys;
  }

  // Another process may remove or create the file at any time, so its absence is checked before and after opening.
  std::unique_ptr<InputFile> open(const std::string& key) const {
    const auto is_missing = [&] {
      std::error_code error;
      return fs::status(root_ / key, error).type() == fs::file_type::not_found;
    };
    try {
      return is_missing() ? nullptr : std::make_unique<InputFile>(root_ / key);
    } catch (const Error&) {
      if (is_missing()) return nullptr;
      throw;
    }
  }

  fs::path root_;
};

}  // namespace

std::unique_ptr<Store> open_folder_store(const fs::path& root) {
  return std::make_unique<FolderStore>(root);
}

}  // namespace wheelyard::store
