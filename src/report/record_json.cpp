// The JSON form of the run record. Each type lists its fields once, for both directions. A reader takes a missing key
// as empty and passes over one that it does not know, so keys can be added without a new format.

#include <fmt/core.h>

#include <type_traits>

#include "base/text/json.hpp"
#include "report/record.hpp"

namespace wheelyard::report {
namespace {

template <class Value, class Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

template <class Value>
concept Named = std::is_enum_v<Value>;

void fields(Is<Finding> auto& finding, auto& field) {
  field("severity", finding.severity);
  field("text", finding.text);
}

void fields(Is<ProbeResult> auto& probe, auto& field) {
  field("name", probe.name);
  field("command", probe.command);
  field("passed", probe.passed);
  field("output", probe.output);
}

void fields(Is<CompilerCacheUse> auto& use, auto& field) {
  field("tool", use.tool);
  field("hits", use.hits);
  field("misses", use.misses);
}

void fields(Is<UpstreamRange> auto& range, auto& field) {
  field("package", range.package);
  field("url", range.url);
  field("good", range.good);
  field("bad", range.bad);
}

void fields(Is<StepRecord> auto& step, auto& field) {
  field("id", step.id);
  field("stage", step.stage);
  field("cell", step.cell);
  field("package", step.package);
  field("name", step.name);
  field("after", step.after);
  field("state", step.state);
  field("allowed_failure", step.allowed_failure);
  field("reused", step.reused);
  field("reasons", step.reasons);
  field("started_ms", step.started_ms);
  field("seconds", step.seconds);
  field("saved_seconds", step.saved_seconds);
  field("jobs", step.jobs);
  field("log", step.log);
  field("error", step.error);
  field("hint", step.hint);
  field("excerpt", step.excerpt);
  field("compiler_errors", step.compiler_errors);
  field("findings", step.findings);
  field("upstream", step.upstream);
  field("warnings", step.warnings);
  field("replay", step.replay);
  field("artifacts", step.artifacts);
  field("outputs", step.outputs);
  field("probes", step.probes);
  field("environment", step.environment);
  field("installed", step.installed);
  field("compiler_cache", step.compiler_cache);
}

void fields(Is<BundledLibrary> auto& library, auto& field) {
  field("name", library.name);
  field("source", library.source);
  field("sha256", library.sha256);
}

void fields(Is<WheelRecord> auto& wheel, auto& field) {
  field("package", wheel.package);
  field("cells", wheel.cells);
  field("file", wheel.file);
  field("distribution", wheel.distribution);
  field("version", wheel.version);
  field("tag", wheel.tag);
  field("size", wheel.size);
  field("sha256", wheel.sha256);
  field("commit", wheel.commit);
  field("requirements", wheel.requirements);
  field("bundled", wheel.bundled);
  field("external", wheel.external);
  field("changes", wheel.changes);
  field("listed", wheel.listed);
}

void fields(Is<SourceRecord> auto& source, auto& field) {
  field("package", source.package);
  field("kind", source.kind);
  field("location", source.location);
  field("ref", source.ref);
  field("revision", source.revision);
}

void fields(Is<CellRecord> auto& cell, auto& field) {
  field("id", cell.id);
  field("platform", cell.platform);
  field("python", cell.python);
  field("variant", cell.variant);
  field("skipped", cell.skipped);
}

void fields(Is<ImageRecord> auto& image, auto& field) {
  field("name", image.name);
  field("digest", image.digest);
  field("pull", image.pull);
}

void fields(Is<InstallLine> auto& line, auto& field) {
  field("variant", line.variant);
  field("command", line.command);
}

void fields(Is<RunRecord> auto& record, auto& field) {
  field("wheelyard", record.program_version);
  field("stack_file", record.stack_file);
  field("host", record.host);
  field("channel", record.channel);
  field("date", record.date);
  field("lock", record.lock);
  field("stages", record.stages);
  field("jobs", record.jobs);
  field("started_ms", record.started_ms);
  field("seconds", record.seconds);
  field("interrupted", record.interrupted);
  field("sources", record.sources);
  field("images", record.images);
  field("cells", record.cells);
  field("steps", record.steps);
  field("wheels", record.wheels);
  field("install", record.install);
}

template <class Value>
concept JsonKnows =
    std::is_arithmetic_v<Value> || Is<Value, std::string> || Is<Value, std::map<std::string, std::string>>;

struct FieldWriter {
  Json object = Json::object();

  void operator()(const char* key, const auto& value) { object[key] = encode(value); }

  template <Named Enum>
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
    if constexpr (JsonKnows<Value>) {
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

  template <Named Enum>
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
    if constexpr (JsonKnows<Value>) {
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

// `telling_key` tells this kind of file from others that have a format number.
template <class Value>
Value read_versioned(std::string_view text, std::string_view what, const char* telling_key) {
  return decode_json(text, what, [&](const Json& json) {
    const int format = json.at("format").get<int>();
    if (format > record_format) {
      throw Error(fmt::format("{} has format {}, and this wheelyard reads up to {}", what, format, record_format),
                  "upgrade wheelyard");
    }
    if (!json.contains(telling_key)) throw Error(fmt::format("{} is not the record of a run", what));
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
