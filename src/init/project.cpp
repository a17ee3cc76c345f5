#include "init/project.hpp"

#include <algorithm>

#include "base/io/file.hpp"
#include "packaging/ini.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/metadata.hpp"
#include "packaging/name.hpp"
#include "packaging/pyproject.hpp"

namespace wheelyard::init {
namespace {

constexpr size_t longest_name = 100;

bool has_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// A pyproject.toml may hold nothing but the settings of linters.
void require_project(const Project& project) {
  const stack::Node& file = project.pyproject;
  if (file.child("project") || file.child("build-system") || find_node(file, {"tool", "poetry"})) return;
  if (has_file(project.folder / "setup.py") || project.read("setup.cfg").find("[metadata]") != std::string::npos)
    return;
  Strings below;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(project.folder, ignored)) {
    if (has_file(entry.path() / "pyproject.toml") || has_file(entry.path() / "setup.py")) {
      below.push_back(shell_quote(entry.path().lexically_normal().generic_string()));
    }
  }
  std::ranges::sort(below);
  const std::string place = project.folder == "." ? "this folder" : project.folder.string();
  throw UsageError(place + " holds no Python project: it has no setup.py, and no pyproject.toml with a [project]",
                   below.empty() ? "run `wheelyard init` in the project's folder"
                                 : "name the project's folder, as in `wheelyard init " + below.front() + "`");
}

// An unpacked sdist's folder ends in the version.
std::string name_from_folder(const fs::path& folder) {
  std::string name;
  for (const char c : fs::canonical(folder).filename().string().substr(0, longest_name)) {
    if (is_digit(c) && name.ends_with('-')) break;
    if (is_letter_or_digit(c)) {
      name += c;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "project" : name;
}

}  // namespace

std::string Project::read(const fs::path& file) const {
  const std::string text = has_file(folder / file) ? read_file(folder / file) : "";
  return replace_all(replace_all(without_bom(text), "\r\n", "\n"), "\r", "\n");  // as Python reads it
}

bool Project::admits(std::string_view python) const {
  const auto release = packaging::Version::parse(packaging::Interpreter{std::string(python)}.python_version()).release;
  return requires_python.admits_series(release.at(0), release.at(1));
}

Project read_project(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) {
    throw UsageError(folder.string() + " is not a folder", "name the project's folder; unpack an sdist first");
  }
  Project project{folder, read_toml(folder / "pyproject.toml")};
  require_project(project);
  try {
    // Parse the file's exact bytes as a build will, so that its faults are reported now.
    if (has_file(folder / "pyproject.toml")) packaging::parse_pyproject(read_file(folder / "pyproject.toml"));
  } catch (const Error& error) {
    throw UsageError(error.what(), error.hint());
  }

  packaging::IniFile config;
  with_context("setup.cfg", [&] { packaging::read_ini(project.read("setup.cfg"), config); });
  const std::string script = project.read("setup.py");
  const stack::Node& file = project.pyproject;
  for (const std::string& name :
       {text_at(file, {"project", "name"}), text_at(file, {"tool", "poetry", "name"}),
        packaging::Metadata::parse(project.read("PKG-INFO")).get("Name").value_or(""), config["metadata"]["name"],
        setup_argument(script, "name"), text_at(read_toml(folder / "Cargo.toml"), {"package", "name"})}) {
    if (project.name.empty() && packaging::is_valid_name(name) && name.size() <= longest_name) project.name = name;
  }
  project.name_is_stated = !project.name.empty();
  if (project.name.empty()) project.name = name_from_folder(folder);

  const std::pair<const char*, std::string> statements[] = {
      {"pyproject.toml: requires-python", text_at(file, {"project", "requires-python"})},
      {"setup.cfg: python_requires", config["options"]["python-requires"]},
      {"setup.py: python_requires", setup_argument(script, "python_requires")}};
  for (const auto& [where, text] : statements) {
    if (text.empty() || !project.requires_python.empty()) continue;
    try {
      project.requires_python = packaging::SpecifierSet::parse(text);
    } catch (const Error& error) {
      throw UsageError(where + std::string(": ") + error.what(), "write it as in \">=3.10\"");
    }
  }
  return project;
}

stack::Node read_toml(const fs::path& file) {
  return has_file(file) ? stack::parse_document(read_file(file), file.lexically_normal().generic_string())
                        : stack::Node();
}

const stack::Node* find_node(const stack::Node& table, std::initializer_list<std::string_view> keys) {
  const stack::Node* node = &table;
  for (const std::string_view key : keys) node = node == nullptr ? nullptr : node->child(key);
  return node;
}

std::string text_at(const stack::Node& table, std::initializer_list<std::string_view> keys) {
  const stack::Node* node = find_node(table, keys);
  return node != nullptr && node->kind == stack::Node::Kind::string ? node->text : "";
}

}  // namespace wheelyard::init
