#include "init/torch.hpp"

#include <algorithm>

#include "init/toml_text.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "script/placeholder.hpp"

namespace wheelyard::init {
namespace {

bool is_on_torch(const std::string& requirement) {
  return packaging::project_required_by(requirement) == "torch";
}

Strings listed_at(const Project& project, std::initializer_list<std::string_view> keys) {
  const stack::Node* list = find_node(project.pyproject, keys);
  return list != nullptr ? list->strings() : Strings();
}

// For a line of CMake, in lower case.
bool finds_torch(const std::string& line) {
  return matches_any({"find_package(torch[ )]*", "find_package(torch"},
                     replace_all(replace_all(trim(line), " (", "("), "( ", "("));
}

bool compiles_against_torch(const Project& project) {
  const std::string script = project.read("setup.py");
  const std::string cmake = to_lower(project.read("CMakeLists.txt"));
  if (std::ranges::any_of(split_lines(cmake), finds_torch)) return true;
  const Strings tokens = python_tokens(script);
  const auto imports_torch = [](const std::string& first, const std::string& second) {
    return (first == "import" || first == "from") && second == "torch";
  };
  const bool is_there_to_build = std::ranges::adjacent_find(tokens, imports_torch) != tokens.end() ||
                                 std::ranges::any_of(listed_at(project, {"build-system", "requires"}), is_on_torch);
  // Some projects of pure Python ask for torch too. They must not be tied to one version of it.
  return is_there_to_build && (contains(tokens, "ext_modules") || contains(tokens, "cpp_extension") || !cmake.empty() ||
                               !project.read("meson.build").empty() || !project.read("Cargo.toml").empty());
}

}  // namespace

std::optional<std::string> torch_requirement(const Project& project) {
  if (packaging::normalize_name(project.name) == "torch" || !compiles_against_torch(project)) return std::nullopt;
  Strings lines = listed_at(project, {"build-system", "requires"});
  append(lines, listed_at(project, {"project", "dependencies"}));
  for (const char* keyword : {"setup_requires", "install_requires"}) {
    append(lines, setup_list_argument(project.read("setup.py"), keyword));
  }
  Strings clauses;
  for (const std::string& line : filtered(lines, is_on_torch)) {
    const auto requirement =
        with_context("the project's requirement on torch", [&] { return packaging::Requirement::parse(line); });
    // Those with markers may contradict each other.
    if (requirement.marker) continue;
    if (!requirement.url.empty()) return requirement.url;
    for (const std::string& clause : split(requirement.specifiers.to_string(), ',')) {
      if (!clause.empty()) add_unique(clauses, clause);
    }
  }
  return "torch" + join(clauses, ",");
}

std::string torch_table(const std::string& requirement) {
  return "# The wheel is built against this torch, links to its libraries, and requires its version.\n"
         "[package.torch]\nwheel = " +
         toml_string(script::escape_placeholders(requirement)) +
         "\n# source-index = \"https://download.pytorch.org/whl/cpu\"\n\n";
}

std::string cuda_suggestions(const Project& project) {
  const std::string script = project.read("setup.py");
  if (!mentions_any(script, {"CUDAExtension"}) && !mentions_any(project.read("CMakeLists.txt"), {"CUDA"})) return {};
  std::string text =
      "# To compile the CUDA kernels, with nvcc on PATH and no need of a GPU:\n# targets = [\"sm_80\", \"sm_90\"]\n";
  if (mentions_any(script, {"FORCE_CUDA"})) return text + "# build.env.FORCE_CUDA = \"1\"\n";
  if (!mentions_any(script, {"torch.cuda.is_available()"})) return text;
  return text +
         "# build.before = \"sed -i 's/torch.cuda.is_available()/True/' setup.py\"    # in the build's copy only\n";
}

}  // namespace wheelyard::init
