#include "audit/system.hpp"

#include "base/error.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

System::System(SystemOptions options) : options_(std::move(options)) {
  if (!options_.files) options_.files = std::make_shared<RootedFileSystem>();
}

void System::read_loader_configuration(const std::string& path, Strings& folders, int depth) const {
  constexpr int max_depth = 8;  // files may include each other
  constexpr std::string_view include = "include ";
  for (const std::string& raw : split_lines(files().read_text(path).value_or(""))) {
    const std::string_view line = trim(std::string_view(raw).substr(0, raw.find('#')));
    if (line.starts_with('/')) add_unique(folders, posix::normal(line));
    if (!line.starts_with(include) || depth == max_depth) continue;
    for (const std::string& file :
         files().glob(posix::join(posix::folder_of(path), trim(line.substr(include.size()))))) {
      read_loader_configuration(file, folders, depth + 1);
    }
  }
}

Strings System::default_folders(Libc libc) const {
  if (options_.system_folders) return *options_.system_folders;
  Strings folders;
  if (libc == Libc::glibc) {
    read_loader_configuration("/etc/ld.so.conf", folders, 0);
    for (const char* trusted : {"/lib", "/lib64", "/usr/lib", "/usr/lib64"}) add_unique(folders, trusted);
  } else if (libc == Libc::musl) {
    const Strings lists = files().glob("/etc/ld-musl-*.path");
    if (lists.empty()) return {"/lib", "/usr/local/lib", "/usr/lib"};
    for (const std::string& list : lists) {
      for (const std::string& folder : split(replace_all(files().read_text(list).value_or(""), "\n", ":"), ':')) {
        if (!trim(folder).empty()) add_unique(folders, trim(folder));
      }
    }
  }
  return folders;
}

std::optional<unsigned> System::musl_level() const {
  const Strings found = files().glob("/lib/libc.musl-*.so.1");
  const auto content = found.size() == 1 ? files().read_text(found[0]) : std::nullopt;
  if (!content) return std::nullopt;
  // Running it would print the version, but it may be for another architecture. The string stands alone in the file.
  const std::string marker(
      "\0"
      "1.",
      3);
  for (size_t at = content->find(marker); at != std::string::npos; at = content->find(marker, at + 1)) {
    const std::string_view rest = std::string_view(*content).substr(at + marker.size(), 3);
    if (glob_match("[0-9].[0-9]", rest)) return rest[0] - '0';
  }
  return std::nullopt;
}

// Gives the path that auditwheel reports and matches --exclude against, which keeps links among the folders.
std::string System::follow_file_links(std::string path) const {
  for (int links = 0; links < 40; ++links) {
    const auto folder = files().real_path(posix::folder_of(path));
    const FileSystem::Node node =
        folder ? files().node(posix::join(*folder, posix::name_of(path))) : FileSystem::Node{};
    if (node.kind != FileSystem::Node::Kind::link) break;
    path = posix::join(posix::folder_of(path), node.link_target);
  }
  return posix::normal(path);
}

const SystemLibrary* System::library_at(const std::string& path) {
  const auto [known, is_new] = by_path_.try_emplace(path, nullptr);
  if (!is_new) return known->second;
  const auto real = files().real_path(path);
  if (!real || files().node(*real).kind != FileSystem::Node::Kind::file) return nullptr;
  if (!by_real_path_.contains(*real)) {
    const auto source = files().open(*real);
    // Linker scripts also have names like "libx.so".
    if (!binary::has_binary_magic(*source)) return nullptr;
    const std::string followed = follow_file_links(path);
    const auto read = [&] { return binary::read_binary(*source, binary::Exports::python_entry_points); };
    by_real_path_[*real] = {files().real_path(followed) == real ? followed : *real, *real,
                            with_context(*real + " is malformed", read, "install or build that library again")};
  }
  return known->second = &by_real_path_[*real];
}

std::optional<Libc> libc_of(const binary::Binary& binary, std::string_view file_name) {
  if (binary.interpreter) return posix::name_of(*binary.interpreter).starts_with("ld-musl-") ? Libc::musl : Libc::glibc;
  for (const std::string& name : binary.needed) {
    if (name.starts_with("libc.musl-") || name.starts_with("ld-musl-")) return Libc::musl;
    if (name == "libc.so.6" || is_loader(name)) return Libc::glibc;
  }
  if (file_name.ends_with("-linux-musl.so") || file_name.ends_with("-linux-musleabihf.so")) return Libc::musl;
  // Before 3.11, CPython on musl also called itself "gnu".
  const bool says_gnu = file_name.ends_with("-linux-gnu.so") || file_name.ends_with("-linux-gnueabihf.so");
  if (says_gnu && matches_any({"*.cpython-31[1-9]*", "*.cpython-3[2-9][0-9]*"}, file_name)) return Libc::glibc;
  return std::nullopt;
}

}  // namespace wheelyard::audit
