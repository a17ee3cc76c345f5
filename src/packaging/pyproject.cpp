#include "packaging/pyproject.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/text/toml_limits.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::packaging {
namespace {

Strings pyproject_strings(toml::node_view<const toml::node> value, std::string_view key) {
  const toml::array* list = value.as_array();
  if (list == nullptr || (!list->empty() && !list->is_homogeneous(toml::node_type::string))) {
    throw Error(fmt::format("pyproject.toml: {} must be a list of strings", key), "correct it in the package's source");
  }
  return mapped(*list, [](const toml::node& item) { return item.as_string()->get(); });
}

toml::table parse_pyproject_toml(const std::string& text) {
  if (const auto excess = toml_excess(text)) {
    throw Error(fmt::format("pyproject.toml:{}: {}", excess->line, excess->message), limits_hint);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("pyproject.toml:{}: {}", error.source().begin.line, error.description()),
                "correct it in the package's source");
  }
}

// Collects the requirements of dependency groups, and reads each group once.
class GroupReader {
 public:
  explicit GroupReader(const toml::table& groups) {
    for (const auto& [name, group] : groups) {
      if (!groups_.emplace(normalize_name(name.str()), group.as_array()).second)
        throw Error(fmt::format("pyproject.toml has two dependency groups named like '{}'", name.str()));
    }
  }

  void add(const std::string& group) {
    constexpr size_t max_depth = 32;
    const std::string wanted = normalize_name(group);
    if (contains(open_, wanted)) throw Error("the dependency group '" + group + "' includes itself");
    if (!groups_.contains(wanted)) throw Error("pyproject.toml has no dependency group '" + group + "'");
    if (groups_.at(wanted) == nullptr) throw Error("the dependency group '" + group + "' is not a list");
    if (!read_groups_.insert(wanted).second) return;
    if (open_.size() > max_depth) {
      throw limit_error("dependency groups include each other more than " + std::to_string(max_depth) + " deep");
    }
    open_.push_back(wanted);
    for (const toml::node& item : *groups_.at(wanted)) {
      const toml::node_view<const toml::node> view(item);
      if (const auto line = view.value_exact<std::string>()) {
        with_context("the dependency group '" + group + "'", [&] { Requirement::parse(*line); });
        if (listed_.insert(*line).second) requirements.push_back(*line);
      } else if (const auto included = view["include-group"].value_exact<std::string>()) {
        add(*included);
      } else {
        throw Error("the dependency group '" + group + "' has an item that is no requirement and no include-group");
      }
    }
    open_.pop_back();
  }

  Strings requirements;

 private:
  std::map<std::string, const toml::array*> groups_;
  Strings open_;
  std::set<std::string> read_groups_;
  std::set<std::string> listed_;
};

}  // namespace

Strings requirements_of_groups(const std::string& pyproject, const Strings& groups) {
  const toml::table file = parse_pyproject_toml(pyproject);
  const toml::table* table = file["dependency-groups"].as_table();
  if (table == nullptr) throw Error("pyproject.toml has no [dependency-groups]");
  GroupReader reader(*table);
  for (const std::string& group : groups) reader.add(group);
  return reader.requirements;
}

PyProject parse_pyproject(const std::optional<std::string>& text) {
  PyProject project;
  if (!text) return project;
  const toml::table file = parse_pyproject_toml(*text);
  if (const auto system = file["build-system"]) {
    project.build_requirements = pyproject_strings(system["requires"], "build-system.requires");
    project.backend = system["build-backend"].value_or(project.backend);
    if (const auto path = system["backend-path"]) {
      project.backend_path = pyproject_strings(path, "build-system.backend-path");
    }
  }
  project.name = file["project"]["name"].value_or("");
  project.version = file["project"]["version"].value_or("");
  if (const auto dependencies = file["project"]["dependencies"]) {
    project.dependencies = pyproject_strings(dependencies, "project.dependencies");
  }
  return project;
}

}  // namespace wheelyard::packaging
