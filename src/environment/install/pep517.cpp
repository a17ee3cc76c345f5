#include "environment/install/pep517.hpp"

#include <fmt/core.h>

#include "base/os/file_state.hpp"
#include "base/text/json.hpp"
#include "environment/data/call_backend.py.hpp"
#include "packaging/pyproject.hpp"

namespace wheelyard::environment {
namespace {

packaging::PyProject project_at(const fs::path& folder) {
  const auto text = try_read_file(folder / "pyproject.toml");
  if (!text && !fs::exists(folder / "setup.py") && !fs::exists(folder / "setup.cfg")) {
    throw Error(folder.string() + " has neither pyproject.toml nor setup.py",
                "set `subdirectory` to the project's folder, or build with `build.command`");
  }
  return packaging::parse_pyproject(text);
}

// Null if the back end lacks the hook.
Json call_hook(Environment& environment, const BackendCall& call, const std::string& hook, const Strings& arguments) {
  const packaging::PyProject project = project_at(call.project);
  const fs::path folder = environment.spec().scratch / "backend";
  auto settings = call.config_settings;
  // Meson takes a cross file from no variable.
  if (const auto& toolchain = environment.supplies().toolchain();
      toolchain && toolchain->is_cross && project.backend == "mesonpy") {
    Strings& arguments = settings["setup-args"];
    arguments.insert(arguments.begin(), "--cross-file=" + toolchain->meson_cross_file().string());
  }
  write_file_atomic(folder / "call_backend.py", data::call_backend_py);
  write_file_atomic(folder / hook, dump_json({{"backend", project.backend},
                                              {"backend_path", project.backend_path},
                                              {"hook", hook},
                                              {"arguments", arguments},
                                              {"unset", call.unset_variables},
                                              {"config_settings", settings}}));
  const fs::path answer = folder / "answer";
  remove_tree(answer);
  const ProcessResult result =
      environment.run({environment.venv_python().string(), (folder / "call_backend.py").string(),
                       (folder / hook).string(), answer.string()},
                      {.folder = call.project, .variables = call.variables});
  const std::string what = fmt::format("the build back end {} ({})", project.backend, hook);
  environment.require(result, what);
  if (!fs::exists(answer)) throw Error(what + " ended without an answer", "its output is in the log");
  return parse_json(read_file(answer), what);
}

// The stamps of the metadata that setuptools has written into the project, by path.
std::map<fs::path, std::string> egg_infos_in(const fs::path& project) {
  std::map<fs::path, std::string> stamps;
  for (const fs::path& file : files_matching(project, "*.egg-info/PKG-INFO")) stamps[file] = os::state_of(file).stamp();
  return stamps;
}

Strings install_requirements_of_hook(Installer& installer, const BackendCall& call, const std::string& hook) {
  const Json answer = call_hook(installer.environment(), call, hook, {});
  Strings requirements;
  for (const Json& item : answer) {
    if (!item.is_string())
      throw Error("the build back end asks for " + dump_json(answer, -1) + ", which are not requirements");
    requirements.push_back(item);
  }
  installer.install(requirements, call.project);
  return requirements;
}

}  // namespace

bool is_built_by_setuptools(const BackendCall& call) {
  return matches_any({"setuptools.build_meta", "setuptools.build_meta:__legacy__"}, project_at(call.project).backend);
}

fs::path build_sdist(Installer& installer, const BackendCall& call, const fs::path& out) {
  install_requirements_of_hook(installer, call, "get_requires_for_build_sdist");
  make_folders(out);
  const Json name = call_hook(installer.environment(), call, "build_sdist", {out.string()});
  if (!name.is_string() || !fs::is_regular_file(out / name.get<std::string>())) {
    throw Error(fmt::format("the build back end made no sdist: it answered {}", dump_json(name, -1)),
                "check build-backend in pyproject.toml, or set build.sdist = false");
  }
  return out / name.get<std::string>();
}

fs::path build_wheel(Installer& installer, const BackendCall& call, const fs::path& out) {
  make_folders(out);
  const Json name = call_hook(installer.environment(), call, "build_wheel", {out.string()});
  installer.check_stack_wheels();
  if (!name.is_string() || !fs::is_regular_file(out / name.get<std::string>())) {
    throw Error(fmt::format("the build back end made no wheel: it answered {}", dump_json(name, -1)),
                "check build-backend in pyproject.toml");
  }
  return out / name.get<std::string>();
}

BackendAnswers prepare_build(Installer& installer, const BackendCall& call, bool wants_metadata) {
  const bool reads_egg_info = wants_metadata && is_built_by_setuptools(call);
  const auto before = reads_egg_info ? egg_infos_in(call.project) : std::map<fs::path, std::string>();
  BackendAnswers answers{install_requirements_of_hook(installer, call, "get_requires_for_build_wheel")};
  if (!wants_metadata) return answers;
  // To learn that it needs nothing, setuptools runs all of setup.py and writes the metadata. That saves a second run.
  if (reads_egg_info && answers.requirements.empty()) {
    auto written = egg_infos_in(call.project);
    std::erase_if(written, [&](const auto& file) { return value_or(before, file.first) == file.second; });
    if (written.size() == 1) return {.metadata = read_file(written.begin()->first)};
  }
  const TempDir out(installer.environment().spec().scratch);
  const Json name = call_hook(installer.environment(), call, "prepare_metadata_for_build_wheel", {out.path().string()});
  if (name.is_string()) answers.metadata = read_file(out.path() / name.get<std::string>() / "METADATA");
  return answers;
}

}  // namespace wheelyard::environment
