#include "init/cibuildwheel.hpp"

#include <algorithm>

#include "base/io/file.hpp"
#include "init/cibw_cells.hpp"
#include "init/cibw_converter.hpp"
#include "stack/stack.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM
namespace {

// The first file that is there counts, as in cibuildwheel.
Node read_config(const Request& request, const Project& project) {
  std::vector<fs::path> files = {project.folder / "cibuildwheel.toml", project.folder / ".cibuildwheel.toml"};
  if (request.config_file) files = {*request.config_file};
  std::error_code ignored;
  for (const fs::path& file : files) {
    if (!request.config_file && !fs::exists(file, ignored)) continue;
    if (!fs::is_regular_file(file, ignored))
      throw UsageError("there is no file " + file.string(), "check --config-file");
    Node document = read_toml(file);
    if (find_node(document, {"tool", "cibuildwheel"}) != nullptr) return document;
    throw UsageError(file.string() + " has no table [tool.cibuildwheel]",
                     "put the options below that heading, or ignore the file with --no-cibuildwheel");
  }
  return project.pyproject;
}

// By file name.
std::map<std::string, std::string> workflows_that_use_it() {
  std::map<std::string, std::string> workflows;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(".github/workflows", ignored)) {
    std::string text = entry.is_regular_file(ignored) ? read_file(entry.path()) : "";
    if (text.find("cibuildwheel") != text.npos || text.find("CIBW_") != text.npos) {
      workflows[entry.path().generic_string()] = std::move(text);
    }
  }
  return workflows;
}

// Their values differ from job to job, and often come from the workflow's own matrix, so they are only pointed out.
void note_variables(const std::string& file, const std::string& workflow, const Request& request, Notes& notes) {
  Strings names;
  for (const std::string& line : split_lines(workflow)) {
    const std::string name(trim(line.substr(0, line.find(':'))));
    if (name.starts_with("CIBW_") && !contains(name, ' ') && !request.variables.contains(name)) add_unique(names, name);
  }
  if (names.empty()) return;
  notes.add(origin_named(file), join(names, ", "),
            "set in a workflow; to carry them over, set them for `wheelyard init --force`");
}

// The stack file's own parser is the judge, so that no value can spoil the file.
class EntryChecker {
 public:
  bool accepts(const Entry& entry, const Cell& cell, Notes& notes) {
    const std::string line = entry.key + " = " + entry.value;
    const auto [verdict, is_new] = verdicts_.emplace((entry.key == "repair.plat" ? cell.platform : "") + line, true);
    if (!is_new) return verdict->second;
    try {
      parse_stack("format = 1\npackage.a.path = '.'\n" + line, "f", {.python = cell.python}).resolve(cell);
    } catch (const Error& error) {
      const std::string message = replace_all(error.what(), "package 'a' in " + cell.id + ": ", "");
      notes.add(entry.origin, entry.option, message.substr(message.find(' ') + 1));
      verdict->second = false;
    }
    return verdict->second;
  }

 private:
  std::map<std::string, bool> verdicts_;
};

bool reads_identifier(const Project& project, const std::vector<Entry>& entries) {
  constexpr std::string_view name = "CIBUILDWHEEL_BUILD_IDENTIFIER";
  const auto names_it = [&](const std::string& text) { return text.find(name) != text.npos; };
  return std::ranges::any_of(entries, names_it, &Entry::value) ||
         std::ranges::any_of(Strings{"setup.py", "CMakeLists.txt", "meson.build"},
                             [&](const std::string& file) { return names_it(project.read(file)); });
}

}  // namespace

std::optional<Carried> carry_cibuildwheel(const Request& request, const Project& project,
                                          const std::string& subdirectory, Notes& notes) {
  std::string workflows;
  for (const auto& [file, text] : workflows_that_use_it()) {
    note_variables(file, text, request, notes);
    workflows += to_lower(text);
  }
  const Node document = read_config(request, project);
  const Node* table = find_node(document, {"tool", "cibuildwheel"});
  const CibwOptions options(table, request.variables, notes);
  if (options.empty() && request.systems.empty()) return std::nullopt;

  Carried carried{table != nullptr  ? document.origin.to_string()
                  : options.empty() ? "its defaults"
                                    : "CIBW_ variables"};
  Strings systems;
  for (const std::string system : {"linux", "macos", "windows"}) {
    const bool by_default = system == system_of(make_cell("3.12", request.host)) || options.mentions(system) ||
                            workflows.find(system == "linux" ? "ubuntu" : system) != workflows.npos;
    if (request.systems.empty() ? by_default : contains(request.systems, system)) {
      systems.push_back(system);
    } else if (request.systems.empty()) {
      carried.other_systems.push_back(system);
    }
  }
  const std::vector<Cell> cells = selected_cells(options, project, systems, request.host, notes);
  if (cells.empty()) {
    notes.add(
        table != nullptr ? table->origin : origin_named(carried.from), "cibuildwheel",
        "it selects no cell that wheelyard can build on " + join(systems, " or ") + ", so none of it is carried over");
    return std::nullopt;
  }

  EntryChecker checker;
  std::vector<std::vector<Entry>> entries;
  for (const Cell& cell : cells) {
    CibwConverter carrier{options, project, subdirectory, cell, notes};
    for (const auto carry : {carry_environment, carry_build, carry_repair, carry_test}) carry(carrier);
    if (reads_identifier(project, carrier.entries)) {
      carrier.set({}, "env.CIBUILDWHEEL_BUILD_IDENTIFIER", toml_string("{abi}-{platform}"));
    }
    std::erase_if(carrier.entries, [&](const Entry& entry) { return !checker.accepts(entry, cell, notes); });
    entries.push_back(std::move(carrier.entries));
  }
  if (contains(options.get("container-engine", "linux").items, "name=podman")) carried.container_engine = "podman";
  carried.matrix = matrix_for(cells, known_pythons(), options.patterns());
  carried.sections = sections_for(cells, entries, options.patterns());
  return carried;
}

}  // namespace wheelyard::init
