#include "cache/cache_entry.hpp"

#include "base/io/hash.hpp"
#include "base/text/json.hpp"

namespace wheelyard::cache {
namespace {

constexpr int entry_format = 2;

Inputs decode_inputs(const Json& parts) {
  Inputs inputs;
  for (const Json& part : parts) inputs.insert({part.at("name"), part.at("digest"), part.at("shown")});
  return inputs;
}

Json encode_inputs(const Inputs& inputs) {
  return mapped(inputs.parts(), [](const Inputs::Part& part) {
    return Json{{"name", part.name}, {"digest", part.digest}, {"shown", part.shown}};
  });
}

std::optional<CacheEntry> decode_entry(const Json& json) {
  if (json.at("format") != entry_format) return std::nullopt;
  CacheEntry entry{.slot = {json.at("stage"), json.at("package"), json.at("cell")},
                   .inputs = decode_inputs(json.at("inputs")),
                   .file = json.at("file"),
                   .sha256 = json.at("sha256"),
                   .size = json.at("size"),
                   .seconds = json.at("seconds"),
                   .version = json.at("version"),
                   .external = json.at("external"),
                   .needs_build_tree = json.at("needs_build_tree"),
                   .warnings = json.at("warnings"),
                   .made_ms = json.at("made_ms"),
                   .conditions = decode_inputs(json.at("conditions")),
                   .contents = json.at("contents")};
  for (const Json& library : json.at("bundled")) {
    entry.bundled.push_back({library.at("name"), library.at("source"), library.at("sha256")});
  }
  const bool plain_name = matches_any({"*.whl", "*.tar.gz"}, entry.file) && entry.file.find('/') == std::string::npos;
  return plain_name && entry.inputs.unresolved().empty() ? std::optional(std::move(entry)) : std::nullopt;
}

}  // namespace

std::string format_entry(const CacheEntry& entry) {
  const auto bundled = mapped(entry.bundled, [](const report::BundledLibrary& library) {
    return Json{{"name", library.name}, {"source", library.source}, {"sha256", library.sha256}};
  });
  return with_checksum(dump_json({{"format", entry_format},
                                  {"stage", entry.slot.stage},
                                  {"package", entry.slot.package},
                                  {"cell", entry.slot.cell},
                                  {"file", entry.file},
                                  {"sha256", entry.sha256},
                                  {"size", entry.size},
                                  {"seconds", entry.seconds},
                                  {"version", entry.version},
                                  {"inputs", encode_inputs(entry.inputs)},
                                  {"made_ms", entry.made_ms},
                                  {"conditions", encode_inputs(entry.conditions)},
                                  {"contents", entry.contents},
                                  {"bundled", bundled},
                                  {"external", entry.external},
                                  {"needs_build_tree", entry.needs_build_tree},
                                  {"warnings", entry.warnings}}));
}

std::optional<CacheEntry> parse_entry(std::string_view text) {
  const auto body = without_checksum(text);
  if (!body) return std::nullopt;
  try {
    return decode_json(*body, "a cache entry", decode_entry);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard::cache
