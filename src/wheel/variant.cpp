#include "wheel/variant.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::wheel {

std::optional<packaging::VariantMetadata> read_variant(const Wheel& wheel) {
  const std::string& label = wheel.name().variant;
  if (label.empty()) return std::nullopt;
  const auto text = wheel.read(wheel.dist_info() + packaging::variant_member);
  if (!text) throw Error(fmt::format("the file name has the variant label '{}' but there is no variant.json", label));
  auto metadata = packaging::VariantMetadata::parse(*text, "variant.json");
  if (metadata.variants().size() != 1 || !metadata.variants().contains(label)) {
    throw Error(fmt::format("the file name has the variant label '{}' but variant.json has '{}'", label,
                            join(std::views::keys(metadata.variants()), ", ")));
  }
  return metadata;
}

void require_variant_label(const std::string& label) {
  if (label.empty() || packaging::is_variant_label(label)) return;
  throw UsageError("'" + label + "' is not a valid variant label", "use lower-case letters, digits, _ and .");
}

void set_variant(const Wheel& wheel, const std::string& label, packaging::VariantProperties properties,
                 Rewrite& rewrite) {
  require_variant_label(label);
  packaging::WheelName name = packaging::WheelName::parse(rewrite.file_name);
  name.variant = label;
  rewrite.file_name = name.to_string();
  if (label.empty()) {
    rewrite.removed.insert(wheel.dist_info() + packaging::variant_member);
  } else {
    rewrite.set_text(posix::folder_of(rewrite.new_name(wheel.dist_info() + "/WHEEL")) + packaging::variant_member,
                     packaging::VariantMetadata(label, std::move(properties)).to_string());
  }
}

}  // namespace wheelyard::wheel
