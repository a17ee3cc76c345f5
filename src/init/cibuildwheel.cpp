#include "init/cibuildwheel.hpp"

#include <algorithm>
#include <set>

#include "base/io/file.hpp"
#include "base/memo.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "stack/stack.hpp"

namespace wheelyard::init {
namespace {

// As in cibuildwheel, the first file that exists is used.
stack::Node read_config(const InitRequest& request, const Project& project) {
  std::vector<fs::path> files = {project.folder / "cibuildwheel.toml", project.folder / ".cibuildwheel.toml"};
  if (request.config_file) files = {*request.config_file};
  std::error_code ignored;
  for (const fs::path& file : files) {
    if (!request.config_file && !fs::exists(file, ignored)) continue;
    if (!fs::is_regular_file(file, ignored))
      throw UsageError("there is no file " + file.string(), "check --config-file");
    stack::Node document = read_toml(file);
    if (find_node(document, {"tool", "cibuildwheel"}) != nullptr) return document;
    throw UsageError(file.string() + " has no table [tool.cibuildwheel]",
                     "put the options below that heading, or ignore the file with --no-cibuildwheel");
  }
  return project.pyproject;
}

// The text of each workflow that mentions cibuildwheel, by path.
std::map<std::string, std::string> cibuildwheel_workflows() {
  std::map<std::string, std::string> workflows;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(".github/workflows", ignored)) {
    std::string text = entry.is_regular_file(ignored) ? read_file(entry.path()) : "";
    if (mentions_any(text, {"cibuildwheel", "CIBW_"})) workflows[entry.path().generic_string()] = std::move(text);
  }
  return workflows;
}

// A workflow's CIBW_ variables only get a note. Their values differ from job to job, and often come from its matrix.
void note_workflow_variables(const std::string& file, const std::string& workflow, const InitRequest& request,
                             Notes& notes) {
  Strings names;
  std::set<std::string> seen;
  for (const std::string& line : split_lines(workflow)) {
    const std::string name(trim(line.substr(0, line.find(':'))));
    if (!name.starts_with("CIBW_") || contains(name, ' ') || request.variables.contains(name)) continue;
    if (seen.insert(name).second) names.push_back(name);
  }
  if (names.empty()) return;
  notes.add({file}, join(names, ", "), "set in a workflow; to carry them over, set them for `wheelyard init --force`");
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

}  // namespace

std::optional<ConvertedSettings> convert_cibuildwheel(const InitRequest& request, const Project& project,
                                                      const std::string& subdirectory, Notes& notes) {
  std::string workflows;
  for (const auto& [file, text] : cibuildwheel_workflows()) {
    note_workflow_variables(file, text, request, notes);
    workflows += to_lower(text);
  }
  const stack::Node document = read_config(request, project);
  const stack::Node* table = find_node(document, {"tool", "cibuildwheel"});
  const CibwOptions options(table, request.variables, notes);
  if (options.empty() && request.systems.empty()) return std::nullopt;

  ConvertedSettings converted{table != nullptr  ? document.origin.to_string()
                              : options.empty() ? "its defaults"
                                                : "CIBW_ variables"};
  Strings systems;
  for (const std::string& system : cibw_systems()) {
    const bool by_default = system == system_of(stack::make_cell("3.12", request.host)) || options.mentions(system) ||
                            workflows.find(system == "linux" ? "ubuntu" : system) != workflows.npos;
    if (request.systems.empty() ? by_default : contains(request.systems, system)) {
      systems.push_back(system);
    } else if (request.systems.empty()) {
      converted.other_systems.push_back(system);
    }
  }
  const std::vector<stack::Cell> cells = selected_cells(options, project, systems, request.host, notes);
  if (cells.empty()) {
    notes.add(
        table != nullptr ? table->origin : stack::Origin{converted.from}, "cibuildwheel",
        "it selects no cell that wheelyard can build on " + join(systems, " or ") + ", so none of it is carried over");
    return std::nullopt;
  }

  Memo<bool> validity;
  std::vector<std::vector<KeyValue>> entries;
  for (const stack::Cell& cell : cells) {
    CibwConverter converter{options, project, subdirectory, cell, notes};
    for (const auto convert : {convert_environment, convert_build, convert_repair, convert_test}) convert(converter);
    if (uses_build_identifier(project, converter.entries)) {
      converter.set({}, "env.CIBUILDWHEEL_BUILD_IDENTIFIER", toml_string("{abi}-{platform}"));
    }
    std::erase_if(converter.entries, [&](const KeyValue& entry) {
      const std::string setting = (entry.key == "repair.plat" ? cell.platform : "") + entry.key + " = " + entry.value;
      return !validity.get(setting, [&] { return is_valid_setting(entry, cell, notes); });
    });
    entries.push_back(std::move(converter.entries));
  }
  if (contains(options.get("container-engine", "linux").items, "name=podman")) converted.container_engine = "podman";
  converted.matrix = matrix_for(cells, known_pythons(), options.patterns());
  converted.sections = sections_for(cells, entries, options.patterns());
  return converted;
}

}  // namespace wheelyard::init
