#include "check/layout/package_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <unordered_map>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/file_state.hpp"
#include "base/text/posix_path.hpp"
#include "packaging/record.hpp"

namespace wheelyard::check {
namespace {

bool is_header_path(const std::string& path) {
  constexpr std::array suffixes{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def"};
  if (std::ranges::any_of(suffixes, [&](const char* suffix) { return path.ends_with(suffix); })) return true;
  return path.starts_with(".data/headers/") ||
         (("/" + path).find("/include/") != std::string::npos && !path.ends_with(".py") && !path.ends_with(".pyc"));
}

std::vector<PackageFile>* list_for_path(const std::string& path, PackageFiles& files) {
  if (path.ends_with('/')) return nullptr;
  return wheel::has_library_name(path) ? &files.libraries : is_header_path(path) ? &files.headers : nullptr;
}

void write_wheel_member(const wheel::Wheel& wheel, const zip::Entry& entry, const fs::path& target) {
  // There are thousands, and they are temporary, so they are not written atomically.
  std::ofstream file(target, std::ios::binary);
  wheel.scan(entry, [&](std::string_view piece) { file << piece; });
  file.close();
  if (!file) throw Error("cannot write " + target.string());
}

// RECORD's hash may be stale, and the zip directory's CRC is short. A file is known by both.
void add_files_of_wheel(const wheel::Wheel& wheel, PackageFiles& files) {
  std::unordered_map<std::string, std::string> hashes;
  for (packaging::RecordRow& row : packaging::parse_record(wheel.read(wheel.dist_info() + "/RECORD").value_or("")))
    hashes.emplace(std::move(row.path), std::move(row.hash));
  const std::string data = wheel.data_folder() + "/";
  for (const zip::Entry& entry : wheel.archive().entries()) {
    const std::string path = entry.name.starts_with(data) ? ".data/" + entry.name.substr(data.size()) : entry.name;
    std::vector<PackageFile>* list = list_for_path(path, files);
    if (list == nullptr) continue;
    list->push_back({path, fmt::format("{} {} {}", entry.size, entry.crc, value_or(hashes, entry.name)),
                     [&wheel, &entry](const fs::path& target) { write_wheel_member(wheel, entry, target); }});
  }
}

void add_installed_files(const fs::path& dist_info, PackageFiles& files) {
  for (const packaging::RecordRow& row : packaging::parse_record(read_file(dist_info / "RECORD"))) {
    std::string path = posix::normal(row.path);
    while (path.starts_with("../")) path.erase(0, 3);
    std::vector<PackageFile>* list = path.starts_with('/') ? nullptr : list_for_path(path, files);
    std::error_code error;
    const fs::path file = list != nullptr ? fs::canonical(dist_info.parent_path() / row.path, error) : fs::path();
    if (file.empty() || !fs::is_regular_file(file, error)) continue;
    list->push_back({path, file.string() + " " + os::state_of(file).stamp(),
                     [file](const fs::path& target) { write_file_atomic(target, InputFile(file)); }});
  }
}

}  // namespace

PackageFiles files_of_package(const audit::Package& package) {
  PackageFiles files;
  if (package.wheel) {
    add_files_of_wheel(*package.wheel, files);
  } else if (!package.dist_info.empty()) {
    add_installed_files(package.dist_info, files);
  }
  std::ranges::sort(files.headers, {}, &PackageFile::path);
  return files;
}

std::string digest_of_files(const std::vector<PackageFile>& files) {
  Hasher hasher;
  for (const PackageFile& file : files) hasher.update(file.path + '\0' + file.identity + '\0');
  return to_hex(hasher.finish());
}

}  // namespace wheelyard::check
