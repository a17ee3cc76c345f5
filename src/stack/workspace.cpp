#include "stack/workspace.hpp"

#include "base/io/console.hpp"

namespace wheelyard::stack {
namespace {

// A colon would split a search path, and CI systems refuse it in artifacts.
std::string id_as_path(const std::string& id) {
  return fs::path(replace_all(id, ":", "-")).make_preferred().string();
}

}  // namespace

fs::path Workspace::wheelhouse(const std::string& variant) const {
  return variant.empty() ? root_ / "wheelhouse" : root_ / "wheelhouse" / variant;
}

fs::path Workspace::step_folder(const std::string& id) const {
  return work() / id_as_path(id);
}

fs::path Workspace::log(const std::string& id) const {
  return results_ / "logs" / (id_as_path(id) + ".log");
}

fs::path Workspace::artifacts(const std::string& id) const {
  return results_ / "artifacts" / id_as_path(id);
}

bool Workspace::has_build_tree(const PackageInCell& package, const std::string& key) const {
  return try_read_file(build_stamp_in(build_folder(package))) == key;
}

FileLock Workspace::claim() const {
  const fs::path busy = folder() / "busy";
  auto lock = FileLock::try_lock(busy);
  if (!lock) {
    console::message("waiting for another wheelyard that is using " + path_for_user(folder()));
    lock = FileLock(busy);
  }
  if (!fs::exists(folder() / ".gitignore")) write_file_atomic(folder() / ".gitignore", "*\n");
  return std::move(*lock);
}

fs::path build_stamp_in(const fs::path& folder) {
  return folder / "key";
}

std::vector<fs::path> own_files(const Stack& stack) {
  const Workspace workspace(stack);
  std::vector<fs::path> paths{workspace.folder(), workspace.wheelhouse(), stack.root / "wheelyard.lock", stack.file};
  Strings folders{stack.cache.shared};
  for (const Destination& destination : stack.destinations) {
    for (const Cell& cell : stack.cells) add_unique(folders, stack.destination_of(destination, cell));
  }
  for (const std::string& folder : folders) {
    if (fs::path(folder).is_absolute()) paths.emplace_back(folder);
  }
  return paths;
}

void discard_folder(const fs::path& folder) noexcept {
  try {
    remove_tree(folder);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next step to use it reports the cause
  }
}

std::string path_for_user(const fs::path& path) {
  const fs::path relative = path.lexically_relative(fs::current_path());
  return relative.empty() || *relative.begin() == ".." ? path.string() : relative.string();
}

}  // namespace wheelyard::stack
