#include "init/inputs.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "packaging/ini.hpp"

namespace wheelyard::init {
namespace {

// What the build files say about paths.
struct NamedPaths {
  Strings read;      // each part of every word that could be a path
  Strings excluded;  // the same, for what is to stay out of the wheel
  // Whether setuptools is told to take every package at the top, or every folder there.
  bool takes_packages = false;
  bool takes_folders = false;

  void add(std::string_view text, bool is_excluded = false) {
    std::string part;
    for (const char c : std::string(text) + " ") {
      if (is_letter_or_digit(c) || contains(std::string_view("._-"), c)) {
        part += c;
      } else if (!part.empty()) {
        (is_excluded ? excluded : read).push_back(std::exchange(part, {}));
      }
    }
  }
};

void add_setup_py(NamedPaths& named, const Strings& tokens) {
  int depth_in_exclusion = 0;
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const bool starts_exclusion = i >= 2 && tokens[i - 2] == "exclude" && tokens[i - 1] == "=";
    if ((token == "(" || token == "[") && (starts_exclusion || depth_in_exclusion > 0)) ++depth_in_exclusion;
    if ((token == ")" || token == "]") && depth_in_exclusion > 0) --depth_in_exclusion;
    // A key such as that of the extra "test" is no path.
    const bool is_string = (token.starts_with('"') || token.starts_with('\'')) && tokens[i + 1] != ":";
    if (is_string) named.add(token, depth_in_exclusion > 0);
    if (tokens[i + 1] != "(" || !contains(Strings{")", "exclude", "\".\"", "'.'"}, tokens[i + 2])) continue;
    named.takes_packages = named.takes_packages || token == "find_packages";
    named.takes_folders = named.takes_folders || token == "find_namespace_packages";
  }
}

void add_toml_values(NamedPaths& named, const stack::Node& node, bool is_excluded) {
  is_excluded = is_excluded || mentions_any(node.key, {"exclude"});
  named.add(node.text, is_excluded);
  // Tables such as `force-include` have paths as their keys.
  if (contains(node.key, '/')) named.add(node.key, is_excluded);
  for (const stack::Node& child : node.children) add_toml_values(named, child, is_excluded);
}

void add_pyproject(NamedPaths& named, const stack::Node& file) {
  for (const char* key : {"readme", "license", "license-files"}) {
    if (const stack::Node* value = find_node(file, {"project", key})) add_toml_values(named, *value, false);
  }
  for (const char* tool : {"setuptools", "scikit-build", "meson-python", "maturin", "hatch", "poetry", "pdm"}) {
    if (const stack::Node* table = find_node(file, {"tool", tool})) add_toml_values(named, *table, false);
  }
  if (const stack::Node* path = find_node(file, {"build-system", "backend-path"})) add_toml_values(named, *path, false);
  const stack::Node* find = find_node(file, {"tool", "setuptools", "packages", "find"});
  if (find == nullptr || find->child("include") != nullptr) return;
  const stack::Node* where = find->child("where");
  named.takes_folders = named.takes_folders || where == nullptr || contains(where->strings(), ".");
}

void add_setup_cfg(NamedPaths& named, const std::string& text) {
  packaging::IniFile config;
  packaging::read_ini(text, config);
  for (const char* section : {"metadata", "options", "options.data_files", "options.packages.find"}) {
    for (const auto& [key, value] : config[section]) named.add(value, key == "exclude");
  }
  const auto& find = config["options.packages.find"];
  if (find.contains("include") || find.contains("where")) return;
  const std::string packages(trim(config["options"]["packages"]));
  named.takes_packages = named.takes_packages || packages == "find:";
  named.takes_folders = named.takes_folders || packages == "find_namespace:";
}

NamedPaths paths_named_by(const Project& project) {
  NamedPaths named;
  add_setup_py(named, python_tokens(project.read("setup.py")));
  add_pyproject(named, project.pyproject);
  add_setup_cfg(named, project.read("setup.cfg"));
  for (const char* file : {"CMakeLists.txt", "meson.build", "Cargo.toml", "build.rs"}) {
    for (const std::string& line : split_lines(project.read(file))) named.add(line.substr(0, line.find('#')));
  }
  return named;
}

bool is_project_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "setup.py", ignored) || fs::exists(folder / "pyproject.toml", ignored);
}

bool is_seldom_built_from(const std::string& name) {
  static const Strings names = split(
      "test tests doc docs example examples benchmark benchmarks notebooks .github readme readme.* changelog.* "
      "changes.* contributing.* code_of_conduct.*",
      ' ');
  return matches_any(names, to_lower(name));
}

bool may_be_read(const NamedPaths& named, const fs::path& path, bool is_in_project) {
  std::error_code ignored;
  const std::string name = path.filename().string();
  const bool is_folder = fs::is_directory(path, ignored);
  // A file's name may be put together, as in "README" + suffix. A package may be named with a part of it: "test.data".
  const std::string start = to_lower(is_folder ? name : path.stem().string());
  const auto names_it = [&](const std::string& part) { return (to_lower(part) + ".").starts_with(start + "."); };
  if (std::ranges::any_of(named.read, names_it)) return true;
  if (!is_folder || !is_in_project || name.starts_with('.') || contains(named.excluded, name)) return false;
  return named.takes_folders || (named.takes_packages && fs::exists(path / "__init__.py", ignored));
}

}  // namespace

Strings guess_build_inputs(const Project& project, const fs::path& top, const std::string& subdirectory,
                           const std::string& settings) {
  NamedPaths named = paths_named_by(project);
  named.add(settings);
  std::set<std::string> left_out;
  std::error_code ignored;
  for (const std::string& folder : std::set<std::string>{"", subdirectory}) {
    const bool is_own = folder == subdirectory;
    for (const fs::directory_entry& entry : fs::directory_iterator(top / folder, ignored)) {
      const std::string name = entry.path().filename().string();
      const bool is_neighbour = !is_own && is_project_folder(entry.path());
      const bool holds_project = !is_own && (subdirectory + "/").starts_with(name + "/");
      if (holds_project || !(is_neighbour || is_seldom_built_from(name))) continue;
      if (may_be_read(named, entry.path(), is_own)) continue;
      left_out.insert((fs::path(folder) / name).generic_string());
    }
  }
  if (left_out.empty() && !fs::exists(project.folder / "tests", ignored) && !contains(named.read, "tests")) {
    left_out.insert((fs::path(subdirectory) / "tests").generic_string());
  }
  Strings globs{"**"};
  for (const std::string& path : left_out) {
    // Any other name would need escapes.
    if (!glob_match("*[!A-Za-z0-9._/-]*", path)) globs.push_back("!" + path);
  }
  return globs;
}

bool reads_above_its_folder(const Project& project) {
  return contains(paths_named_by(project).read, "..");
}

}  // namespace wheelyard::init
