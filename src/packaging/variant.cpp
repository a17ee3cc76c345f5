#include "packaging/variant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/json.hpp"
#include "packaging/tag.hpp"
#include "packaging/version.hpp"

namespace wheelyard::packaging {
namespace {

constexpr const char* nvidia_namespace = "nvidia";
constexpr const char* architecture_feature = "sm_arch";
constexpr const char* min_cuda_feature = "cuda_version_lower_bound";

// uv knows the provider by exactly these two strings. With any other, it silently takes the plain wheel.
constexpr const char* nvidia_settings = R"({
  "$schema": "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json",
  "default-priorities": {"namespace": ["nvidia"]},
  "providers": {"nvidia": {"requires": ["nvidia-variant-provider"],
                           "plugin-api": "nvidia_variant_provider.plugin:NvidiaVariantPlugin"}}})";

// Printing and merging JSON recurse. The real documents have five levels.
bool is_nested_deeper(const Json& value, unsigned levels) {
  if (!value.is_structured()) return false;
  return levels == 0 ||
         std::any_of(value.begin(), value.end(), [&](const Json& item) { return is_nested_deeper(item, levels - 1); });
}

void check_properties(const std::string& label, const VariantProperties& properties, const Strings& namespaces) {
  const auto require = [&](bool holds, const std::string& fault) {
    if (!holds) throw Error("the variant '" + label + "' " + fault);
  };
  const auto is_name = [](const std::string& name) { return is_variant_label(name) && !contains(name, '.'); };
  require(is_variant_label(label), "has an invalid label");
  require(label != null_variant || properties.empty(), "has properties, which that label rules out");
  for (const auto& [space, features] : properties) {
    require(is_name(space), "has the invalid namespace '" + space + "'");
    require(contains(namespaces, space), "uses the namespace '" + space + "', which default-priorities lacks");
    for (const auto& [feature, values] : features) {
      require(is_name(feature), "has the invalid feature '" + feature + "'");
      require(!values.empty() && std::ranges::all_of(values, is_variant_label), "has invalid values for " + feature);
    }
  }
}

// Objects are united. Of two lists of priorities, one must begin with the other, and the longer wins.
void merge_settings(Json& into, const Json& other, const std::string& path) {
  if (into.is_object() && other.is_object()) {
    for (const auto& item : other.items()) {
      if (!into.contains(item.key())) into[item.key()] = item.value();
      merge_settings(into[item.key()], item.value(), path + (path.empty() ? "" : ".") + item.key());
    }
    return;
  }
  if (into.is_array() && other.is_array() && path.starts_with("default-priorities.")) {
    const auto shared = static_cast<std::ptrdiff_t>(std::min(into.size(), other.size()));
    if (std::equal(into.begin(), into.begin() + shared, other.begin())) {
      if (other.size() > into.size()) into = other;
      return;
    }
  }
  if (into != other)
    throw Error(fmt::format("{} is {} in one and {} in the other", path, dump_json(into, -1), dump_json(other, -1)));
}

}  // namespace

NvidiaProperties NvidiaProperties::of(const VariantProperties& properties) {
  const auto features = value_or(properties, nvidia_namespace);
  NvidiaProperties nvidia;
  for (const std::string& value : value_or(features, architecture_feature)) {
    const std::string digits = value.substr(0, value.find('_'));
    const auto number = digits.size() < 5 ? parse_unsigned(digits) : std::nullopt;
    if (number) nvidia.architectures.push_back(static_cast<unsigned>(*number));
  }
  std::ranges::sort(nvidia.architectures);
  for (const std::string& value : value_or(features, min_cuda_feature)) {
    const auto version = Version::try_parse(value);
    if (version && (nvidia.min_cuda.empty() || *version < Version::parse(nvidia.min_cuda))) nvidia.min_cuda = value;
  }
  return nvidia;
}

VariantProperties NvidiaProperties::others_in(VariantProperties properties) {
  properties[nvidia_namespace].erase(architecture_feature);
  properties[nvidia_namespace].erase(min_cuda_feature);
  if (properties[nvidia_namespace].empty()) properties.erase(nvidia_namespace);
  return properties;
}

VariantProperties NvidiaProperties::to_properties() const {
  // An installer matches no suffix such as "a", and "_virtual" only for some architectures.
  Strings values = mapped(architectures, [](unsigned number) { return fmt::format("{}_real", number); });
  std::ranges::sort(values);
  VariantProperties properties;
  properties[nvidia_namespace][architecture_feature] = std::move(values);
  if (!min_cuda.empty()) properties[nvidia_namespace][min_cuda_feature] = {min_cuda};
  return properties;
}

bool may_fit_one_machine(const VariantProperties& a, const VariantProperties& b) {
  const auto majors = [](const VariantProperties& properties) {
    return mapped(NvidiaProperties::of(properties).architectures, [](unsigned number) { return number / 10; });
  };
  const std::vector<unsigned> first = majors(a);
  const std::vector<unsigned> second = majors(b);
  return first.empty() || second.empty() || std::ranges::find_first_of(first, second) != first.end();
}

std::string describe_properties(const VariantProperties& properties) {
  Strings parts;
  for (const auto& [space, features] : properties) {
    for (const auto& [feature, values] : features)
      parts.push_back(fmt::format("{} :: {} :: {}", space, feature, join(values, ", ")));
  }
  return parts.empty() ? "no properties" : join(parts, "; ");
}

VariantMetadata::VariantMetadata(const std::string& label, VariantProperties properties)
    : variants_{{label, std::move(properties)}}, rest_(nvidia_settings) {}

VariantMetadata VariantMetadata::from_json(const Json& document, std::string_view what) {
  return with_context(what, [&] {
    if (is_nested_deeper(document, 16)) throw Error("it is nested too deeply");
    VariantMetadata metadata;
    Strings namespaces;
    try {
      namespaces = document.at("default-priorities").at("namespace").get<Strings>();
      metadata.variants_ = document.at("variants").get<std::map<std::string, VariantProperties>>();
    } catch (const Json::exception& error) {
      throw Error(std::string("it has an unexpected shape: ") + error.what());
    }
    if (namespaces.empty()) throw Error("its default-priorities name no namespace");
    for (auto& [label, properties] : metadata.variants_) {
      check_properties(label, properties, namespaces);
      for (auto& [space, features] : properties) {
        for (auto& [feature, values] : features) std::ranges::sort(values);
      }
    }
    Json rest = document;
    rest.erase("variants");
    metadata.rest_ = dump_json(rest, -1);
    return metadata;
  });
}

VariantMetadata VariantMetadata::parse(std::string_view text, std::string_view what) {
  return from_json(parse_json(text, what), what);
}

void VariantMetadata::merge(const VariantMetadata& other) {
  for (const auto& [label, properties] : other.variants_) {
    if (!variants_.contains(label) || variants_.at(label) == properties) continue;
    throw Error(fmt::format("the label {} means ({}) in one and ({}) in the other", label,
                            describe_properties(variants_.at(label)), describe_properties(properties)));
  }
  if (rest_.empty()) {
    rest_ = other.rest_;
  } else if (rest_ != other.rest_ && !other.rest_.empty()) {
    Json mine = Json::parse(rest_);
    Json theirs = Json::parse(other.rest_);
    // Tools give one format different addresses. Only a schema that knows providers can describe the union.
    if (theirs.contains("providers") && !mine.contains("providers") && theirs.contains("$schema"))
      mine["$schema"] = theirs["$schema"];
    if (mine.contains("$schema")) theirs.erase("$schema");
    merge_settings(mine, theirs, "");
    rest_ = dump_json(mine, -1);
  }
  variants_.insert(other.variants_.begin(), other.variants_.end());
}

void VariantMetadata::keep_only(const Strings& labels) {
  std::erase_if(variants_, [&](const auto& variant) { return !contains(labels, variant.first); });
}

Json VariantMetadata::to_json() const {
  Json document = rest_.empty() ? Json::object() : Json::parse(rest_);
  document["variants"] = variants_;
  return document;
}

std::string VariantMetadata::to_string() const {
  return dump_json(to_json());
}

}  // namespace wheelyard::packaging
