#pragma once

// The variants files of an index, from which an installer chooses among a version's wheel variants. Like the pages,
// they derive from what the index lists.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

constexpr const char* variants_suffix = "-variants.json";

struct VariantsFile {
  std::string text;
  int64_t upload_time = 0;  // of its first wheel
};

// The key of the variants file that describes this wheel, such as "demo-1.0-variants.json".
std::string variants_key(const packaging::WheelName& wheel);
// By key: one for each of a project's versions that has a listed variant.
std::map<std::string, VariantsFile> variants_files(const Files& files);

// Why `file` cannot share a variants file with the other wheels of its version in `files`. Those that are unlisted
// count too, because a rollback may list them again.
std::optional<std::string> variant_conflict(const Files& files, const IndexFile& file);
// What may surprise the publisher about who gets the variant `file`, which is listed in `files`.
std::optional<std::string> variant_warning(const Files& files, const IndexFile& file);

// Whether no GPU is known to rule out that both wheels are installed.
bool may_share_machine(const IndexFile& a, const IndexFile& b);

}  // namespace wheelyard::publish
