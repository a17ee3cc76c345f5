// Guesses the modules that a project's wheel will have.

#include <algorithm>

#include "base/io/file.hpp"
#include "init/project.hpp"
#include "packaging/name.hpp"
#include "script/words.hpp"

namespace wheelyard::init {
namespace {

bool is_public_module(const std::string& name) {
  static const Strings others = {"test",     "tests",      "testing", "doc",     "docs",  "example",
                                 "examples", "benchmarks", "bench",   "scripts", "tools", "build"};
  return glob_match("[A-Za-z]*", name) && !glob_match("*[!A-Za-z0-9_.]*", name) && !contains(others, name);
}

bool is_package(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "__init__.py", ignored);
}

bool is_named_like(const Project& project, const std::string& name) {
  return to_lower(name) == packaging::escape_name(project.name);
}

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_directory(ignored)) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

Strings packages_in(const fs::path& folder) {
  Strings names;
  for (const fs::path& path : folders_in(folder)) {
    const std::string name = path.filename().string();
    if (is_public_module(name) && is_package(path)) names.push_back(name);
  }
  return names;
}

Strings declared_modules(const Project& project) {
  const stack::Node& file = project.pyproject;
  Strings names;
  // PEP 794: an entry may end in "; private".
  if (const stack::Node* listed = find_node(file, {"project", "import-names"})) names = listed->strings();
  if (!names.empty() || text_at(file, {"build-system", "build-backend"}) != "maturin") return names;
  if (text_at(file, {"tool", "maturin", "bindings"}) == "bin") return {};
  const stack::Node cargo = read_toml(project.folder / "Cargo.toml");
  for (const std::string& name : {text_at(file, {"tool", "maturin", "module-name"}), text_at(cargo, {"lib", "name"})}) {
    if (!name.empty()) return {name};
  }
  return cargo.child("lib") ? Strings{packaging::escape_name(project.name)} : Strings{};
}

// An sdist made by setuptools lists the modules in top_level.txt.
Strings recorded_modules(const Project& project) {
  for (const char* parent : {".", "src"}) {
    for (const fs::path& path : folders_in(project.folder / parent)) {
      if (path.extension() != ".egg-info") continue;
      if (packaging::normalize_name(path.stem().string()) != packaging::normalize_name(project.name)) continue;
      Strings names = script::split_words(project.read(parent / path.filename() / "top_level.txt"));
      // setuptools also lists folders of C sources, so among several only the one named like the project is certain.
      if (std::ranges::count_if(names, is_public_module) > 1) {
        std::erase_if(names, [&](const std::string& name) { return !is_named_like(project, name); });
      }
      return names;
    }
  }
  return {};
}

Strings package_named_like_project(const Project& project) {
  std::vector<fs::path> parents = {project.folder / "src", project.folder};
  for (const fs::path& path : folders_in(project.folder)) {
    if (is_public_module(path.filename().string())) parents.push_back(path);
  }
  for (const fs::path& parent : parents) {
    if (parent != project.folder && is_package(parent)) continue;
    for (const std::string& name : packages_in(parent)) {
      if (is_named_like(project, name)) return {name};
    }
  }
  return {};
}

Strings extension_named_like_project(const Project& project) {
  const std::string name = packaging::escape_name(project.name);
  const std::string text =
      replace_all(join(script::split_words(project.read("setup.py") + project.read("meson.build")), ""), "'", "\"");
  for (const char* call : {"Extension(", "Extension(name=", "extension_module("}) {
    if (text.find(call + ("\"" + name + "\"")) != text.npos && text.find("subdir:") == text.npos) return {name};
  }
  return {};
}

Strings only_package(const Project& project) {
  Strings names;
  for (const char* parent : {"src", "lib", "python"}) {
    if (is_package(project.folder / parent)) return {};
    append(names, packages_in(project.folder / parent));
  }
  return names.size() == 1 ? names : Strings{};
}

}  // namespace

Strings modules_of(const Project& project) {
  for (const auto find :
       {declared_modules, package_named_like_project, extension_named_like_project, recorded_modules, only_package}) {
    Strings names = filtered(find(project), is_public_module);
    if (!names.empty()) return names;
  }
  return {};
}

}  // namespace wheelyard::init
