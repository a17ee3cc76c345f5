#include "packaging/pyproject.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/text/toml_limits.hpp"

namespace wheelyard::packaging {
namespace {

Strings pyproject_strings(toml::node_view<const toml::node> value, std::string_view key) {
  const toml::array* list = value.as_array();
  if (list == nullptr || (!list->empty() && !list->is_homogeneous(toml::node_type::string))) {
    throw Error(fmt::format("pyproject.toml: {} must be a list of strings", key), "correct it in the package's source");
  }
  return mapped(*list, [](const toml::node& item) { return item.as_string()->get(); });
}

}  // namespace

PyProject parse_pyproject(const std::optional<std::string>& text) {
  PyProject project;
  if (!text) return project;
  if (const auto excess = toml_excess(*text)) {
    throw Error(fmt::format("pyproject.toml:{}: {}", excess->line, excess->message), limits_hint);
  }
  toml::table parsed;
  try {
    parsed = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("pyproject.toml:{}: {}", error.source().begin.line, error.description()),
                "correct it in the package's source");
  }
  const toml::table& file = parsed;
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
