#include "ci/jobs/wheel_reach.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace wheelyard::ci {
namespace {

// In lower case, with "_" for "-", and without spaces, quotes or comments.
Strings plain_lines(const std::string& text) {
  Strings lines;
  for (const std::string& written : split_lines(text)) {
    std::string line = replace_all(to_lower(written.substr(0, written.find('#'))), "-", "_");
    std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '"' || c == '\''; });
    if (!line.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

// The spellings of setuptools, scikit-build-core, meson-python and maturin, and of a tag that a project writes itself.
bool asks_for_portable_tag(const std::string& line) {
  if (matches_any({"*=false", "*=false,", "*=false)", "*="}, line)) return line.ends_with("platlib=false");
  return mentions_any(replace_all(line, "abi3audit", ""), {"abi3", "limited_api", "py_api=", "py3_none", "py3,none",
                                                           "bindings=bin", "bindings=cffi", "bindings=uniffi"});
}

bool asks_for_native_code(const std::string& line) {
  return mentions_any(line, {"ext_modules", "extension(", "build_ext", "cffi_modules", "cythonize", "mypyc", "skbuild",
                             "setuptools_rust", "distclass"});
}

class ReachGuesser {
 public:
  ReachGuesser(lock::Sources& sources, const stack::PackageInCell& package) : sources_(sources), package_(package) {}

  WheelReach guess() {
    const stack::Build& build = package_.settings->build;
    const stack::Templates templates = stack::build_templates(*package_.settings);
    const auto is_for_python = [](const std::string& name) { return matches_any({"python", "abi", "cell"}, name); };
    const auto project = sources_.project(package_);
    if (!project || std::ranges::any_of(stack::placeholder_names(templates), is_for_python))
      return WheelReach::one_python;

    append(lines_, plain_lines(build.command.written()));
    for (const auto& [name, value] : build.env) append(lines_, plain_lines(name + "=" + value.written()));
    for (const auto& [name, values] : build.config_settings) {
      for (const stack::Template& value : values) append(lines_, plain_lines(name + "=" + value.written()));
    }
    bool is_python_project = false;
    for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"}) is_python_project |= add_file(name);
    const bool has_rust = add_file(cargo_manifest());
    if (std::ranges::any_of(lines_, asks_for_portable_tag)) return WheelReach::several_pythons;
    if (!is_python_project || std::ranges::any_of(lines_, asks_for_native_code)) return WheelReach::one_python;

    const bool has_hooks = std::ranges::any_of(lines_, [](const std::string& line) {
      return matches_any({"?tool.hatch.build*hooks*", "?tool.poetry.build?", "build=*.py", "run_setuptools=true"},
                         line);
    });
    const bool has_pure_backend =
        matches_any({"setuptools.*", "flit*", "hatchling.*", "poetry.*", "pdm.*", "uv_build"}, project->backend);
    if (has_pure_backend && !has_hooks && build.command.empty()) return WheelReach::several_pythons;
    const bool compiles = has_rust || read("CMakeLists.txt") || read("meson.build") ||
                          matches_any({"maturin", "scikit_build_core.*", "mesonpy"}, project->backend);
    return compiles ? WheelReach::one_python : WheelReach::unknown;
  }

 private:
  std::optional<std::string> read(const std::string& name) const {
    const fs::path path = (fs::path(package_.settings->source.subdirectory) / name).lexically_normal();
    return sources_.read(package_, path.generic_string()).value_or(std::nullopt);
  }

  // Whether it exists.
  bool add_file(const std::string& name) {
    const auto text = read(name);
    if (text) append(lines_, plain_lines(*text));
    return text.has_value();
  }

  std::string cargo_manifest() const {
    for (const std::string& line : split_lines(read("pyproject.toml").value_or(""))) {
      const Strings parts = split(replace_all(line, "'", "\""), '"');
      if (parts.size() > 2 && trim(parts[0]).starts_with("manifest-path")) return parts[1];
    }
    return "Cargo.toml";
  }

  lock::Sources& sources_;
  const stack::PackageInCell& package_;
  Strings lines_;
};

}  // namespace

WheelReach guess_wheel_reach(lock::Sources& sources, const stack::PackageInCell& package) try {
  return ReachGuesser(sources, package).guess();
} catch (const Error&) {
  // A patch may exist only after a step of [[ci.before]]. If the source is really bad, its build says so.
  return WheelReach::one_python;
}

}  // namespace wheelyard::ci
