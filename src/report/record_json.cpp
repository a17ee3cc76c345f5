// The JSON form of the run record. Each type lists its fields once, for reading and for writing. The reader treats a
// missing key as empty and ignores an unknown one, so keys can be added without a new format number.

#include <fmt/core.h>

#include <type_traits>

#include "base/text/json.hpp"
#include "report/inspection.hpp"
#include "report/record.hpp"

namespace wheelyard::report {
namespace {

template <class Value, class Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

// Calls `field` with the name and the value of each member. The names are the keys in JSON, which must never change.
#define WHEELYARD_FIELD(member) field(#member, value.member);
#define WHEELYARD_FIELDS(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WHEELYARD_FIELD, __VA_ARGS__))

void fields(Is<Finding> auto& value, auto& field) {
  WHEELYARD_FIELDS(severity, text, rule);
}

void fields(Is<ProbeResult> auto& value, auto& field) {
  WHEELYARD_FIELDS(name, command, passed, output);
}

void fields(Is<CompilerCacheUse> auto& value, auto& field) {
  WHEELYARD_FIELDS(tool, hits, misses);
}

void fields(Is<UpstreamCommit> auto& value, auto& field) {
  WHEELYARD_FIELDS(id, subject, author, files);
}

void fields(Is<UpstreamChange> auto& value, auto& field) {
  WHEELYARD_FIELDS(name, text);
}

void fields(Is<UpstreamRange> auto& value, auto& field) {
  WHEELYARD_FIELDS(package, url, good, bad, commit_count, symbol_count, layout_count, commits, symbols, layouts,
                   compared, notes);
}

void fields(Is<TargetSize> auto& value, auto& field) {
  WHEELYARD_FIELDS(kind, target, bytes);
}

void fields(Is<InspectedFile> auto& value, auto& field) {
  WHEELYARD_FIELDS(file, size, compressed, device_code, unread);
}

void fields(Is<FileSupport> auto& value, auto& field) {
  WHEELYARD_FIELDS(file, status, fitting, total, kernel, why, needs_jit, decides, picks_at_run_time);
}

void fields(Is<GpuSupport> auto& value, auto& field) {
  WHEELYARD_FIELDS(gpu, vendor, status, min_driver, needs_jit, files);
}

void fields(Is<UnstableTorchFile> auto& value, auto& field) {
  WHEELYARD_FIELDS(file, count, symbols);
}

void fields(Is<Inspection> auto& value, auto& field) {
  WHEELYARD_FIELDS(wheel, size, installed_size, file_count, runs_on, min_driver, min_cuda, python_floor, torch_floor,
                   why_no_torch_floor, torch_floor_confirmed_by, unstable_torch_files, device_code, gpus, files);
}

void fields(Is<StepRecord> auto& value, auto& field) {
  WHEELYARD_FIELDS(id, stage, cell, package, name, after, state, allowed_failure, reused, reasons, started_ms, seconds,
                   saved_seconds, jobs, log, error, hint, excerpt, compiler_errors, findings, upstream, warnings,
                   replay, artifacts, outputs, probes, environment, installed, compiler_cache, inspection);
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
                   images, cells, steps, wheels, sdists, install);
}

#undef WHEELYARD_FIELDS
#undef WHEELYARD_FIELD

struct FieldWriter {
  Json& object;

  void operator()(const char* key, const auto& value) const { object[key] = value; }
  void operator()(const char* key, const std::optional<CompilerCacheUse>& value) const { object[key] = or_null(value); }
  void operator()(const char* key, const std::shared_ptr<const Inspection>& value) const {
    object[key] = value ? inspection_json(*value) : Json();
  }
};

struct FieldReader {
  const Json::object_t& object;

  void operator()(const char* key, auto& value) const {
    const auto found = object.find(key);
    if (found == object.end() || found->second.is_null()) return;
    if constexpr (requires { value.has_value(); }) {
      found->second.get_to(value.emplace());
    } else if constexpr (requires { value.use_count(); }) {
      using Shared = std::remove_cvref_t<decltype(*value)>;
      value = std::make_shared<Shared>(found->second.template get<Shared>());
    } else {
      found->second.get_to(value);
    }
  }
};

template <class Value>
concept HasFields = requires(Value value, FieldReader reader) { fields(value, reader); };

template <class Value>
concept HasNames = requires(Value value) { names_of(value); };

}  // namespace

// nlohmann/json finds these four by their names, and uses them also for the elements of lists.
template <HasFields Value>
void to_json(Json& json, const Value& value) {
  const FieldWriter writer{json};
  fields(value, writer);
}

template <HasFields Value>
void from_json(const Json& json, Value& value) {
  const FieldReader reader{json.get_ref<const Json::object_t&>()};
  fields(value, reader);
}

template <HasNames Enum>
void to_json(Json& json, Enum value) {
  json = name_of(value);
}

template <HasNames Enum>
void from_json(const Json& json, Enum& value) {
  const auto name = json.get<std::string>();
  const auto known = named<Enum>(name);
  if (!known) {
    const char* what = Is<Enum, State> ? "state" : Is<Enum, Stage> ? "stage" : "kind of reuse";
    throw Error(fmt::format("a step has the unknown {} '{}'", what, name));
  }
  value = *known;
}

namespace {

std::string write_versioned(const auto& value) {
  Json json = {{"format", record_format}};
  to_json(json, value);
  return dump_json(json);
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
    return with_context(what, [&] { return json.get<Value>(); });
  });
}

}  // namespace

Json inspection_json(const Inspection& inspection) {
  return inspection;
}

std::string to_json_text(const RunRecord& record) {
  Json json = {{"format", record_format}, {"succeeded", record.succeeded()}};
  to_json(json, record);
  for (size_t i = 0; i < record.cells.size(); ++i) {
    json["cells"][i]["state"] = outcome_of(record, record.cells[i]).state;
  }
  return dump_json(json);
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
