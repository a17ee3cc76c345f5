#include "publish/index_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text/json.hpp"
#include "packaging/distribution_name.hpp"

namespace wheelyard::publish {
namespace {

constexpr uint64_t files_format = 1;
// Only a list with variants gets this format. An older wheelyard would take their names for damage.
constexpr uint64_t files_format_with_variants = 2;
// Likewise.
constexpr uint64_t files_format_with_sdists = 3;

bool comes_before(const IndexFile& a, const IndexFile& b) {
  return std::tie(a.wheel.version, a.name) < std::tie(b.wheel.version, b.name);
}

// Most of a project's wheels have the same requirements, so each list is stored, and parsed, once.
class RequirementTable {
 public:
  size_t number_of(const Requirements& requirements) {
    if (const auto known = by_address_.find(&requirements); known != by_address_.end()) return known->second;
    const Strings texts = mapped(requirements, &packaging::Requirement::to_string);
    const auto [found, is_new] = by_text_.emplace(texts, lists.size());
    if (is_new) lists.push_back(texts);
    return by_address_[&requirements] = found->second;
  }

  std::vector<Strings> lists;

 private:
  std::map<const Requirements*, size_t> by_address_;
  std::map<Strings, size_t> by_text_;
};

Json stored_form(const IndexFile& file, RequirementTable& table) {
  Json entry = {{"name", file.name}, {"sha256", file.sha256}, {"listings", file.listings}};
  if (!file.requires_python.empty()) entry["requires_python"] = file.requires_python;
  if (file.deleted) {
    entry["deleted"] = true;
    return entry;
  }
  entry["size"] = file.size;
  entry["metadata_sha256"] = file.metadata_sha256;
  entry["upload_time"] = file.upload_time;
  entry["requirements"] = table.number_of(*file.requirements);
  if (file.build_requirements) entry["build_requirements"] = table.number_of(*file.build_requirements);
  if (file.variant) entry["variant"] = file.variant->to_json();
  if (!file.origin.empty()) entry["origin"] = file.origin;
  if (!file.lock.empty()) entry["lock"] = file.lock;
  if (!file.builds.empty()) entry["builds"] = file.builds;
  if (file.yanked) entry["yanked"] = *file.yanked;
  if (!file.is_listed()) entry["unlisted_time"] = file.unlisted_time;
  return entry;
}

IndexFile from_stored_form(const Json& entry, const std::vector<std::shared_ptr<const Requirements>>& table) {
  IndexFile file{.name = entry.at("name"), .sha256 = entry.at("sha256")};
  file.wheel = packaging::parse_distribution_name(file.name);
  file.listings = entry.at("listings").get<std::vector<uint64_t>>();
  file.deleted = entry.value("deleted", false);
  file.requires_python = entry.value("requires_python", "");
  if (file.deleted) return file;
  file.size = entry.at("size");
  file.metadata_sha256 = entry.at("metadata_sha256");
  file.upload_time = entry.at("upload_time");
  const auto list_at = [&](size_t number) {
    if (number >= table.size()) throw Error(file.name + " refers to requirements that are not stored");
    return table[number];
  };
  file.requirements = list_at(entry.at("requirements"));
  if (entry.contains("build_requirements")) file.build_requirements = list_at(entry.at("build_requirements"));
  if (!file.wheel.variant.empty()) {
    file.variant = std::make_shared<packaging::VariantMetadata>(
        packaging::VariantMetadata::from_json(entry.at("variant"), file.name));
    if (!file.variant->variants().contains(file.wheel.variant)) throw Error(file.name + " lacks its properties");
  }
  file.origin = entry.value("origin", "");
  file.lock = entry.value("lock", "");
  if (entry.contains("builds")) entry.at("builds").get_to(file.builds);
  if (entry.contains("yanked")) file.yanked = entry.at("yanked").get<std::string>();
  file.unlisted_time = entry.value("unlisted_time", int64_t{0});
  return file;
}

}  // namespace

bool IndexFile::was_listed_at(uint64_t serial) const {
  return std::ranges::count_if(listings, [&](uint64_t change) { return change <= serial; }) % 2 == 1;
}

bool is_index_file_name(std::string_view name) {
  return name.ends_with(".whl") || name.ends_with(packaging::sdist_suffix);
}

void sort_files(Files& files) {
  if (!std::ranges::is_sorted(files, comes_before)) std::ranges::sort(files, comes_before);
}

void insert_file(Files& files, IndexFile file) {
  const auto place = std::ranges::upper_bound(files, file, comes_before);
  files.insert(place, std::move(file));
}

const IndexFile* find_file(const Files& files, const std::string& name) {
  const IndexFile wanted{.name = name, .wheel = packaging::parse_distribution_name(name)};
  const auto found = std::ranges::lower_bound(files, wanted, comes_before);
  return found != files.end() && found->name == name ? &*found : nullptr;
}

IndexFile* find_file(Files& files, const std::string& name) {
  return const_cast<IndexFile*>(find_file(std::as_const(files), name));
}

bool any_listed(const Files& files) {
  return std::ranges::any_of(files, &IndexFile::is_listed);
}

std::string format_files(const Files& files) {
  RequirementTable table;
  Json entries = mapped(files, [&](const IndexFile& file) { return stored_form(file, table); });
  const bool has_variants =
      std::ranges::any_of(files, [](const IndexFile& file) { return !file.wheel.variant.empty(); });
  const uint64_t format = std::ranges::any_of(files, &IndexFile::is_sdist) ? files_format_with_sdists
                          : has_variants                                   ? files_format_with_variants
                                                                           : files_format;
  Json document = {{"format", format}, {"requirements", table.lists}};
  document["files"] = std::move(entries);
  return dump_json(document, -1);
}

Files parse_files(std::string_view text, std::string_view what) {
  return decode_json(text, what, [&](const Json& document) {
    check_format(document, files_format_with_sdists, what);
    return with_context(what, [&] {
      std::vector<std::shared_ptr<const Requirements>> table;
      for (const Json& list : document.at("requirements")) {
        Requirements parsed;
        for (const Json& item : list) parsed.push_back(packaging::Requirement::parse(item.get<std::string>()));
        table.push_back(std::make_shared<Requirements>(std::move(parsed)));
      }
      Files files = mapped(document.at("files"), [&](const Json& entry) { return from_stored_form(entry, table); });
      sort_files(files);
      return files;
    });
  });
}

void check_format(const Json& document, uint64_t newest_known, std::string_view what) {
  if (const uint64_t format = document.at("format"); format > newest_known) {
    throw NewerFormat(
        fmt::format("{} has format {}, and this wheelyard knows only up to {}", what, format, newest_known),
        "upgrade wheelyard");
  }
}

}  // namespace wheelyard::publish
