#include "publish/wheel_file.hpp"

#include <utility>

#include "audit/tags.hpp"
#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "publish/outcome.hpp"
#include "wheel/variant.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::publish {

std::string WheelFile::hash() const {
  std::string digest = file_sha256_hex(path);
  stamp.require_unchanged();
  return digest;
}

WheelFile describe_wheel_unhashed(const fs::path& path, const fs::path& shown_as) {
  WheelFile file{.path = path, .stamp = FileStamp(path)};
  const auto content = std::make_shared<InputFile>(path);
  const wheel::Wheel wheel(shown_as.empty() ? path : shown_as, content);
  file.metadata = *wheel.read(wheel.dist_info() + "/METADATA");
  for (const zip::Entry& member : wheel.archive().entries()) file.unpacked_size += member.size;
  IndexFile& entry = file.entry;
  entry = {.name = wheel.file_name(), .wheel = wheel.name(), .size = content->size(), .upload_time = unix_now()};
  entry.metadata_sha256 = sha256_hex(file.metadata);
  with_context(wheel.path().string(), [&] {
    entry.requirements = std::make_shared<Requirements>(packaging::requirements_of(wheel.metadata()));
    entry.requires_python =
        packaging::SpecifierSet::parse(wheel.metadata().get("Requires-Python").value_or("")).to_string();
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
