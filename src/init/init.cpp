#include "init/init.hpp"

#include <algorithm>

#include "init/cibuildwheel.hpp"
#include "init/cibw_cells.hpp"
#include "init/inputs.hpp"
#include "init/repository.hpp"
#include "init/torch.hpp"
#include "script/placeholder.hpp"
#include "source/repository.hpp"

namespace wheelyard::init {
namespace {

std::string subdirectory_of(const fs::path& folder) {
  const fs::path inner = fs::canonical(folder).lexically_relative(fs::canonical("."));
  if (inner.empty() || *inner.begin() == "..") {
    throw UsageError(folder.string() + " is outside the current folder", "run `wheelyard init` in that folder");
  }
  return inner == "." ? "" : inner.generic_string();
}

// The package's source, and the project's folder in it.
struct SourcePlace {
  fs::path top;
  std::string subdirectory;
};

// A build gets a copy of its source, so one that reads ../README.md needs the whole repository as that.
SourcePlace widened_if_needed(const Project& project, SourcePlace place) {
  if (!place.subdirectory.empty() || !reads_above_its_folder(project)) return place;
  const auto repository = source::enclosing_repository(place.top);
  return repository ? SourcePlace{repository->top, repository->prefix.generic_string()} : place;
}

std::string path_text(const std::string& path) {
  if (!is_utf8(path)) throw UsageError("the name of the folder " + one_line(path) + " is not UTF-8", "rename it");
  return toml_string(script::escape_placeholders(path));
}

std::string lines_of(const std::vector<KeyValue>& entries) {
  static const std::map<std::string, std::string> remarks = {
      {"env.CIBUILDWHEEL", "for build scripts that look for it"},
      {"build.inputs", "the build sees no other files, so editing those rebuilds nothing"},
      {"build.python-from", "downloads each Python, as cibuildwheel does; it needs uv on PATH"},
      {"secrets", "passed in too, but kept out of logs"},
      {"build.setup", "from before-all; it runs as root in a container"}};
  std::string text;
  for (const KeyValue& entry : entries) {
    const auto remark = remarks.find(entry.key);
    const bool has_lines = contains(entry.value, '\n');
    if (remark != remarks.end() && has_lines) text += "# " + remark->second + "\n";
    text += entry.key + " = " + entry.value + (remark != remarks.end() && !has_lines ? "    # " + remark->second : "") +
            "\n";
  }
  return text;
}

std::optional<std::string> try_default_python() {
  try {
    return stack::make_cell(stack::default_python(), stack::host_platform()).python;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string plain_matrix(const Project& project) {
  Strings pythons = filtered(known_pythons(), [&](const std::string& python) {
    return !contains(python, 'p') && !contains(python, 't') && project.admits(python);
  });
  const auto host_python = try_default_python();
  if (host_python && project.admits(*host_python)) {
    if (pythons.empty()) pythons = {*host_python};
    return "# Without a matrix, the one cell is this machine with its python3.\n# [matrix]\n"
           "# platform = [\"manylinux_x86_64\", \"manylinux_aarch64\"]\n# python = " +
           toml_list(pythons) + "\n";
  }
  for (const char* python : {"3.8", "3.7", "3.6"}) {
    if (pythons.empty() && project.admits(python)) pythons = {python};
  }
  if (pythons.empty()) {
    throw UsageError("the project's requires-python, " + project.requires_python.to_string() +
                         ", admits no Python that wheelyard knows",
                     "correct it, or write the stack file by hand");
  }
  return "[matrix]\npython = " + toml_list({pythons.front()}) + "    # " +
         (host_python ? "the project does not admit this machine's python3, which is " + *host_python
                      : "this machine has no python3") +
         "\n";
}

std::string converted_matrix(const ConvertedSettings& converted) {
  std::string text = "[matrix]\n";
  if (!converted.other_systems.empty()) {
    text += (converted.has_workflows ? "# No workflow builds for " : "# Neither the settings nor a workflow mention ") +
            join(converted.other_systems, " or ") + "; `wheelyard init --platform` chooses the systems.\n";
  }
  return text + lines_of(converted.matrix);
}

std::string package_table(const InitRequest& request, const Project& project, const SourcePlace& place,
                          std::vector<KeyValue> entries) {
  const std::string& subdirectory = place.subdirectory;
  const fs::path stack_folder = fs::weakly_canonical(fs::absolute(request.file).parent_path());
  const fs::path source = place.top.lexically_proximate(stack_folder);
  std::string text = "[package." + toml_key(project.name) + "]";
  text += project.name_is_stated ? "\n"
                                 : "    # named after the folder; the wheel keeps the name that its build gives it\n";
  text += "path = " + path_text(source.generic_string()) + "\n";
  if (!subdirectory.empty()) text += "subdirectory = " + path_text(subdirectory) + "\n";
  const Strings modules = modules_of(project);
  const auto tests =
      std::ranges::find_if(entries, [](const KeyValue& entry) { return entry.key.starts_with("test."); });
  if (!modules.empty()) entries.insert(tests, {"test.imports", toml_list(modules)});
  text += lines_of(entries);
  if (modules.empty()) text += "# test.imports = [\"MODULE\"]    # modules that must import from the installed wheel\n";
  return text;
}

// The project's own folder of tests, or else that of the source.
fs::path folder_of_tests(const SourcePlace& place) {
  std::error_code ignored;
  for (const fs::path& parent : {fs::path(place.subdirectory), fs::path()}) {
    for (const char* name : {"test", "tests"}) {
      if (fs::is_directory(place.top / parent / name, ignored)) return parent / name;
    }
  }
  return fs::path(place.subdirectory) / "tests";
}

constexpr const char* image_suggestion =
    "# build.image = \"quay.io/pypa/manylinux_2_28_{arch}\"    # for wheels that run on older systems than this one\n";

// Offered in place of an image, since a package cannot have both.
constexpr const char* toolchain_suggestions =
    "# build.toolchain = \"manylinux_2_28\"    # for wheels that run on older systems, with no container\n"
    "# build.python-from = \"conda-forge\"    # downloads each cell's Python\n";

std::string plain_suggestions(const SourcePlace& place) {
  const fs::path tests = folder_of_tests(place);
  const std::string command =
      "pytest {source}/" + script::escape_placeholders(shell_quote(one_line(tests.generic_string())));
  return "# test.requires = [\"pytest\"]\n# test.command = " + toml_string(command) + "\n";
}

// An extension takes minutes to compile, so it is worth telling what the build does not read.
std::vector<KeyValue> torch_entries(const Project& project, const SourcePlace& place,
                                    const std::vector<Section>& sections) {
  std::string settings;
  for (const Section& section : sections) {
    for (const KeyValue& entry : section.entries) settings += entry.key.starts_with("test.") ? "" : entry.value + "\n";
  }
  return {{.key = "needs", .value = toml_list({"torch"})},
          {.key = "build.inputs",
           .value = toml_list(guess_build_inputs(project, place.top, place.subdirectory, settings))}};
}

}  // namespace

Proposal propose_stack(const InitRequest& request) {
  const Project project = read_project(request.folder);
  const std::string subdirectory = subdirectory_of(request.folder);
  Notes notes;
  const auto converted =
      request.cibuildwheel ? convert_cibuildwheel(request, project, subdirectory, notes) : std::nullopt;

  std::string text = "# `wheelyard plan` shows the cells and steps of this file, and `wheelyard run` does them.\n";
  if (converted) text += "# It has cibuildwheel's settings from " + one_line(converted->from) + ".\n";
  text += "format = 1\n";
  if (converted && !converted->container_engine.empty())
    text += "container-engine = " + toml_string(converted->container_engine) + "\n";
  text += "\n" + (converted ? converted_matrix(*converted) : plain_matrix(project)) + "\n";
  SourcePlace place{fs::canonical("."), subdirectory};
  if (!converted) place = widened_if_needed(project, place);
  const std::vector<Section> sections = converted ? converted->sections : std::vector<Section>(1);
  const auto torch = torch_requirement(project);
  std::vector<KeyValue> entries = torch ? torch_entries(project, place, sections) : std::vector<KeyValue>();
  append(entries, sections.front().entries);
  if (torch) text += torch_table(*torch);
  text += package_table(request, project, place, entries);
  text += "# build.sdist = true    # also makes an sdist, and proves it by building a wheel from it\n";
  const char* offer = request.lacks_engine ? toolchain_suggestions : image_suggestion;
  if (!converted) text += plain_suggestions(place) + offer + (torch ? cuda_suggestions(project) : "");
  for (size_t i = 1; i < sections.size(); ++i) {
    text += "\n[[override]]\nselect = " + toml_string_or_list(sections[i].select) + "\n";
    if (torch) text += "package = " + toml_string(project.name) + "\n";
    text += lines_of(sections[i].entries);
  }
  text += ci_table_for_repository(!torch);

  Proposal proposal{.package = project.name, .notes = notes.sorted()};
  if (!proposal.notes.empty()) text += "\n# Not carried over from cibuildwheel, or not exactly:\n";
  for (const Note& note : proposal.notes) text += "# - " + note.to_string() + "\n";
  proposal.stack = stack::parse_stack(text, request.file);
  proposal.text = std::move(text);
  return proposal;
}

}  // namespace wheelyard::init
