#include "environment/provision/environment.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "environment/data/share_rust.sh.hpp"
#include "environment/machine/saved_image.hpp"
#include "environment/provision/caller_variables.hpp"
#include "environment/provision/computed_variables.hpp"
#include "environment/provision/macros.hpp"
#include "environment/provision/visual_studio.hpp"
#include "packaging/interpreter.hpp"
#include "script/activation.hpp"
#include "script/variables.hpp"

namespace wheelyard::environment {
namespace {

// Puts folders at the front of a list such as PATH.
void prepend_paths(Variables& variables, const std::string& name, const Strings& folders) {
  if (folders.empty()) return;
  const std::string old = value_of(variables, name);
  const std::string separator(1, list_separator);
  std::string front = join(folders, separator);
  if (on_windows) front = replace_all(front, "/", "\\");
  variables[name] = front + (old.empty() ? "" : separator + old);
}

// The variable that lists where the platform's loader looks for libraries.
std::string loader_variable(const std::string& platform) {
  return platform.starts_with("win")      ? "PATH"
         : platform.starts_with("macosx") ? "DYLD_LIBRARY_PATH"
                                          : "LD_LIBRARY_PATH";
}

bool has_compiler_cache(const Spec& spec) {
  return !spec.compiler_cache.empty() && spec.compiler_cache != "none";
}

// What a container must see besides the user's mounts.
std::vector<Mount> required_mounts(const Spec& spec) {
  std::vector<Mount> mounts = {{.host = spec.work.string()}, {.host = installer_cache(spec.fetch.cache).string()}};
  if (has_compiler_cache(spec)) mounts.push_back({.host = CompilerCache::folder(spec).string()});
  if (spec.sdk) mounts.push_back({.host = spec.sdk->folder.parent_path().string()});
  for (const Mount& mount : mounts) make_folders(mount.host);
  if (spec.root != spec.root.root_path()) mounts.push_back({.host = spec.root.string(), .read_only = true});
  for (const std::string& place : spec.indexes.places()) {
    const fs::path path = local_path_of(place);
    if (!path.empty() && fs::exists(path)) mounts.push_back({.host = path.string(), .read_only = true});
  }
  return mounts;
}

std::unique_ptr<Machine> start_machine(const Spec& spec, Log& log) {
  if (!spec.container) return host_machine();
  ContainerSpec container = *spec.container;
  if (!spec.saved_image.empty()) container.image = spec.saved_image;
  append(container.mounts, required_mounts(spec));
  return start_container(container, spec.scratch, &log);
}

// python.org's interpreters are universal2. Without these, every extension would be built and tagged as that too.
void set_macos_target(Variables& variables, const std::string& arch) {
  variables.emplace("MACOSX_DEPLOYMENT_TARGET", arch == "arm64" ? "11.0" : "10.15");
  variables.emplace("ARCHFLAGS", arch == "universal2" ? "-arch arm64 -arch x86_64" : "-arch " + arch);
  variables.emplace("_PYTHON_HOST_PLATFORM", "macosx-" + variables.at("MACOSX_DEPLOYMENT_TARGET") + "-" + arch);
}

}  // namespace

// The order matters: set-up may install what an SDK's installer needs, the SDK provides the activation scripts, and any
// of them may provide the Python.
Environment::Environment(Spec spec, Log& log)
    : spec_(std::move(spec)), log_(log), start_(std::chrono::steady_clock::now()) {
  spec_.fetch.log = &log_;
  if (!spec_.keep_scratch) remove_tree(spec_.scratch);
  make_folders(spec_.scratch);
  if (spec_.sdk && spec_.fresh) forget_sdk(*spec_.sdk);
  // The lock is held while the SDK is in use, so that cleaning the cache does not remove it.
  if (spec_.sdk) sdk_lock_.emplace(spec_.sdk->folder.parent_path().string() + ".lock", FileLock::Mode::shared);
  machine_ = start_machine(spec_, log_);
  set_initial_variables();
  install_tools();
  if (!spec_.setup_python.empty()) run_setup_with_other_python();
  put_python_on_path();
  run_setup();
  share_rust();
  if (spec_.sdk) install_sdk(*spec_.sdk, *this);
  activate();
  make_venv();
  set_build_variables();
  if (has_compiler_cache(spec_)) compiler_cache_ = std::make_unique<CompilerCache>(*this, variables_);
}

Environment::Environment(OnlyActivate /*tag*/, Spec spec, Log& log)
    : spec_(std::move(spec)), log_(log), start_(std::chrono::steady_clock::now()), machine_(host_machine()) {
  set_initial_variables();
  if (!spec_.activate.empty()) {
    if (!supplies_.are_installed()) throw Error("the activation scripts may need tools that are not installed yet");
    install_tools();
    put_python_on_path();
  }
  activate();
}

Environment::Environment(OnlySetUp /*tag*/, Spec spec, Log& log)
    : spec_(std::move(spec)), log_(log), start_(std::chrono::steady_clock::now()) {
  spec_.fetch.log = &log_;
  spec_.tools.python.reset();
  make_folders(spec_.scratch);
  machine_ = start_machine(spec_, log_);
  set_initial_variables();
  install_tools();
  run_setup_with_other_python();
}

std::unique_ptr<SavedImage> Environment::set_up_for_others(Spec spec, Log& log) {
  const Environment done(OnlySetUp(), std::move(spec), log);
  const auto& container = done.spec_.container;
  try {
    return container ? std::make_unique<SavedImage>(container->engine, done.spec_.scratch, log) : nullptr;
  } catch (const Error& error) {
    // For one, podman 4.3's service refuses what the docker command sends.
    log.line(std::string("cannot save the container: ") + error.what());
    return nullptr;
  }
}

Activated Environment::try_activation(Spec spec) {
  if (!spec.activate.empty() || !spec.visual_studio.empty()) make_folders(spec.scratch);
  Log log;
  return Environment(OnlyActivate(), std::move(spec), log).activated_;
}

void Environment::set_initial_variables() {
  variables_ = machine_->base_variables();
  packaging::IndexSettings indexes = spec_.indexes;
  if (!machine_->is_host()) {
    // The image has no home folder for the user, and git refuses mounted repositories that belong to someone else.
    const fs::path home = spec_.scratch / "home";
    write_file_atomic(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
    variables_["HOME"] = home.string();
    variables_["USER"] = variables_["LOGNAME"] = get_env("USER").value_or("builder");
    variables_["PIP_CACHE_DIR"] = (installer_cache(spec_.fetch.cache) / "pip").string();
    variables_["UV_CACHE_DIR"] = (installer_cache(spec_.fetch.cache) / "uv").string();
    variables_["UV_LINK_MODE"] = "copy";
    variables_.merge(proxies_for(*spec_.container));
    if (!indexes.certificate.empty()) {
      write_file_atomic(home / "certificates.pem", read_file(indexes.certificate));
      indexes.certificate = (home / "certificates.pem").string();
    }
  }
  set_installer_variables(variables_, indexes);
  // In a source that is not a repository, git must not find the one that contains the work folder.
  variables_["GIT_CEILING_DIRECTORIES"] = spec_.work.string();
  variables_["PYTHONUNBUFFERED"] = "1";
  // Logs are UTF-8.
  if (on_windows) variables_["PYTHONIOENCODING"] = "utf-8";

  supplies_.add_variables(variables_);

  activated_.before = overlay(variables_, spec_.variables);
  const Variables caller_variables = current_variables();
  for (const Strings* names : {&spec_.pass_env, &spec_.secrets}) {
    for (const std::string& name : *names) {
      if (caller_variables.contains(name)) variables_[name] = caller_variables.at(name);
    }
  }
  for (const std::string& name : spec_.secrets) add_secret(value_of(caller_variables, name));
  variables_ = overlay(variables_, spec_.variables);
  for (const auto& [name, value] : spec_.declared) {
    if (!script::refers_to_variable(value)) variables_[name] = script::expand_variables(value, {});
  }
}

void Environment::install_tools() {
  supplies_.install(log_);
  python_ = supplies_.python().value_or(Python());
}

// Set-up, SDK and activation scripts run before the virtual environment exists. They get the cell's Python as `python`,
// if it is installed already.
void Environment::put_python_on_path() {
  if (spec_.setup.empty() && !spec_.sdk && spec_.activate.empty() && spec_.computed.empty()) return;
  const auto python = supplies_.python()    ? supplies_.python()
                      : machine_->is_host() ? try_find_host_python(spec_.python, arch())
                                            : try_find_python(*machine_, variables_, spec_.python);
  if (!python) return;
  python_ = *python;
  const fs::path bin = on_windows ? fs::path(python->path).parent_path() : spec_.scratch / "bin";
  std::string start = "#!/bin/sh\n";
  if (const std::string lib = machine_->is_host() ? library_folder_of_python(python->path) : ""; !lib.empty())
    start += "export LD_LIBRARY_PATH=" + shell_quote(lib) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n";
  for (const std::string& name : on_windows ? Strings() : Strings{"python", "python3"}) {
    write_file_atomic(bin / name, fmt::format("{}exec {} \"$@\"\n", start, shell_quote(python->path)), 0777);
  }
  for (Variables* set : {&variables_, &activated_.before}) prepend_paths(*set, "PATH", {bin.string()});
}

void Environment::run_setup() {
  for (const script::Script& script : spec_.setup) {
    log_.line((machine_->is_host() ? "$ " : "# ") + std::string(trim(script.text)));
    const ProcessResult result = run_as(Machine::User::root, shells().strict(script));
    // Gives the user what root has written into the step's copy of the source, or it could be neither built nor
    // removed.
    if (const Host& host = this_host();
        !machine_->is_host() && host.user != 0 && !spec_.container->engine.shows_caller_as_root()) {
      run_as(Machine::User::root,
             {.argv = {"/bin/sh", "-c", R"(find "$0" -xdev -user 0 -exec chown -h "$1" {} + 2>/dev/null)",
                       spec_.scratch.parent_path().string(), fmt::format("{}:{}", host.user, host.group)}});
    }
    require(result, "a set-up command");
  }
}

void Environment::run_setup_with_other_python() {
  const auto before = std::tuple(spec_.python, python_, variables_, activated_);
  for (const std::string& name : {spec_.setup_python, std::string()}) {
    spec_.python = name;
    if (python_.path.empty()) put_python_on_path();
  }
  run_setup();
  spec_.setup.clear();
  std::tie(spec_.python, python_, variables_, activated_) = before;
}

void Environment::share_rust() {
  const bool was_set_up = !spec_.setup.empty() || !spec_.saved_image.empty() || !spec_.setup_python.empty();
  if (machine_->is_host() || !was_set_up) return;
  const Host& host = this_host();
  const bool is_root = host.user == 0 || spec_.container->engine.shows_caller_as_root();
  const Strings argv{"/bin/sh", "-c", std::string(data::share_rust_sh), (spec_.scratch / "home").string(),
                     is_root ? "" : fmt::format("{}:{}", host.user, host.group)};
  require(run_as(Machine::User::root, {.argv = argv}), "giving root's Rust to the step");
}

void Environment::source_script(const std::string& path, const Strings& arguments) {
  if (!files()->real_path(path)) {
    throw Error(fmt::format("{} has no activation script {}", machine_->description(), path),
                "check `activate`; an SDK can come from `sdk`, `setup`, a mount or the image");
  }
  log_.line(std::string(trim("$ . " + shell_quote(path) + " " + join(arguments, " "))));
  const ShellCall call = shells().call(script::activation_wrapper(path, arguments), "activate");
  const ProcessResult result = run_as(Machine::User::caller, call, {.capture = true});
  require(result, "the activation script " + path);
  if (result.out.empty()) {
    throw Error(fmt::format("the activation script {} ended the shell", path),
                on_windows ? "it is sourced: use `exit /b` or `return`, not a bare `exit`"
                           : "it is sourced: use `return`, not `exit`");
  }
  variables_ = script::parse_activated_variables(result.out);
}

// Visual Studio comes first, because SDKs' scripts build on the one that is active.
void Environment::activate() {
  if (!spec_.visual_studio.empty()) {
    const Variables without = variables_;
    source_script(find_visual_studio(spec_.visual_studio).activation_script().string(),
                  activation_arguments(arch(), spec_.msvc_toolset));
    // Otherwise setuptools would activate the newest Visual Studio instead.
    variables_["DISTUTILS_USE_SDK"] = "1";
    // Its version stands for all that it sets.
    for (const auto& [name, value] : variables_) {
      if (value_of(without, name) != value) activated_.before[name] = value;
    }
  }
  for (const std::string& script : spec_.activate) source_script(script);
  activated_.computed = compute_variables(*this);
  const Variables activated = overlay(variables_, activated_.computed);
  variables_ = activated;
  for (const auto& [name, value] : spec_.declared) {
    if (script::refers_to_variable(value) || spec_.computed.contains(name))
      variables_[name] = script::expand_variables(value, activated);
    for (const std::string& used : script::variables_in(value)) {
      // PATH = "/opt/bin:$PATH" is the usual way to extend a list, which need not exist.
      if (!value_of(activated, used).empty() || activated.contains(used) || contains(spec_.pass_env, used) ||
          contains(spec_.secrets, used) || (used == name && !get_env(used))) {
        continue;
      }
      activated_.warnings.push_back(fmt::format(
          "the variable {} uses ${}, which is not set in the step; to take it from the caller, add it to 'pass-env'",
          name, used));
    }
  }
  activated_.after = variables_;
}

void Environment::make_venv() {
  // On the host, use the same search as the cache key did, whatever the activation has put on PATH.
  if (python_.path.empty()) {
    const auto on_host = machine_->is_host() ? try_find_host_python(spec_.python, arch()) : std::nullopt;
    python_ = on_host ? *on_host : find_python(*machine_, variables_, spec_.python, arch());
  }
  log_.line(fmt::format("Python {} at {}", python_.version, python_.path));
  if (const std::string lib = machine_->is_host() ? library_folder_of_python(python_.path) : ""; !lib.empty())
    prepend_paths(variables_, "LD_LIBRARY_PATH", {lib});
  const fs::path stamp = venv() / "wheelyard-python";
  const std::string identity = python_.path + "\n" + python_.identity;
  if (try_read_file(stamp) != identity) {
    remove_tree(venv());
    require(run_as(Machine::User::caller, {venv_command(python_, venv(), spec_.fetch.cache)}),
            "making a virtual environment", "this Python needs its venv module");
    write_file_atomic(stamp, identity);
  }
  variables_["VIRTUAL_ENV"] = venv().string();
  variables_.erase("PYTHONHOME");
  prepend_paths(variables_, "PATH", {programs_of_venv(venv()).string()});
}

void Environment::set_build_variables() {
  if (!spec_.macros.empty()) macro_header_ = define_macros(spec_.macros, spec_.scratch, variables_);
  prepend_paths(variables_, loader_variable(spec_.platform), spec_.library_paths);
  Strings linker_variables = {"LIBRARY_PATH", "CMAKE_LIBRARY_PATH"};
  if (on_windows) linker_variables.emplace_back("LIB");
  for (const std::string& name : linker_variables) {
    prepend_paths(variables_, name, spec_.stub_paths);
    prepend_paths(variables_, name, spec_.library_paths);
  }
  if (spec_.platform.starts_with("macosx")) return set_macos_target(variables_, arch());
  if (on_windows) return;
  // The linker does not search LIBRARY_PATH for the dependencies of libraries, which may be stubs too.
  for (const std::string& folder : spec_.stub_paths) {
    std::string& flags = variables_["LDFLAGS"];
    // -Wl splits its argument at each comma.
    const Strings words =
        contains(folder, ',') ? Strings{"-Xlinker", "-rpath-link=" + folder} : Strings{"-Wl,-rpath-link," + folder};
    flags += (flags.empty() ? "" : " ") + command_line(words);
  }
}

ProcessResult Environment::run_as(Machine::User user, const ShellCall& call, const RunOptions& options) {
  Process process{.argv = call.argv,
                  .variables = overlay(overlay(variables_, options.variables), call.variables),
                  .folder = options.folder.empty() ? spec_.root : options.folder,
                  .log = &log_,
                  .capture = options.capture,
                  .merge_outputs = options.merge_outputs,
                  .starts_daemon = options.starts_daemon};
  if (user == Machine::User::root && !machine_->is_host()) {
    process.variables = overlay(*process.variables, {{"HOME", "/root"}, {"USER", "root"}, {"LOGNAME", "root"}});
    // Root must not write to the installers' cache, because the user could not remove those files.
    for (const char* name : {"PIP_CACHE_DIR", "UV_CACHE_DIR"}) process.variables->erase(name);
  }
  if (spec_.time_limit.count() > 0) {
    process.time_limit = std::chrono::duration_cast<std::chrono::milliseconds>(start_ + spec_.time_limit -
                                                                               std::chrono::steady_clock::now());
    if (process.time_limit.count() <= 0) return {.exit_code = 1, .timed_out = true};
  }
  return machine_->run(process, user);
}

ProcessResult Environment::run(const Strings& argv, const RunOptions& options) {
  log_.line("$ " + command_line(argv));
  return run_as(Machine::User::caller, {argv}, options);
}

ProcessResult Environment::run_script(const script::Script& script, const RunOptions& options) {
  for (const auto& [name, value] : script.data) log_.line(fmt::format("$ {}={}", name, value));
  log_.line("$ " + std::string(trim(script.text)));
  return run_as(Machine::User::caller, shells().strict(script), options);
}

void Environment::require(const ProcessResult& result, const std::string& what, const std::string& hint) const {
  if (result.timed_out) {
    throw Error(fmt::format("{} ran past the step's time limit of {} s", what, spec_.time_limit.count()),
                "raise `timeout`, or see in the log where it was stuck");
  }
  if (!result.ok()) throw Error(fmt::format("{} {}", what, result.ending()), hint);
}

int Environment::open_shell(const RunOptions& options, const std::string& prompt, const script::Script& script) {
  const ShellCall call = script.text.empty() ? shells().interactive(script.shell, prompt) : shells().strict(script);
  return machine_->run_interactive({.argv = call.argv,
                                    .variables = overlay(overlay(variables_, options.variables), call.variables),
                                    .folder = options.folder.empty() ? spec_.root : options.folder});
}

std::string Environment::arch() const {
  return packaging::Interpreter{.platform = spec_.platform}.arch();
}

std::optional<std::string> Environment::find_program(const std::string& name) const {
  return find_program_in(*files(), variables_, name);
}

fs::path Environment::site_packages() const {
  if (on_windows) return venv() / "Lib" / "site-packages";
  return venv() / "lib" / python_program_name(python_.name) / "site-packages";
}

Strings Environment::library_paths() const {
  Strings folders;
  for (const std::string& entry : split(value_of(variables_, loader_variable(spec_.platform)), list_separator)) {
    const fs::path folder = on_windows ? replace_all(entry, "\"", "") : entry;
    if (folder.is_absolute() && !contains(spec_.stub_paths, folder)) add_unique(folders, folder.generic_string());
  }
  return folders;
}

std::optional<CompilerCacheStats> Environment::compiler_cache_stats() {
  return compiler_cache_ ? compiler_cache_->stats() : std::nullopt;
}

}  // namespace wheelyard::environment
