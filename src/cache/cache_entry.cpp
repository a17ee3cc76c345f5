#include "cache/cache_entry.hpp"

#include "base/io/hash.hpp"
#include "base/text/json.hpp"

namespace wheelyard::cache {

namespace {

constexpr int entry_format = 1;

CacheEntry decode_entry(const Json& json) {
  std::vector<Inputs::Part> parts;
  for (const Json& part : json.at("inputs")) parts.push_back({part.at("name"), part.at("digest"), part.at("shown")});
  CacheEntry entry{.slot = {json.at("stage"), json.at("package"), json.at("cell")},
                   .inputs = Inputs(std::move(parts)),
                   .file = json.at("file"),
                   .sha256 = json.at("sha256"),
                   .size = json.at("size"),
                   .seconds = json.at("seconds"),
                   .version = json.at("version"),
                   .external = json.at("external"),
                   .needs_build_tree = json.at("needs_build_tree"),
                   .warnings = json.at("warnings")};
  for (const Json& library : json.at("bundled")) {
    entry.bundled.push_back({library.at("name"), library.at("source"), library.at("sha256")});
  }
  return entry;
}

}  // namespace

std::string format_entry(const CacheEntry& entry) {
  Json inputs = Json::array();
  for (const Inputs::Part& part : entry.inputs.parts()) {
    inputs.push_back({{"name", part.name}, {"digest", part.digest}, {"shown", part.shown}});
  }
  Json bundled = Json::array();
  for (const report::BundledLibrary& library : entry.bundled) {
    bundled.push_back({{"name", library.name}, {"source", library.source}, {"sha256", library.sha256}});
  }
  const std::string body = dump_json({{"format", entry_format},
                                      {"stage", entry.slot.stage},
                                      {"package", entry.slot.package},
                                      {"cell", entry.slot.cell},
                                      {"file", entry.file},
                                      {"sha256", entry.sha256},
                                      {"size", entry.size},
                                      {"seconds", entry.seconds},
                                      {"version", entry.version},
                                      {"inputs", inputs},
                                      {"bundled", bundled},
                                      {"external", entry.external},
                                      {"needs_build_tree", entry.needs_build_tree},
                                      {"warnings", entry.warnings}});
  return with_checksum(body);
}

std::optional<CacheEntry> parse_entry(std::string_view text) {
  const auto body = without_checksum(text);
  if (!body) return std::nullopt;
  try {
    return decode_json(*body, "a cache entry", [](const Json& json) -> std::optional<CacheEntry> {
      if (json.at("format") != entry_format) return std::nullopt;
      CacheEntry entry = decode_entry(json);
      const bool plain_name = entry.file.ends_with(".whl") && entry.file.find('/') == std::string::npos;
      return plain_name && entry.inputs.unresolved().empty() ? std::optional(std::move(entry)) : std::nullopt;
    });
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard::cache
