#include "publish/wheelhouse.hpp"

#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "publish/layout.hpp"
#include "publish/pages.hpp"
#include "publish/pins.hpp"
#include "publish/wheel_file.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {
namespace {

// The manifest names every file that wheelyard put in the folder, listed or not. It is saved before a file is copied,
// so the next update removes what a killed one left.
class Wheelhouse {
 public:
  explicit Wheelhouse(fs::path folder) : folder_(std::move(folder)), lock_(folder_ / store::write_lock_key) {
    const fs::path manifest = folder_ / layout::wheelhouse;
    if (!fs::exists(manifest)) return;
    const auto read = [&] { return parse_files(read_file(manifest), manifest.string()); };
    for (IndexFile& file : with_context("cannot update the wheelhouse", read, "remove " + folder_.string())) {
      if (!fs::exists(folder_ / file.name)) file.listings.clear();
      projects_[file.wheel.project()].push_back(std::move(file));
    }
  }

  void update(const std::vector<WheelFile>& add, const Strings& owners) {
    std::set<std::string> resolved = resolving_files(projects_);
    for (IndexFile& file : all_files(projects_)) {
      if (contains(owners, file.origin)) file.listings.clear();
    }
    std::vector<const WheelFile*> to_copy;
    for (const WheelFile& wheel : add) {
      resolved.erase(wheel.entry.name);
      if (list_file(wheel.entry)) to_copy.push_back(&wheel);
    }
    drop_unresolved(projects_, resolved);

    if (!to_copy.empty()) save_manifest(to_copy);
    for (const WheelFile* wheel : to_copy) {
      write_file_atomic(folder_ / wheel->entry.name, InputFile(wheel->path));
      write_file_atomic(folder_ / layout::metadata_of(wheel->entry.name), wheel->metadata);
    }
    write_pages();
    remove_unlisted();
    save_manifest({});
  }

 private:
  // Lists the file. Returns false if the folder already holds its bytes.
  bool list_file(IndexFile file) {
    Files& files = projects_[file.wheel.project()];
    const IndexFile* old = find_file(files, file.name);
    std::error_code missing;
    const bool is_there =
        old != nullptr && old->sha256 == file.sha256 && fs::exists(folder_ / layout::metadata_of(file.name)) &&
        fs::file_size(folder_ / file.name, missing) == file.size && file_sha256_hex(folder_ / file.name) == file.sha256;
    if (is_there) file.upload_time = old->upload_time;
    std::erase_if(files, [&](const IndexFile& other) { return other.name == file.name; });
    file.listings = {0};
    insert_file(files, std::move(file));
    return !is_there;
  }

  void save_manifest(const std::vector<const WheelFile*>& not_yet_copied) const {
    Files all;
    for (const auto& [project, files] : projects_) append(all, files);
    sort_files(all);
    for (const WheelFile* wheel : not_yet_copied) find_file(all, wheel->entry.name)->listings.clear();
    write_file_atomic(folder_ / layout::wheelhouse, format_files(all));
  }

  void write_pages() const {
    Strings listed;
    for (const auto& [project, files] : projects_) {
      if (any_listed(files)) {
        listed.push_back(project);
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

  void remove_unlisted() {
    for (auto& [project, files] : projects_) {
      std::erase_if(files, [&](const IndexFile& file) {
        if (file.is_listed()) return false;
        remove_tree(folder_ / file.name);
        remove_tree(folder_ / layout::metadata_of(file.name));
        return true;
      });
    }
  }

  fs::path folder_;
  FileLock lock_;
  Projects projects_;
};

}  // namespace

void update_wheelhouse(const fs::path& folder, const std::vector<WheelhouseEntry>& add, const Strings& withdraw) {
  if (add.empty() && !fs::exists(folder / layout::wheelhouse)) return;
  if (fs::exists(folder / layout::state)) {
    throw Error(folder.string() + " is a published index, whose files never change, so it cannot be a wheelhouse",
                "publish to another folder");
  }
  Strings owners = withdraw;
  std::vector<WheelFile> wheels;
  for (const WheelhouseEntry& wheel : add) {
    wheels.push_back(describe_wheel(wheel.path));
    wheels.back().entry.origin = wheel.owner;
    owners.push_back(wheel.owner);
  }
  Wheelhouse(folder).update(wheels, owners);
}

}  // namespace wheelyard::publish
