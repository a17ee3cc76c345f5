#include "publish/wheel_file.hpp"

#include <utility>

#include "audit/tags.hpp"
#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "packaging/distribution_name.hpp"
#include "packaging/name.hpp"
#include "packaging/pyproject.hpp"
#include "publish/outcome.hpp"
#include "publish/sdist_file.hpp"
#include "wheel/variant.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::publish {
namespace {

bool is_sdist_path(const fs::path& path) {
  return path.filename().string().ends_with(packaging::sdist_suffix);
}

void read_requirements(const packaging::Metadata& metadata, IndexFile& entry) {
  entry.requirements = std::make_shared<Requirements>(packaging::requirements_of(metadata));
  entry.requires_python = packaging::SpecifierSet::parse(metadata.get("Requires-Python").value_or("")).to_string();
}

void read_sdist_metadata(const SdistContents& sdist, IndexFile& entry) {
  const auto metadata = packaging::Metadata::parse(sdist.pkg_info);
  const std::string name = metadata.get("Name").value_or("");
  const std::string version = metadata.get("Version").value_or("");
  if (packaging::normalize_name(name) != entry.wheel.project() ||
      packaging::Version::try_parse(version) != entry.wheel.version) {
    throw Error("its PKG-INFO has the name '" + name + "' and the version '" + version + "', unlike its file name",
                "renaming an sdist changes neither; make it again");
  }
  read_requirements(metadata, entry);
  if (!sdist.pyproject) return;
  const packaging::PyProject project = packaging::parse_pyproject(sdist.pyproject);
  // Older back ends leave them out of PKG-INFO.
  if (entry.requirements->empty())
    entry.requirements = std::make_shared<Requirements>(mapped(project.dependencies, packaging::Requirement::parse));
  Requirements to_build = mapped(project.build_requirements, packaging::Requirement::parse);
  // A back end may be built with an earlier release of itself.
  std::erase_if(to_build, [&](const packaging::Requirement& each) { return each.project() == entry.wheel.project(); });
  if (!to_build.empty()) entry.build_requirements = std::make_shared<Requirements>(std::move(to_build));
}

WheelFile describe_sdist(const fs::path& path, const fs::path& shown_as) {
  WheelFile file{.path = path, .stamp = FileStamp(path)};
  const std::string name = path.filename().string();
  file.entry = {.name = name,
                .wheel = packaging::parse_distribution_name(name),
                .size = InputFile(path).size(),
                .upload_time = unix_now()};
  file.sdist = std::make_shared<SdistContents>(read_sdist(path));
  file.metadata = file.sdist->pkg_info;
  with_context(shown_as.string(), [&] { read_sdist_metadata(*file.sdist, file.entry); });
  return file;
}

}  // namespace

std::string WheelFile::hash() const {
  std::string digest = file_sha256_hex(path);
  stamp.require_unchanged();
  return digest;
}

WheelFile describe_wheel_unhashed(const fs::path& path, const fs::path& shown_as) {
  if (is_sdist_path(path)) return describe_sdist(path, shown_as.empty() ? path : shown_as);
  WheelFile file{.path = path, .stamp = FileStamp(path)};
  const auto content = std::make_shared<InputFile>(path);
  const wheel::Wheel wheel(shown_as.empty() ? path : shown_as, content);
  file.metadata = *wheel.read(wheel.dist_info() + "/METADATA");
  for (const zip::Entry& member : wheel.archive().entries()) file.unpacked_size += member.size;
  IndexFile& entry = file.entry;
  entry = {.name = wheel.file_name(), .wheel = wheel.name(), .size = content->size(), .upload_time = unix_now()};
  entry.metadata_sha256 = sha256_hex(file.metadata);
  with_context(wheel.path().string(), [&] {
    read_requirements(wheel.metadata(), entry);
    if (auto variant = wheel::read_variant(wheel))
      entry.variant = std::make_shared<packaging::VariantMetadata>(std::move(*variant));
  });
  return file;
}

WheelFile describe_wheel(const fs::path& path, const fs::path& shown_as) {
  WheelFile file = describe_wheel_unhashed(path, shown_as);
  file.entry.sha256 = file.hash();
  return file;
}

void require_sound_wheel(const fs::path& path) {
  // `describe_wheel` reads all of an sdist, and finds its other faults.
  if (is_sdist_path(path)) return require_sound_gzip(path);
  const wheel::Wheel wheel(path);
  const wheel::Contents contents = wheel::scan(wheel, {.binaries = binary::Exports::python_entry_points});
  Strings faults = wheel::verify(contents);
  append(faults, wheel.archive().framing_faults());
  append(faults, audit::tag_faults(contents));
  refuse_if_any(wheel.path().string() + " is not fit to publish", faults,
                {audit::Message::if_available({"`wheelyard check` says more; ", audit::Setting::edit, " or `repair`"},
                                              audit::Setting::repair),
                 " writes a wheel that agrees with itself"});
}

}  // namespace wheelyard::publish
