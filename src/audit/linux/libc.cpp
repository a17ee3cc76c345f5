#include "audit/linux/libc.hpp"

#include <set>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

void read_ld_so_conf(const FileSystem& files, const std::string& path, Strings& folders, std::set<std::string>& read,
                     int depth) {
  constexpr int max_depth = 8;
  // Files may include each other.
  if (!read.insert(files.real_path(path).value_or(path)).second) return;
  constexpr std::string_view include = "include ";
  for (const std::string& raw : split_lines(files.read_text(path).value_or(""))) {
    const std::string_view line = trim(std::string_view(raw).substr(0, raw.find('#')));
    if (line.starts_with('/')) add_unique(folders, posix::normal(line));
    if (!line.starts_with(include) || depth == max_depth) continue;
    for (const std::string& file : files.glob(posix::join(posix::folder_of(path), trim(line.substr(include.size()))))) {
      read_ld_so_conf(files, file, folders, read, depth + 1);
    }
  }
}

}  // namespace

std::optional<Libc> libc_of(const binary::Binary& binary, std::string_view file_name) {
  if (binary.interpreter) return posix::name_of(*binary.interpreter).starts_with("ld-musl-") ? Libc::musl : Libc::glibc;
  for (const std::string& name : binary.needed) {
    if (name.starts_with("libc.musl-") || name.starts_with("ld-musl-")) return Libc::musl;
    if (name == "libc.so.6" || is_dynamic_loader(name)) return Libc::glibc;
  }
  if (file_name.ends_with("-linux-musl.so") || file_name.ends_with("-linux-musleabihf.so")) return Libc::musl;
  // Before 3.11, CPython on musl also called itself "gnu".
  const bool says_gnu = file_name.ends_with("-linux-gnu.so") || file_name.ends_with("-linux-gnueabihf.so");
  if (says_gnu && matches_any({"*.cpython-31[1-9]*", "*.cpython-3[2-9][0-9]*"}, file_name)) return Libc::glibc;
  return std::nullopt;
}

Strings system_library_folders(const BuildMachine& machine, Libc libc) {
  if (machine.options().system_folders) return *machine.options().system_folders;
  Strings folders;
  if (libc == Libc::glibc) {
    std::set<std::string> read;
    read_ld_so_conf(machine.files(), "/etc/ld.so.conf", folders, read, 0);
    for (const char* trusted : {"/lib", "/lib64", "/usr/lib", "/usr/lib64"}) add_unique(folders, trusted);
  } else if (libc == Libc::musl) {
    const Strings lists = machine.files().glob("/etc/ld-musl-*.path");
    if (lists.empty()) return {"/lib", "/usr/local/lib", "/usr/lib"};
    for (const std::string& list : lists) {
      for (const std::string& folder :
           split(replace_all(machine.files().read_text(list).value_or(""), "\n", ":"), ':')) {
        if (!trim(folder).empty()) add_unique(folders, trim(folder));
      }
    }
  }
  return folders;
}

std::optional<unsigned> musl_minor_version(const BuildMachine& machine) {
  const Strings found = machine.files().glob("/lib/libc.musl-*.so.1");
  const auto content = found.size() == 1 ? machine.files().read_text(found[0]) : std::nullopt;
  if (!content) return std::nullopt;
  // Running it would print the version, but it may be for another architecture. So look for the string in the file.
  const std::string marker = {'\0', '1', '.'};
  for (size_t at = content->find(marker); at != std::string::npos; at = content->find(marker, at + 1)) {
    const std::string_view rest = std::string_view(*content).substr(at + marker.size(), 3);
    if (glob_match("[0-9].[0-9]", rest)) return rest[0] - '0';
  }
  return std::nullopt;
}

NamedPlatform named_platform(const packaging::WheelName& name) {
  std::set<Libc> libcs;
  std::set<std::string> archs;
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    archs.insert(tag && !policies_for(Libc::glibc, tag->arch).empty() ? tag->arch : "");
    if (tag && tag->libc) libcs.insert(*tag->libc);
  }
  NamedPlatform platform;
  if (libcs.size() == 1) platform.libc = *libcs.begin();
  if (archs.size() == 1 && !archs.contains("")) platform.arch = *archs.begin();
  return platform;
}

}  // namespace wheelyard::audit
