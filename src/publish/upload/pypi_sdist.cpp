#include "publish/upload/pypi_sdist.hpp"

#include <algorithm>

#include "base/text/posix_path.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/sdist_file.hpp"
#include "publish/upload/pypi_metadata.hpp"

namespace wheelyard::publish {
namespace {

// As Python's zipfile.is_zipfile tells it. gzip stores a zip file among the last members as it is, which is enough.
bool looks_like_zip(const InputFile& file) {
  constexpr uint64_t end_record_size = 22;
  const uint64_t start = file.size() - std::min<uint64_t>(file.size(), 0xffff + end_record_size);
  const std::string tail = file.read(start, file.size() - start, "the end of the file");
  const size_t at = tail.rfind("PK\5\6");
  if (at == std::string::npos || tail.size() - at < end_record_size) return false;
  const uint64_t directory_size = decode_uint(std::string_view(tail).substr(at + 12, 4));
  if (directory_size == 0) return decode_uint(std::string_view(tail).substr(at + 10, 2)) == 0;
  return directory_size <= start + at && file.read(start + at - directory_size, 4, "a zip directory") == "PK\1\2";
}

}  // namespace

Strings pypi_sdist_faults(const WheelFile& file) {
  Strings faults;
  const std::string name = packaging::sdist_file_name(file.entry.wheel.name, file.entry.wheel.version);
  if (file.entry.name != name) faults.push_back("its file name must be " + name);
  const SdistContents& sdist = *file.sdist;
  // PyPI takes the longest path that all members share for the top folder.
  if (sdist.members.size() == 1) faults.emplace_back("it holds nothing but PKG-INFO");
  const auto is_misspelt = [](const TarEntry& member) {
    const std::string plain = member.name.substr(0, member.name.find_last_not_of('/') + 1);
    return posix::normal(plain) != plain;
  };
  if (const TarEntry* member = find_first(sdist.members, is_misspelt))
    faults.push_back("its member " + member->name + " is not spelled in the shortest way");
  if (const TarEntry* member = find_by(sdist.members, &TarEntry::is_sparse, true))
    faults.push_back("its member " + member->name + " is sparse");
  if (find_by(sdist.members, &TarEntry::is_before_posix, true) != nullptr)
    faults.emplace_back("it is in tar's old V7 format");
  for (const std::string& license : values_for_pypi(packaging::Metadata::parse(file.metadata), "License-File")) {
    if (find_by(sdist.members, &TarEntry::name, sdist.top + "/" + license) == nullptr)
      faults.push_back("its License-File " + license + " is not in " + sdist.top + "/");
  }
  if (looks_like_zip(InputFile(file.path))) faults.emplace_back("it also reads as a zip file");
  return faults;
}

}  // namespace wheelyard::publish
