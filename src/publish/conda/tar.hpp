#pragma once

// The compressed tar files inside conda packages.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

struct TarMember {
  std::string path;
  unsigned mode = 0644;
  uint64_t size = 0;
  std::function<void(const std::function<void(std::string_view)>& consume)> content;

  static TarMember of_text(std::string path, std::string text, unsigned mode = 0644);
};

enum class TarCompression { zstd, bzip2 };

// The same members and time give the same bytes.
void write_tar(const fs::path& path, const std::vector<TarMember>& members, TarCompression compression, int64_t time);

// The content of each `wanted` member that the archive has. It reads the whole archive, and throws if that is damaged.
std::map<std::string, std::string> read_tar_members(const ByteSource& archive, const Strings& wanted);

std::string compress_zstd(std::string_view bytes);

}  // namespace wheelyard::publish
