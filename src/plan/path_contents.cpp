#include "plan/path_contents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::plan {
namespace {

using NodeKind = os::FileState::Kind;

// Of each link on the way to the file, so that one which is moved and moved back shows.
std::string stamps_of_links(fs::path path) {
  constexpr int most_links = 40;
  std::string stamps;
  fs::path reached;
  std::deque<fs::path> rest(path.begin(), path.end());
  for (int links = 0; !rest.empty() && links < most_links;) {
    path = reached / rest.front();
    rest.pop_front();
    const os::FileState state = os::state_of(path);
    if (state.kind != NodeKind::link) {
      reached = path;
      continue;
    }
    ++links;
    stamps += state.stamp();
    std::error_code ignored;
    const fs::path target = fs::read_symlink(path, ignored);
    rest.insert(rest.begin(), target.begin(), target.end());
  }
  return stamps;
}

bool is_shared_library(const std::string& name) {
  return matches_any({"*.so", "*.so.[0-9]*", "*.dylib"}, name);
}

// What a linker takes from a shared library.
std::string interface_digest(const fs::path& path) {
  try {
    const binary::Binary library = binary::read_binary(InputFile(path), binary::Exports::all);
    Strings lines = mapped(library.exports, [&](const binary::Symbol& symbol) {
      const binary::SymbolVersion* version = library.version_of(symbol);
      return fmt::format("{} {} {}", symbol.name, version ? version->name : "", symbol.hidden_version);
    });
    std::ranges::sort(lines);
    return sha256_hex(library.platform.arch + library.soname.value_or("") + join(library.needed, " ") +
                      join(lines, "\n"));
  } catch (const Error&) {
    return file_sha256_hex(path);  // such as a linker script
  }
}

class TreeWalk {
 public:
  struct File {
    std::string name;
    fs::path path;  // without links
    os::FileState state;
  };

  TreeWalk(Reading reading, const std::set<fs::path>& skipped) : reading_(reading), skipped_(skipped) {}

  void add(const std::string& name, fs::path path) {
    check_interrupt();
    os::FileState state = os::state_of(path);
    if (state.kind == NodeKind::link) {
      std::error_code missing;
      stamps += stamps_of_links(path);
      listing += name + " -> " + fs::read_symlink(path, missing).generic_string() + "\n";
      path = fs::canonical(path, missing);
      if (missing || is_too_general(path)) return;
      state = os::state_of(path);
    }
    ++count_;
    if (state.kind == NodeKind::file) {
      bytes_ += state.size;
      stamps += state.stamp();
      files.push_back({name, std::move(path), state});
    } else if (state.kind == NodeKind::folder && visited_.insert(path).second) {
      add_folder(name, path, state);
    }
  }

  bool is_too_large() const { return count_ > most_followed_files || bytes_ > most_followed_bytes; }

  std::vector<File> files;
  std::string listing;  // of the folders and links
  std::string stamps;
  std::map<std::string, std::string> folder_stamps;

 private:
  bool is_skipped(const fs::path& path, bool is_at_top) const {
    static const Strings kept_by_tools{".git", ".wheelyard", "__pycache__"};
    const std::string name = path.filename().string();
    return contains(kept_by_tools, name) || skipped_.contains(path) ||
           (reading_ == Reading::project && (name.ends_with(".egg-info") || (is_at_top && name == "build"))) ||
           (is_at_top && os::state_of(path / "pyvenv.cfg").kind == NodeKind::file);
  }

  void add_folder(const std::string& name, const fs::path& folder, const os::FileState& state) {
    listing += name + "/\n";
    std::error_code error;
    std::vector<fs::path> children;
    for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
      children.push_back(it->path());
    }
    if (std::erase_if(children, [&](const fs::path& child) { return is_skipped(child, name.empty()); }) == 0) {
      folder_stamps[name] = state.stamp();
    }
    std::ranges::sort(children);
    for (const fs::path& child : children) {
      if (!is_too_large()) add(name + "/" + child.filename().string(), child);
    }
  }

  Reading reading_;
  const std::set<fs::path>& skipped_;
  std::set<fs::path> visited_;
  size_t count_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

bool PathStamps::differ_from(const PathStamps& other) const {
  return files != other.files || std::ranges::any_of(folders, [&](const auto& folder) {
           return value_or(other.folders, folder.first, folder.second) != folder.second;
         });
}

PathContent content_of(const fs::path& path, Reading reading, const std::set<fs::path>& skipped,
                       source::FileDigests& digests) {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  PathContent content{.stamps = {stamps_of_links(path)}};
  if (missing || is_too_general(real)) return content;
  TreeWalk walk(reading, skipped);
  walk.add("", real);
  content.is_too_large = walk.is_too_large();
  if (content.is_too_large || (walk.files.empty() && walk.listing.empty())) return content;

  const auto digest = [&](const TreeWalk::File& file, bool by_interface) -> std::string {
    try {
      return digests.digest((by_interface ? "interface " : "") + file.path.string(), file.state,
                            [&] { return by_interface ? interface_digest(file.path) : file_sha256_hex(file.path); });
    } catch (const Error&) {
      return "unreadable";
    }
  };
  const auto is_library = [&](const TreeWalk::File& file) {
    return reading == Reading::libraries && is_shared_library(file.name);
  };
  Strings lines(walk.files.size());
  parallel_for(lines.size(), lines.size() < 16 ? 1 : 0, [&](size_t i) {
    check_interrupt();
    const TreeWalk::File& file = walk.files[i];
    lines[i] = fmt::format("{} {} {}", digest(file, is_library(file)), file.state.is_executable(), file.name);
  });
  for (const TreeWalk::File& file : filtered(walk.files, is_library)) {
    content.libraries.push_back(fs::path(file.name).filename().string());
    content.libraries_digest += digest(file, false);
  }
  content.digest = sha256_hex(walk.listing + join(lines, "\n"));
  content.stamps = {sha256_hex(content.stamps.files + walk.stamps + content.digest), std::move(walk.folder_stamps)};
  return content;
}

}  // namespace wheelyard::plan
