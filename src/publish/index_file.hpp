#pragma once

// What an index knows of its wheels and sdists, and the JSON in which that is stored.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text/json_fwd.hpp"
#include "packaging/requirement.hpp"
#include "packaging/tag.hpp"
#include "packaging/variant.hpp"

namespace wheelyard::publish {

using Requirements = std::vector<packaging::Requirement>;

// One wheel or sdist: enough to write its link and to follow its pins without opening it.
struct IndexFile {
  std::string name;
  packaging::WheelName wheel;  // see packaging::parse_distribution_name
  std::string sha256;
  uint64_t size = 0;
  std::string metadata_sha256;  // empty for an sdist, whose metadata may change when it is built
  std::string requires_python;
  std::shared_ptr<const Requirements> requirements = std::make_shared<Requirements>();
  std::shared_ptr<const packaging::VariantMetadata> variant;  // null for a plain wheel, and once it is deleted
  int64_t upload_time = 0;
  std::optional<std::string> yanked;  // set if it is yanked: the reason, which may be empty
  std::string origin;                 // see is_same_origin; in a wheelhouse, the owner's name
  std::string lock;                   // the id of the stored lock that it was published with, if any
  // By cell, what the cells that have published it built it from. See publish/build_note.hpp.
  std::map<std::string, std::string> builds;

  // The serials of the changes that listed and unlisted it, in turn. An odd count means that it is listed now.
  std::vector<uint64_t> listings;
  int64_t unlisted_time = 0;
  bool deleted = false;  // the entry stays, so that the name is never used again

  // Of an sdist, if it has any: what an installer needs to build it.
  std::shared_ptr<const Requirements> build_requirements;

  bool is_sdist() const { return !name.ends_with(".whl"); }
  bool is_listed() const { return listings.size() % 2 == 1; }
  bool was_listed_at(uint64_t serial) const;
  // Only for a file that has `variant`.
  const packaging::VariantProperties& variant_properties() const { return variant->variants().at(wheel.variant); }
};

// A project's files by rising version, then name.
using Files = std::vector<IndexFile>;
// By normalised name.
using Projects = std::map<std::string, Files>;

// The files of all projects, for a range-based `for`.
template <class ProjectMap>
auto all_files(ProjectMap& projects) {
  return std::views::join(std::views::values(projects));
}

// Whether an index can hold a file of this name: a wheel, or an sdist that ends in .tar.gz.
bool is_index_file_name(std::string_view name);

void sort_files(Files& files);
// Inserts it at its place in that order.
void insert_file(Files& files, IndexFile file);
const IndexFile* find_file(const Files& files, const std::string& name);
IndexFile* find_file(Files& files, const std::string& name);
bool any_listed(const Files& files);

// The stored JSON, which has a format number. `what` names the text in errors.
std::string format_files(const Files& files);
Files parse_files(std::string_view text, std::string_view what);

// Thrown for a stored document whose format is newer than this program. That is not damage, so it must never be
// replaced or repaired.
class NewerFormat : public Error {
 public:
  using Error::Error;
};
void check_format(const Json& document, uint64_t newest_known, std::string_view what);

}  // namespace wheelyard::publish
