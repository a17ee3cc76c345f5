#include "init/cibuildwheel.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/io/file.hpp"
#include "base/memo.hpp"
#include "init/cibw_calls.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "stack/stack.hpp"

namespace wheelyard::init {
namespace {

// As in cibuildwheel, the first file that exists is used.
stack::Node read_config(const std::optional<fs::path>& given, const Project& project) {
  std::vector<fs::path> files = {project.folder / "cibuildwheel.toml", project.folder / ".cibuildwheel.toml"};
  if (given) files = {*given};
  std::error_code ignored;
  for (const fs::path& file : files) {
    if (!given && !fs::exists(file, ignored)) continue;
    if (!fs::is_regular_file(file, ignored))
      throw UsageError("there is no file " + file.string(), "check --config-file");
    stack::Node document = read_toml(file);
    if (find_node(document, {"tool", "cibuildwheel"}) != nullptr) return document;
    throw UsageError(file.string() + " has no table [tool.cibuildwheel]",
                     "put the options below that heading, or ignore the file with --no-cibuildwheel");
  }
  return project.pyproject;
}

// Tries a converted setting with the stack file's parser, so that one bad value cannot make the whole file invalid.
bool is_valid_setting(const KeyValue& entry, const stack::Cell& cell, Notes& notes) {
  const std::string trial = "format = 1\npackage.a.path = '.'\n" + entry.key + " = " + entry.value;
  try {
    stack::parse_stack(trial, "f", {.python = cell.python}).resolve(cell);
    return true;
  } catch (const Error& error) {
    // The contexts name the line and package of the trial file, which the user never sees.
    notes.add(entry.origin, entry.option, error.cause());
    return false;
  }
}

bool uses_build_identifier(const Project& project, const std::vector<KeyValue>& entries) {
  constexpr std::string_view name = "CIBUILDWHEEL_BUILD_IDENTIFIER";
  const auto names_it = [&](const std::string& text) { return text.find(name) != text.npos; };
  return std::ranges::any_of(entries, names_it, &KeyValue::value) ||
         std::ranges::any_of(Strings{"setup.py", "CMakeLists.txt", "meson.build"},
                             [&](const std::string& file) { return names_it(project.read(file)); });
}

// The caller's own CIBW_ variables replace those of a workflow.
WorkflowVariables with_callers_variables(WorkflowVariables variables, const InitRequest& request) {
  for (const auto& [name, value] : request.variables) {
    if (!name.starts_with("CIBW_")) continue;
    for (const char* system : {"_LINUX", "_MACOS", "_WINDOWS"}) {
      if (!request.variables.contains(name + system)) variables.erase(name + system);
    }
    variables[name] = {value, {name}};
  }
  return variables;
}

// The keys in which two cells' settings differ.
Strings differing_keys(const std::vector<KeyValue>& one, const std::vector<KeyValue>& other) {
  Strings keys;
  for (const auto& [these, those] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const KeyValue& entry : *these) {
      const KeyValue* same = find_by(*those, &KeyValue::key, entry.key);
      if ((same == nullptr || same->value != entry.value) && entry.key != "build.runner") add_unique(keys, entry.key);
    }
  }
  return keys;
}

// Gathers the cells of all runs of cibuildwheel. A cell gets the settings of the first run that builds it.
class CellCollector {
 public:
  struct ConvertedCell {
    stack::Cell cell;
    std::vector<KeyValue> entries;
    stack::Origin call;
  };

  CellCollector(const InitRequest& request, const Project& project, const std::string& subdirectory, Notes& notes)
      : request_(request), project_(project), subdirectory_(subdirectory), notes_(notes) {}

  void add(CibwCall call, const Strings& systems) {
    call.variables = with_callers_variables(std::move(call.variables), request_);
    const auto file = request_.config_file ? request_.config_file : call.config_file;
    const stack::Node document = read_config(file, project_);
    const stack::Node* table = find_node(document, {"tool", "cibuildwheel"});
    if (table != nullptr) add_unique(files, document.origin.to_string());
    if (!call.origin.name.empty()) add_unique(files, call.origin.name);
    const CibwOptions options(table, call.variables, notes_);
    for (const std::string& pattern : options.patterns()) add_unique(patterns, pattern);
    const std::string& host = call.host.empty() ? request_.host : call.host;
    for (const stack::Cell& cell : selected_cells(options, project_for(call), systems, host, notes_)) {
      Notes ignored;
      const auto* first = find_first(cells, [&](const ConvertedCell& known) { return known.cell.id == cell.id; });
      std::vector<KeyValue> entries = convert({options, call, project_, subdirectory_, cell, first ? ignored : notes_});
      if (first == nullptr) {
        if (contains(options.get("container-engine", cell).items, "name=podman")) uses_podman = true;
        cells.push_back({cell, std::move(entries), call.origin});
      } else if (const Strings keys = differing_keys(first->entries, entries); !keys.empty()) {
        notes_.add(call.origin, "cibuildwheel",
                   "it builds some cells a second time, with another " + keys.front() +
                       "; they have the settings of the first time, from " + first->call.to_string() +
                       ", and a [variant.NAME] can add the others");
      }
    }
  }

  std::vector<ConvertedCell> cells;
  Strings files;
  Strings patterns;
  bool uses_podman = false;

 private:
  Project project_for(const CibwCall& call) {
    Project project = project_;
    const WorkflowVariable stated = value_or(call.variables, "CIBW_PROJECT_REQUIRES_PYTHON");
    try {
      if (!stated.value.empty()) project.requires_python = packaging::SpecifierSet::parse(stated.value);
    } catch (const Error& error) {
      notes_.add(stated.origin, "project-requires-python", error.what());
    }
    return project;
  }

  std::vector<KeyValue> convert(CibwConverter converter) {
    const stack::Cell& cell = converter.cell;
    for (const auto convert_part : {convert_environment, convert_build, convert_repair, convert_audit, convert_test})
      convert_part(converter);
    if (uses_build_identifier(project_, converter.entries)) {
      converter.set({}, "env.CIBUILDWHEEL_BUILD_IDENTIFIER", toml_string("{abi}-{platform}"));
    }
    std::erase_if(converter.entries, [&](const KeyValue& entry) {
      const std::string setting = (entry.key == "repair.plat" ? cell.platform : "") + entry.key + " = " + entry.value;
      return !validity_.get(setting, [&] { return is_valid_setting(entry, cell, notes_); });
    });
    return std::move(converter.entries);
  }

  const InitRequest& request_;
  const Project& project_;
  const std::string& subdirectory_;
  Notes& notes_;
  Memo<bool> validity_;
};

// For a run whose system no workflow states.
Strings likely_systems(const InitRequest& request, const CibwOptions& options, const std::string& workflows) {
  return filtered(cibw_systems(), [&](const std::string& system) {
    if (!request.systems.empty()) return contains(request.systems, system);
    return system == system_of(stack::make_cell("3.12", request.host)) || options.mentions(system) ||
           workflows.find(system == "linux" ? "ubuntu" : system) != workflows.npos;
  });
}

}  // namespace

std::optional<ConvertedSettings> convert_cibuildwheel(const InitRequest& request, const Project& project,
                                                      const std::string& subdirectory, Notes& notes) {
  const CibwWorkflows workflows = read_cibw_workflows(request, notes);
  const stack::Node document = read_config(request.config_file, project);
  const stack::Node* table = find_node(document, {"tool", "cibuildwheel"});
  Notes ignored;
  const CibwOptions own(table, with_callers_variables({}, request), ignored);
  if (own.empty() && request.systems.empty() && workflows.calls.empty()) return std::nullopt;

  const Strings likely = likely_systems(request, own, workflows.text);
  CellCollector collector(request, project, subdirectory, notes);
  Strings systems;
  for (const CibwCall& call : workflows.calls) {
    if (!call.system.empty() && !request.systems.empty() && !contains(request.systems, call.system)) continue;
    const Strings built = call.system.empty() ? likely : Strings{call.system};
    collector.add(call, built);
    for (const std::string& system : built) add_unique(systems, system);
  }
  const Strings rest = filtered(likely, [&](const std::string& system) { return !contains(systems, system); });
  if (!rest.empty() && (systems.empty() || !request.systems.empty())) {
    collector.add({}, rest);
    append(systems, rest);
  }

  ConvertedSettings converted{!collector.files.empty() ? join(collector.files, " and ")
                              : own.empty()            ? "its defaults"
                                                       : "CIBW_ variables"};
  if (collector.cells.empty()) {
    notes.add(
        table != nullptr ? table->origin : stack::Origin{converted.from}, "cibuildwheel",
        "it selects no cell that wheelyard can build on " + join(systems, " or ") + ", so none of it is carried over");
    return std::nullopt;
  }
  for (const std::string& system : cibw_systems()) {
    if (request.systems.empty() && !contains(systems, system)) converted.other_systems.push_back(system);
  }
  converted.has_workflows = !workflows.calls.empty();
  std::ranges::stable_sort(collector.cells, {}, [](const CellCollector::ConvertedCell& each) {
    return std::pair(system_of(each.cell), each.cell.system);
  });
  const auto cells = mapped(collector.cells, &CellCollector::ConvertedCell::cell);
  if (collector.uses_podman) converted.container_engine = "podman";
  converted.matrix = matrix_for(cells, known_pythons(), collector.patterns);
  converted.sections =
      sections_for(cells, mapped(collector.cells, &CellCollector::ConvertedCell::entries), collector.patterns);
  return converted;
}

}  // namespace wheelyard::init
