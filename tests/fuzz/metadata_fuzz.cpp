// The packaging formats give an Error, or a value that prints and parses back to itself.

#include <cstdlib>

#include "base/error.hpp"
#include "packaging/entry_points.hpp"
#include "packaging/record.hpp"
#include "packaging/requirement.hpp"
#include "packaging/tag.hpp"
#include "packaging/variant.hpp"

namespace {

using namespace wheelyard;
using namespace wheelyard::packaging;

template <class Parse, class Print>
void round_trip(std::string_view text, Parse parse, Print print) {
  std::string printed;
  try {
    printed = print(parse(text));
  } catch (const Error&) {
    return;
  }
  if (print(parse(printed)) != printed) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  const auto to_string = [](const auto& value) { return value.to_string(); };
  round_trip(text, Version::parse, to_string);
  round_trip(text, Requirement::parse, to_string);
  round_trip(text, WheelName::parse, to_string);
  round_trip(text, [](std::string_view json) { return VariantMetadata::parse(json, "variant.json"); }, to_string);
  round_trip(text, parse_record, write_record);
  for (const ScriptEntry& script : parse_entry_points(text).scripts) {
    if (script.name.empty() || script.module.empty()) std::abort();
  }
  try {
    Metadata metadata = Metadata::parse(text);
    if (metadata.to_string() != text) std::abort();
    for (const Requirement& requirement : requirements_of(metadata)) {
      requirement.may_apply(marker_environment({"cp312", "cp312", "linux_x86_64"}));
      requirement.specifiers.contains(Version::parse("1.2a3+b"));
    }
    pin_requirement(metadata, "torch", Version::parse("2.0"));
    metadata.set("Version", "3");
    if (Metadata::parse(metadata.to_string()).get("Version") != "3") std::abort();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input
  }
  return 0;
}
