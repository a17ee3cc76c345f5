#include "run/steps/sdist_stamp.hpp"

#include <functional>

#include "base/text/posix_path.hpp"
#include "packaging/distribution_name.hpp"
#include "packaging/name.hpp"
#include "publish/sdist_file.hpp"

namespace wheelyard::run {
namespace {

std::string stamped_pkg_info(const std::string& text, const SdistStamp& stamp) {
  auto metadata = packaging::Metadata::parse(text);
  if (metadata.get("Name") != stamp.name) metadata.set("Name", stamp.name);
  if (packaging::Version::try_parse(metadata.get("Version").value_or("")) != stamp.version)
    metadata.set("Version", stamp.version.to_string());
  return metadata.to_string();
}

}  // namespace

fs::path stamp_sdist(const publish::WheelFile& sdist, const SdistStamp& stamp, const fs::path& folder) {
  const std::string file_name = packaging::sdist_file_name(stamp.name, stamp.version);
  const std::string top = file_name.substr(0, file_name.size() - packaging::sdist_suffix.size());
  fs::path stamped = folder / file_name;
  const std::optional<std::string>& old_pyproject = sdist.sdist->pyproject;
  const std::string pyproject =
      old_pyproject ? packaging::with_name_and_version(*old_pyproject, stamp.name, stamp.version, stamp.dynamic) : "";
  if (pyproject == old_pyproject.value_or("") && stamped_pkg_info(sdist.metadata, stamp) == sdist.metadata) {
    link_or_copy(sdist.path, stamped);
    return stamped;
  }

  // setuptools finds the package data in SOURCES.txt, in a folder that is named after the project.
  constexpr std::string_view egg_suffix = ".egg-info";
  const auto is_egg_info = [&](const std::string& part) {
    return part.ends_with(egg_suffix) &&
           packaging::normalize_name(part.substr(0, part.size() - egg_suffix.size())) == sdist.entry.wheel.project();
  };
  const bool is_renamed = packaging::normalize_name(stamp.name) != sdist.entry.wheel.project();
  const auto new_name = [&](const std::string& name) {
    Strings parts = split(posix::normal(name), '/');
    if (parts.empty()) return std::string(top);
    parts.front() = top;
    for (std::string& part : parts) {
      if (is_renamed && is_egg_info(part)) part = replace_all(stamp.name, "-", "_") + std::string(egg_suffix);
    }
    return join(parts, "/");
  };
  const auto editor_for = [&](const std::string& name) -> std::function<std::string(const std::string&)> {
    const Strings parts = split(posix::normal(name), '/');
    if (parts.size() == 2 && parts[1] == "pyproject.toml")
      return [&](const std::string& /*text*/) { return std::string(pyproject); };
    if (parts.size() < 2 || parts.back() != "PKG-INFO" || (parts.size() > 2 && !is_egg_info(parts[parts.size() - 2])))
      return nullptr;
    return [&](const std::string& text) { return stamped_pkg_info(text, stamp); };
  };
  rewrite_tar(sdist.path, stamped, {new_name, editor_for});
  return stamped;
}

}  // namespace wheelyard::run
