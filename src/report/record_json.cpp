// The JSON form of the run record. Each type lists its fields once, for reading and for writing. The reader treats a
// missing key as empty and ignores an unknown one, so keys can be added without a new format number.

#include <fmt/core.h>

#include <type_traits>

#include "base/text/json.hpp"
#include "report/record.hpp"

namespace wheelyard::report {
namespace {

template <class Value, class Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

template <class Value>
concept IsEnum = std::is_enum_v<Value>;

// Calls `field` with the name and the value of each member. The names are the keys in JSON, which must never change.
#define WHEELYARD_FIELD(member) field(#member, value.member);
#define WHEELYARD_FIELDS(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WHEELYARD_FIELD, __VA_ARGS__))

void fields(Is<Finding> auto& value, auto& field) {
  WHEELYARD_FIELDS(severity, text);
}

void fields(Is<ProbeResult> auto& value, auto& field) {
  WHEELYARD_FIELDS(name, command, passed, output);
}

void fields(Is<CompilerCacheUse> auto& value, auto& field) {
  WHEELYARD_FIELDS(tool, hits, misses);
}

void fields(Is<UpstreamRange> auto& value, auto& field) {
  WHEELYARD_FIELDS(package, url, good, bad);
}

void fields(Is<StepRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(id, stage, cell, package, name, after, state, allowed_failure, reused, reasons, started_ms, seconds,
                   saved_seconds, jobs, log, error, hint, excerpt, compiler_errors, findings, upstream, warnings,
                   replay, artifacts, outputs, probes, environment, installed, compiler_cache);
}

void fields(Is<BundledLibrary> auto& value, auto& field) {
  WHEELYARD_FIELDS(name, source, sha256);
}

void fields(Is<WheelRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(package, cells, file, distribution, version, tag, size, sha256, commit, requirements, bundled,
                   external, changes, listed);
}

void fields(Is<SourceRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(package, kind, location, ref, revision);
}

void fields(Is<CellRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(id, platform, python, variant, skipped);
}

void fields(Is<ImageRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(name, digest, pull);
}

void fields(Is<InstallLine> auto& value, auto& field) {
  WHEELYARD_FIELDS(variant, command);
}

void fields(Is<RunRecord> auto& value, auto& field) {
  field("wheelyard", value.program_version);
  WHEELYARD_FIELDS(stack_file, host, channel, date, lock, stages, jobs, started_ms, seconds, interrupted, sources,
                   images, cells, steps, wheels, install);
}

#undef WHEELYARD_FIELDS
#undef WHEELYARD_FIELD

template <class Value>
concept ConvertsDirectly =
    std::is_arithmetic_v<Value> || Is<Value, std::string> || Is<Value, std::map<std::string, std::string>>;

struct FieldWriter {
  Json object = Json::object();

  void operator()(const char* key, const auto& value) { object[key] = encode(value); }

  template <IsEnum Enum>
  static Json encode(const Enum& value) {
    return name_of(value);
  }

  template <class Value>
  static Json encode(const std::optional<Value>& value) {
    return value ? encode(*value) : Json();
  }

  template <class Value>
  static Json encode(const std::vector<Value>& values) {
    Json array = Json::array();
    for (const Value& value : values) array.push_back(encode(value));
    return array;
  }

  template <class Value>
  static Json encode(const Value& value) {
    if constexpr (ConvertsDirectly<Value>) {
      return value;
    } else {
      FieldWriter writer;
      fields(value, writer);
      return std::move(writer.object);
    }
  }
};

struct FieldReader {
  const Json::object_t& object;

  void operator()(const char* key, auto& value) const {
    const auto found = object.find(key);
    if (found != object.end() && !found->second.is_null()) decode(found->second, value);
  }

  template <IsEnum Enum>
  static void decode(const Json& json, Enum& value) {
    const auto name = json.get<std::string>();
    const auto known = named<Enum>(name);
    if (!known) {
      const char* what = Is<Enum, State> ? "state" : Is<Enum, Stage> ? "stage" : "kind of reuse";
      throw Error(fmt::format("a step has the unknown {} '{}'", what, name));
    }
    value = *known;
  }

  template <class Value>
  static void decode(const Json& json, std::optional<Value>& value) {
    decode(json, value.emplace());
  }

  template <class Value>
  static void decode(const Json& json, std::vector<Value>& values) {
    for (const Json& element : json.get_ref<const Json::array_t&>()) decode(element, values.emplace_back());
  }

  template <class Value>
  static void decode(const Json& json, Value& value) {
    if constexpr (ConvertsDirectly<Value>) {
      json.get_to(value);
    } else {
      FieldReader reader{json.get_ref<const Json::object_t&>()};
      fields(value, reader);
    }
  }
};

FieldWriter versioned_writer() {
  FieldWriter writer;
  writer("format", record_format);
  return writer;
}

std::string write_versioned(const auto& value) {
  FieldWriter writer = versioned_writer();
  fields(value, writer);
  return dump_json(writer.object);
}

// Other kinds of file also have a format number. Only this kind has `required_key`.
template <class Value>
Value read_versioned(std::string_view text, std::string_view what, const char* required_key) {
  return decode_json(text, what, [&](const Json& json) {
    const int format = json.at("format").get<int>();
    if (format > record_format) {
      throw Error(fmt::format("{} has format {}, and this wheelyard reads up to {}", what, format, record_format),
                  "upgrade wheelyard");
    }
    if (!json.contains(required_key)) throw Error(fmt::format("{} is not the record of a run", what));
    Value value;
    with_context(what, [&] { FieldReader::decode(json, value); });
    return value;
  });
}

}  // namespace

std::string to_json_text(const RunRecord& record) {
  FieldWriter writer = versioned_writer();
  writer("succeeded", record.succeeded());
  fields(record, writer);
  for (size_t i = 0; i < record.cells.size(); ++i) {
    writer.object["cells"][i]["state"] = name_of(outcome_of(record, record.cells[i]).state);
  }
  return dump_json(writer.object);
}

std::string to_json_text(const StepRecord& step) {
  return write_versioned(step);
}

std::string to_json_text(const WheelRecord& wheel) {
  return write_versioned(wheel);
}

RunRecord parse_record(std::string_view text, std::string_view what) {
  return read_versioned<RunRecord>(text, what, "succeeded");
}

RunRecord read_record(const fs::path& path) {
  return parse_record(read_file(path), path.string());
}

StepRecord parse_step(std::string_view text, std::string_view what) {
  return read_versioned<StepRecord>(text, what, "state");
}

WheelRecord parse_wheel(std::string_view text, std::string_view what) {
  return read_versioned<WheelRecord>(text, what, "sha256");
}

}  // namespace wheelyard::report
