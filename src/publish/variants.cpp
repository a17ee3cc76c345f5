#include "publish/variants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "packaging/name.hpp"
#include "packaging/variant.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

auto files_of_version(const Files& files, const packaging::Version& version) {
  return std::ranges::equal_range(files, version, {}, [](const IndexFile& f) -> auto& { return f.wheel.version; });
}

// Whether each Python that can install the variant can also install a plain wheel of its version.
bool has_plain_fallback(const Files& files, const IndexFile& variant, bool may_be_yanked) {
  const auto release = files_of_version(files, variant.wheel.version);
  const auto is_served = [&](const packaging::Interpreter& interpreter) {
    return std::ranges::any_of(release, [&](const IndexFile& file) {
      return file.is_listed() && !file.variant && !file.is_sdist() && (may_be_yanked || !file.yanked) &&
             can_install(interpreter, file);
    });
  };
  return std::ranges::all_of(interpreter_groups(variant.wheel, variant.requires_python),
                             [&](const Interpreters& group) { return std::ranges::all_of(group, is_served); });
}

// For an exact pin, uv takes the best variant even if that is yanked and the plain wheel is not. So such a variant is
// left out. Where nothing can stand in for it, the pin must go on working.
bool is_offered(const Files& files, const IndexFile& variant) {
  return !variant.yanked || !has_plain_fallback(files, variant, false);
}

VariantsFile variants_file_of(const Files& files, const IndexFile& first) {
  packaging::VariantMetadata merged;
  int64_t upload_time = first.upload_time;
  Strings offered;
  for (const IndexFile& file : files_of_version(files, first.wheel.version)) {
    if (!file.is_listed() || !file.variant) continue;
    merged.merge(*file.variant);
    upload_time = std::min(upload_time, file.upload_time);
    if (is_offered(files, file)) add_unique(offered, file.wheel.variant);
  }
  merged.keep_only(offered);
  return {merged.to_string(), upload_time};
}

}  // namespace

std::string variants_key(const packaging::WheelName& wheel) {
  return packaging::escape_name(wheel.name) + "-" + wheel.version.to_string() + variants_suffix;
}

std::map<std::string, VariantsFile> variants_files(const Files& files) {
  std::map<std::string, VariantsFile> found;
  for (const IndexFile& file : files) {
    if (!file.is_listed() || !file.variant) continue;
    const auto [place, is_new] = found.try_emplace(variants_key(file.wheel));
    if (is_new) place->second = variants_file_of(files, file);
  }
  return found;
}

std::optional<std::string> variant_conflict(const Files& files, const IndexFile& file) {
  if (!file.variant) return std::nullopt;
  for (const IndexFile& other : files_of_version(files, file.wheel.version)) {
    if (!other.variant || other.deleted || other.name == file.name) continue;
    try {
      packaging::VariantMetadata(*other.variant).merge(*file.variant);
    } catch (const Error& error) {
      return fmt::format("{} and {} disagree: {}", other.name, file.name, error.what());
    }
  }
  return std::nullopt;
}

std::optional<std::string> variant_warning(const Files& files, const IndexFile& file) {
  if (!file.variant) return std::nullopt;
  const std::string release = file.wheel.project() + " " + file.wheel.version.to_string();
  if (!has_plain_fallback(files, file, true)) {
    return fmt::format("{} has variants but no plain wheel for {} so far, and pip installs only plain wheels", release,
                       file.wheel.tag_set());
  }
  if (file.wheel.variant != packaging::null_variant) return std::nullopt;
  return release + " has a null variant, which uv takes instead of the plain wheel wherever no other variant fits";
}

bool may_share_machine(const IndexFile& a, const IndexFile& b) {
  return !a.variant || !b.variant || packaging::may_fit_one_machine(a.variant_properties(), b.variant_properties());
}

}  // namespace wheelyard::publish
