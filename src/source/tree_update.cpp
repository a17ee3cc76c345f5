#include "source/tree_update.hpp"

#include <set>

#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/text/text.hpp"

namespace wheelyard::source {
namespace {

bool is_unchanged(const fs::path& fresh, const fs::path& old) {
  const fs::file_status fresh_status = fs::symlink_status(fresh);
  const fs::file_status old_status = fs::symlink_status(old);
  if (fresh_status.type() != old_status.type()) return false;
  if (fs::is_symlink(fresh_status)) return fs::read_symlink(fresh) == fs::read_symlink(old);
  return fs::is_regular_file(fresh_status) && fresh_status.permissions() == old_status.permissions() &&
         fs::file_size(fresh) == fs::file_size(old) && file_sha256_hex(fresh) == file_sha256_hex(old);
}

}  // namespace

void update_tree(const fs::path& fresh, const fs::path& folder, const fs::path& list) {
  std::set<fs::path> folders;
  std::set<std::string> files;  // a repository counts as one file
  for (fs::recursive_directory_iterator entry(fresh), end; entry != end; ++entry) {
    const fs::path name = entry->path().lexically_relative(fresh);
    if (name.filename() != ".git" && fs::is_directory(entry->symlink_status())) {
      folders.insert(name);
    } else {
      files.insert(name.generic_string());
      entry.disable_recursion_pending();
    }
  }

  make_folders(folder);
  for (const std::string& name : split(try_read_file(list).value_or(""), '\0')) {
    if (name.empty() || files.contains(name) || folders.contains(name)) continue;
    // The build may have replaced a folder by a link. Never delete through such a link.
    const fs::path parent = (fs::canonical(folder) / name).parent_path();
    if (fs::weakly_canonical(parent) == parent) remove_tree(folder / name);
  }
  write_file_atomic(list, join(files, std::string_view("\0", 1)));
  for (const fs::path& name : folders) {
    if (fs::is_directory(fs::symlink_status(folder / name))) continue;
    remove_tree(folder / name);
    make_folders(folder / name);
  }
  for (const std::string& name : files) {
    check_interrupt();
    if (is_unchanged(fresh / name, folder / name)) continue;
    remove_tree(folder / name);
    rename_path(fresh / name, folder / name);
    // The file must be newer than what was built from its earlier content, even if it comes from an older commit.
    if (!fs::is_symlink(folder / name)) fs::last_write_time(folder / name, fs::file_time_type::clock::now());
  }
}

}  // namespace wheelyard::source
