#pragma once

// What a wheel variant says about the machines that it fits (PEP 825 and 850): the variant.json in a wheel, and the
// variants file of an index, which has the same shape.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/json_fwd.hpp"
#include "base/text/text.hpp"

namespace wheelyard::packaging {

// The label of the variant that has no properties, and so fits every machine.
constexpr std::string_view null_variant = "null";
// In the .dist-info folder.
constexpr const char* variant_member = "/variant.json";

// The values of each feature of each namespace, sorted as text. A machine must fit one value of every feature.
using VariantProperties = std::map<std::string, std::map<std::string, Strings>>;

// The properties that installers match against an NVIDIA GPU and its driver.
struct NvidiaProperties {
  // As in 86. Each stands for that GPU, and for those of the same major and a later minor.
  std::vector<unsigned> architectures;
  std::string min_cuda;  // the oldest CUDA version of the driver, as in "12.4"; empty for any

  static NvidiaProperties of(const VariantProperties& properties);
  // All that `of` leaves out.
  static VariantProperties others_in(VariantProperties properties);
  VariantProperties to_properties() const;
};

// Whether a variant that names one architecture fits a GPU of the other.
inline bool architecture_fits(unsigned named, unsigned gpu) {
  return named / 10 == gpu / 10 && named <= gpu;
}

// False only if it is known that no machine fits both.
bool may_fit_one_machine(const VariantProperties& a, const VariantProperties& b);
// As in "nvidia :: sm_arch :: 80_real, 90_real; nvidia :: ...".
std::string describe_properties(const VariantProperties& properties);

class VariantMetadata {
 public:
  VariantMetadata() = default;
  // One variant, whose properties are NVIDIA's or none.
  VariantMetadata(const std::string& label, VariantProperties properties);
  // `what` names the document in errors.
  static VariantMetadata from_json(const Json& document, std::string_view what);
  static VariantMetadata parse(std::string_view text, std::string_view what);

  // By label.
  const std::map<std::string, VariantProperties>& variants() const { return variants_; }
  // Adds the other's variants and providers. Throws if the two contradict each other, and then changes nothing.
  void merge(const VariantMetadata& other);
  void keep_only(const Strings& labels);

  Json to_json() const;
  std::string to_string() const;

 private:
  std::map<std::string, VariantProperties> variants_;
  std::string rest_;  // the other keys, as JSON, so that those of any provider are passed on
};

}  // namespace wheelyard::packaging
