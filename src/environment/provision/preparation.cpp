// Making an environment ready. The order matters: set-up may install what an SDK's installer needs, the SDK brings the
// activation scripts, and any of them may bring the Python.

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/archive.hpp"
#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/host.hpp"
#include "base/os/system.hpp"
#include "environment/provision/compiler_cache.hpp"
#include "environment/provision/environment.hpp"
#include "environment/provision/variables.hpp"
#include "environment/provision/venv.hpp"
#include "environment/provision/visual_studio.hpp"

namespace wheelyard::environment {
namespace {

bool has_compiler_cache(const Spec& spec) {
  return !spec.compiler_cache.empty() && spec.compiler_cache != "none";
}

// What a container must see besides the user's mounts.
std::vector<Mount> own_mounts(const Spec& spec) {
  std::vector<Mount> mounts = {{.host = spec.work}, {.host = installer_cache(spec.fetch.cache)}};
  if (has_compiler_cache(spec)) mounts.push_back({.host = CompilerCache::folder(spec)});
  if (spec.sdk) mounts.push_back({.host = spec.sdk->folder.parent_path()});
  for (const Mount& mount : mounts) make_folders(mount.host);
  if (spec.root != spec.root.root_path()) mounts.push_back({.host = spec.root, .read_only = true});
  for (const std::string& place : spec.indexes.places()) {
    const fs::path path = local_path_of(place);
    if (!path.empty() && fs::exists(path)) mounts.push_back({.host = path, .read_only = true});
  }
  return mounts;
}

// python.org's interpreters are universal, and would have every extension built and tagged so.
void set_macos_target(Variables& variables, const std::string& arch) {
  variables.emplace("MACOSX_DEPLOYMENT_TARGET", arch == "arm64" ? "11.0" : "10.15");
  variables.emplace("ARCHFLAGS", arch == "universal2" ? "-arch arm64 -arch x86_64" : "-arch " + arch);
  variables.emplace("_PYTHON_HOST_PLATFORM", "macosx-" + variables.at("MACOSX_DEPLOYMENT_TARGET") + "-" + arch);
}

}  // namespace

fs::path sdk_folder(const fs::path& cache, const std::string& sha256, const std::string& recipe) {
  return fs::absolute(cache) / "sdks" / sha256_hex(to_lower(sha256) + "\n" + recipe).substr(0, 16) / "sdk";
}

fs::path sdk_installer(const fs::path& sdk_folder, const std::string& url) {
  return sdk_folder.parent_path() / "installer" / file_name_of(url);
}

Environment::Environment(Spec spec, Log& log)
    : spec_(std::move(spec)), log_(log), start_(std::chrono::steady_clock::now()) {
  spec_.fetch.log = &log_;
  if (!spec_.keep_scratch) remove_tree(spec_.scratch);
  make_folders(spec_.scratch);
  // Shared while in use, so that cleaning the cache leaves the SDK alone.
  if (spec_.sdk) sdk_lock_.emplace(spec_.sdk->folder.parent_path().string() + ".lock", FileLock::Mode::shared);
  start_machine();
  set_initial_variables();
  offer_python();
  run_setup();
  install_sdk();
  activate();
  make_venv();
  set_build_variables();
  if (has_compiler_cache(spec_)) compiler_cache_ = std::make_unique<CompilerCache>(*this, variables_);
}

void Environment::start_machine() {
  if (!spec_.container) {
    machine_ = host_machine();
    return;
  }
  ContainerSpec container = *spec_.container;
  for (const Mount& mount : own_mounts(spec_)) container.mounts.push_back(mount);
  machine_ = start_container(container, spec_.scratch, &log_);
}

void Environment::set_initial_variables() {
  variables_ = machine_->base_variables();
  packaging::IndexSettings indexes = spec_.indexes;
  if (!machine_->is_host()) {
    // The image has no home for the caller, and mounted repositories may belong to others.
    const fs::path home = spec_.scratch / "home";
    write_file_atomic(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
    variables_["HOME"] = home.string();
    variables_["USER"] = variables_["LOGNAME"] = get_env("USER").value_or("builder");
    variables_["PIP_CACHE_DIR"] = (installer_cache(spec_.fetch.cache) / "pip").string();
    variables_["UV_CACHE_DIR"] = (installer_cache(spec_.fetch.cache) / "uv").string();
    variables_["UV_LINK_MODE"] = "copy";
    if (!indexes.certificate.empty()) {
      write_file_atomic(home / "certificates.pem", read_file(indexes.certificate));
      indexes.certificate = (home / "certificates.pem").string();
    }
  }
  set_installer_variables(variables_, indexes);
  // A source without a repository must not find the one that the work folder lies in.
  variables_["GIT_CEILING_DIRECTORIES"] = spec_.work.string();
  variables_["PYTHONUNBUFFERED"] = "1";
  // Logs are UTF-8.
  if (on_windows) variables_["PYTHONIOENCODING"] = "utf-8";

  const Variables callers = current_variables();
  for (const Strings* names : {&spec_.pass_env, &spec_.secrets}) {
    for (const std::string& name : *names) {
      if (callers.contains(name)) variables_[name] = callers.at(name);
    }
  }
  for (const std::string& name : spec_.secrets) add_secret(value_of(callers, name));
  variables_ = overlay(variables_, spec_.variables);
  for (const auto& [name, value] : spec_.declared) {
    if (!names_a_variable(value)) variables_[name] = expand_variables(value, {});
  }
}

// Scripts that run before there is a virtual environment get the cell's Python too, if it is there already.
void Environment::offer_python() {
  if (spec_.setup.empty() && !spec_.sdk && spec_.activate.empty()) return;
  const auto python = machine_->is_host() ? try_find_host_python(spec_.python, arch())
                                          : try_find_python(*machine_, variables_, spec_.python);
  if (!python) return;
  python_ = *python;
  if (on_windows) return prepend_paths(variables_, "PATH", {fs::path(python->path).parent_path().string()});
  const fs::path bin = spec_.scratch / "bin";
  for (const char* name : {"python", "python3"}) {
    write_file_atomic(bin / name, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(python->path)), 0777);
  }
  prepend_paths(variables_, "PATH", {bin.string()});
}

void Environment::run_setup() {
  for (const Script& script : spec_.setup) {
    log_.line((machine_->is_host() ? "$ " : "# ") + std::string(trim(script.text)));
    const ProcessResult result = run_as(Machine::User::root, shells().strict(script), {});
    // The caller could neither build on nor remove what root has written into the step's copy of the source.
    if (const Host& host = this_host();
        !machine_->is_host() && host.user != 0 && !spec_.container->engine.shows_caller_as_root()) {
      run_as(Machine::User::root,
             {"/bin/sh", "-c", R"(find "$0" -xdev -user 0 -exec chown -h "$1" {} + 2>/dev/null)",
              spec_.scratch.parent_path().string(), fmt::format("{}:{}", host.user, host.group)},
             {});
    }
    require(result, "a set-up command");
  }
}

// Installers write absolute paths, so the SDK is installed in its final place and a file says that it is complete.
void Environment::install_sdk() {
  if (!spec_.sdk) return;
  const Sdk& sdk = *spec_.sdk;
  const fs::path complete = sdk.folder.parent_path() / "complete";
  if (fs::exists(complete)) return;
  const FileLock installing(sdk.folder.parent_path() / "installing");
  if (fs::exists(complete)) return;
  remove_tree(sdk.folder);
  const fs::path file = with_context("the SDK", [&] { return download(sdk.url, sdk.sha256, spec_.fetch).path; });
  if (sdk.script.text.empty()) {
    unpack_archive(file, sdk.folder);
  } else {
    write_file_atomic(sdk.installer, InputFile(file), 0777);
    make_folders(sdk.folder);
    const ProcessResult result = run_script(sdk.script, {.folder = sdk.installer.parent_path()});
    remove_tree(sdk.installer.parent_path());
    if (!result.ok()) remove_tree(sdk.folder);
    require(result, "the SDK's installer");
  }
  write_file_atomic(complete, "");
}

void Environment::source_script(const std::string& path, const Strings& arguments) {
  if (!files()->real_path(path)) {
    throw Error(fmt::format("{} has no activation script {}", machine_->description(), path),
                "check `activate`; an SDK can come from `sdk`, `setup`, a mount or the image");
  }
  log_.line(std::string(trim("$ . " + shell_quote(path) + " " + join(arguments, " "))));
  const ProcessResult result = run_as(Machine::User::caller, shells().sourcing(path, arguments), {.capture = true});
  require(result, "the activation script " + path);
  if (result.out.empty()) {
    throw Error(fmt::format("the activation script {} ended the shell", path),
                on_windows ? "it is sourced: use `exit /b` or `return`, not a bare `exit`"
                           : "it is sourced: use `return`, not `exit`");
  }
  variables_ = parse_variables(result.out);
}

// Visual Studio comes first, because SDKs' scripts build on the one that is active.
void Environment::activate() {
  if (!spec_.visual_studio.empty()) {
    source_script(find_visual_studio(spec_.visual_studio).activation_script().string(),
                  activation_arguments(arch(), spec_.msvc_toolset));
    // Else setuptools would activate the newest one over it.
    variables_["DISTUTILS_USE_SDK"] = "1";
  }
  for (const std::string& script : spec_.activate) source_script(script);
  const Variables activated = variables_;
  for (const auto& [name, value] : spec_.declared) {
    if (names_a_variable(value)) variables_[name] = expand_variables(value, activated);
  }
}

void Environment::make_venv() {
  // On the host it is the one that the cache key names.
  if (python_.path.empty()) {
    const auto on_host = machine_->is_host() ? try_find_host_python(spec_.python, arch()) : std::nullopt;
    python_ = on_host ? *on_host : find_python(*machine_, variables_, spec_.python, arch());
  }
  log_.line(fmt::format("Python {} at {}", python_.version, python_.path));
  const fs::path stamp = venv() / "wheelyard-python";
  const std::string identity = python_.path + "\n" + python_.identity;
  if (try_read_file(stamp) != identity) {
    remove_tree(venv());
    require(run_as(Machine::User::caller, venv_command(python_, venv(), spec_.fetch.cache), {}),
            "making a virtual environment", "this Python needs its venv module");
    write_file_atomic(stamp, identity);
  }
  variables_["VIRTUAL_ENV"] = venv().string();
  variables_.erase("PYTHONHOME");
  prepend_paths(variables_, "PATH", {programs_of_venv(venv()).string()});
}

void Environment::set_build_variables() {
  prepend_paths(variables_, loader_variable(spec_.platform), spec_.library_paths);
  Strings linker_variables = {"LIBRARY_PATH", "CMAKE_LIBRARY_PATH"};
  if (on_windows) linker_variables.emplace_back("LIB");
  for (const std::string& name : linker_variables) {
    prepend_paths(variables_, name, spec_.stub_paths);
    prepend_paths(variables_, name, spec_.library_paths);
  }
  if (spec_.platform.starts_with("macosx")) return set_macos_target(variables_, arch());
  if (on_windows) return;
  // For the stubs that other libraries need: the linker does not look for those on LIBRARY_PATH.
  for (const std::string& folder : spec_.stub_paths) {
    std::string& flags = variables_["LDFLAGS"];
    flags += (flags.empty() ? "" : " ") + shell_quote("-Wl,-rpath-link," + folder);
  }
}

}  // namespace wheelyard::environment
