#include "publish/wheelhouse.hpp"

#include <functional>
#include <set>
#include <utility>

#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/io/known_digests.hpp"
#include "base/os/system.hpp"
#include "publish/layout.hpp"
#include "publish/pages.hpp"
#include "publish/variants.hpp"
#include "publish/wheel_file.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {
namespace {

// The manifest names every file that wheelyard put in the folder, listed or not. It is saved before a file is copied,
// so the next update removes what a killed one left.
class Wheelhouse {
 public:
  Wheelhouse(fs::path folder, fs::path cache)
      : folder_(std::move(folder)), cache_(std::move(cache)), lock_(folder_ / store::write_lock_key) {
    const fs::path manifest = folder_ / layout::wheelhouse;
    if (!fs::exists(manifest)) return;
    const auto read = [&] { return parse_manifest(read_file(manifest), manifest.string()); };
    shelf_ = with_context("cannot update the wheelhouse", read, "remove " + folder_.string());
    for (IndexFile& file : all_files(shelf_.projects)) {
      if (!fs::exists(folder_ / file.name)) file.listings.clear();
    }
  }

  std::map<std::string, std::string> update(const std::vector<WheelhouseEntry>& entries, const Strings& failed,
                                            const OwnersNeeded& owners_needed) {
    Shelf passed;
    std::vector<WheelFile> to_copy;
    std::set<fs::path> to_link;
    for (const WheelhouseEntry& entry : entries) {
      passed.claims.push_back(entry.claim);
      if (passed.listed(entry.claim.file) != nullptr) continue;
      const FileStamp stamp(entry.path);
      const std::string sha256 = known_sha256_hex(entry.path, cache_);
      const IndexFile* held = held_copy(entry.path.filename().string(), sha256);
      WheelFile wheel =
          held != nullptr ? WheelFile{.entry = *held, .stamp = stamp} : describe_wheel_unhashed(entry.path);
      stamp.require_unchanged();
      if (entry.may_link) to_link.insert(entry.path);
      wheel.entry.sha256 = sha256;
      wheel.entry.origin = entry.claim.owner;
      wheel.entry.listings = {0};
      if (held == nullptr) to_copy.push_back(wheel);
      Files& files = passed.projects[wheel.entry.wheel.project()];
      if (const auto conflict = variant_conflict(files, wheel.entry))
        throw Error(*conflict, "give wheels with other device code another 'wheel-variant'");
      insert_file(files, wheel.entry);
    }
    WheelhousePlan plan = plan_wheelhouse(shelf_, passed, failed, owners_needed);
    shelf_ = std::move(plan.shelf);

    // All old wheels go before any new one comes, so that not even a killed update leaves a mix of them.
    if (!to_copy.empty()) {
      set_listings(to_copy, {});
      remove_unlisted();
      for (const WheelFile& wheel : to_copy) {
        if (to_link.contains(wheel.path)) {
          link_or_copy(wheel.path, folder_ / wheel.entry.name);
        } else {
          write_file_atomic(folder_ / wheel.entry.name, InputFile(wheel.path));
        }
        note_sha256_hex(folder_ / wheel.entry.name, wheel.entry.sha256, cache_);
        if (!wheel.sdist) write_file_atomic(folder_ / layout::metadata_of(wheel.entry.name), wheel.metadata);
      }
      set_listings(to_copy, {0});
    }
    remove_unlisted();
    for (auto& [project, files] : shelf_.projects) std::erase_if(files, std::not_fn(&IndexFile::is_listed));
    save_manifest();
    return std::move(plan.withdrawn);
  }

 private:
  // Null unless the folder lists that very file, and its files are whole.
  const IndexFile* held_copy(const std::string& name, const std::string& sha256) const {
    const IndexFile* old = shelf_.listed(name);
    const bool is_held =
        old != nullptr && old->sha256 == sha256 && known_sha256_hex(folder_ / name, cache_) == sha256 &&
        (old->is_sdist() ||
         sha256_hex(try_read_file(folder_ / layout::metadata_of(name)).value_or("")) == old->metadata_sha256);
    return is_held ? old : nullptr;
  }

  void set_listings(const std::vector<WheelFile>& wheels, const std::vector<uint64_t>& listings) {
    for (const WheelFile& wheel : wheels)
      find_file(shelf_.projects.at(wheel.entry.wheel.project()), wheel.entry.name)->listings = listings;
  }

  void save_manifest() const { write_file_atomic(folder_ / layout::wheelhouse, format_manifest(shelf_)); }

  void write_pages() const {
    Strings listed;
    for (const auto& [project, files] : shelf_.projects) {
      if (any_listed(files)) {
        listed.push_back(project);
        for (const auto& [key, variants] : variants_files(files)) write_file_atomic(folder_ / key, variants.text);
        write_file_atomic(folder_ / layout::html_of(project), project_html(project, files, 0));
        write_file_atomic(folder_ / layout::json_of(project), project_json(project, files, 0));
      } else {
        remove_tree(folder_ / layout::html_of(project));
        remove_tree(folder_ / layout::json_of(project));
        std::error_code not_empty;
        fs::remove(folder_ / project, not_empty);
      }
    }
    write_file_atomic(folder_ / layout::root_page, root_html(listed, 0));
  }

  void remove_unlisted() const {
    save_manifest();
    write_pages();
    for (const IndexFile& file : all_files(shelf_.projects)) {
      if (file.is_listed()) continue;
      const std::string variants = variants_key(file.wheel);
      if (file.variant && !variants_files(shelf_.projects.at(file.wheel.project())).contains(variants))
        remove_tree(folder_ / variants);
      remove_tree(folder_ / file.name);
      remove_tree(folder_ / layout::metadata_of(file.name));
    }
  }

  fs::path folder_;
  fs::path cache_;
  FileLock lock_;
  Shelf shelf_;
};

}  // namespace

std::map<std::string, std::string> update_wheelhouse(const fs::path& folder, const std::vector<WheelhouseEntry>& passed,
                                                     const Strings& failed, const OwnersNeeded& owners_needed,
                                                     const fs::path& cache) {
  if (passed.empty() && !fs::exists(folder / layout::wheelhouse)) return {};
  if (fs::exists(folder / layout::state)) {
    if (passed.empty()) return {};
    throw Error(folder.string() + " is a published index, whose files never change, so it cannot be a wheelhouse",
                "publish to another folder");
  }
  store::open_store(folder.string())->abort_uploads("", unix_now());
  return Wheelhouse(folder, cache).update(passed, failed, owners_needed);
}

}  // namespace wheelyard::publish
