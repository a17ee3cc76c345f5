#include "wheel/wheel.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::wheel {
namespace {

constexpr std::string_view dist_info_suffix = ".dist-info";
constexpr std::string_view damaged_hint = "the wheel is damaged; build or download it again";

std::string find_dist_info(const zip::Archive& archive) {
  Strings folders;
  for (const zip::Entry& entry : archive.entries()) {
    const size_t slash = entry.name.find('/');
    const std::string_view top = std::string_view(entry.name).substr(0, slash);
    if (slash != std::string::npos && top.ends_with(dist_info_suffix)) add_unique(folders, top);
    if (folders.size() > 1) throw Error("it has more than one .dist-info folder: " + join(folders, ", "));
  }
  if (folders.empty()) throw Error("it has no .dist-info folder");
  return folders.front();
}

packaging::Metadata read_fields(const zip::Archive& archive, const std::string& member) {
  const zip::Entry* entry = archive.find(member);
  if (entry == nullptr) throw Error("it has no " + member);
  return packaging::Metadata::parse(archive.read(*entry));
}

}  // namespace

Wheel::Wheel(const fs::path& path) : Wheel(path, std::make_shared<InputFile>(path)) {}

Wheel::Wheel(fs::path path, std::shared_ptr<const ByteSource> content)
    : path_(std::move(path)), name_(packaging::WheelName::parse(file_name())) {
  const auto open = [&] {
    archive_ = std::make_shared<zip::Archive>(std::move(content));
    dist_info_ = find_dist_info(*archive_);
    metadata_ = read_fields(*archive_, dist_info_ + "/METADATA");
    wheel_file_ = read_fields(*archive_, dist_info_ + "/WHEEL");
  };
  with_context(path_.string(), open, damaged_hint);
}

std::string Wheel::data_folder() const {
  return dist_info_.substr(0, dist_info_.size() - dist_info_suffix.size()) + ".data";
}

Strings Wheel::files() const {
  return filtered(archive_->entries(), [](const zip::Entry& entry) { return !entry.is_folder(); }, &zip::Entry::name);
}

std::optional<std::string> Wheel::read(const std::string& member) const {
  const zip::Entry* entry = archive_->find(member);
  if (entry == nullptr) return std::nullopt;
  return with_context(path_.string(), [&] { return archive_->read(*entry); }, damaged_hint);
}

zip::Verified Wheel::scan(const zip::Entry& entry, const zip::Consumer& consume) const {
  return with_context(path_.string(), [&] { return archive_->scan(entry, consume); }, damaged_hint);
}

void Wheel::use_cache(std::shared_ptr<const zip::ContentCache> cache) {
  cache_ = std::move(cache);
  identity_ = cache_ ? cache_->identity_of(path_) : "";
}

std::string Wheel::content_key(const zip::Entry& entry) const {
  if (!cache_ || entry.size < zip::ContentCache::smallest_content) return "";
  const std::string declared = fmt::format("{} {} {} {} {}", static_cast<int>(entry.method), entry.crc, entry.size,
                                           entry.compressed_size, entry.name);
  const std::string place = identity_.empty() ? "" : fmt::format("{} {} {}", identity_, entry.header_offset, declared);
  try {
    return to_hex(cache_->digest(place, *archive_->raw(entry))) + " " + declared;
  } catch (const Error&) {
    return "";  // reading the member gives the error
  }
}

}  // namespace wheelyard::wheel
