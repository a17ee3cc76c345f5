#pragma once

// Reading source archives: tar with any compression, and zip. If everything lies in one top folder, that level is
// dropped. Also reading and rewriting a tar file member by member.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/io/file.hpp"

namespace wheelyard {

// `folder` must be missing or empty, and appears only when it is complete. Members that lead out of it are refused.
void unpack_archive(const fs::path& archive, const fs::path& folder);

// The content of one member, without unpacking the rest.
std::optional<std::string> read_archive_member(const fs::path& archive, const std::string& name);

struct TarEntry {
  enum class Kind { file, folder, symlink, hard_link, other };

  std::string name;  // as the archive spells it
  Kind kind = Kind::file;
  std::string link;  // the target of either kind of link
  uint64_t size = 0;
  bool is_executable = false;
  bool is_sparse = false;
  bool is_before_posix = false;  // its header has neither POSIX's mark nor GNU's
};
// Passes a member's content to its argument, a piece at a time. It works once, and only during the visit.
using TarContent = std::function<void(const std::function<void(std::string_view)>&)>;

// Visits each member. Throws if the archive is not a tar file, or if a member's name leads out of it.
void read_tar(const fs::path& archive, const std::function<void(const TarEntry&, const TarContent&)>& visit);

struct TarRewrite {
  std::function<std::string(const std::string& name)> new_name;
  // By the old name of a file: a function from its content to the new one, or an empty function to keep it.
  std::function<std::function<std::string(const std::string&)>(const std::string& name)> editor_for;
};
// Writes a changed copy as a .tar.gz in the pax format. Times and modes stay.
void rewrite_tar(const fs::path& archive, const fs::path& target, const TarRewrite& rewrite);

}  // namespace wheelyard
