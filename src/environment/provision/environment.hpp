#pragma once

// The environment of one step, on the host or in a container: set up, with its SDK activated, and with a clean virtual
// environment first on PATH.

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file_lock.hpp"
#include "base/net/download.hpp"
#include "environment/machine/container.hpp"
#include "environment/machine/shell.hpp"
#include "environment/provision/compiler_cache.hpp"
#include "environment/provision/python.hpp"
#include "environment/provision/sdk.hpp"
#include "environment/provision/supplies.hpp"
#include "environment/provision/venv.hpp"
#include "packaging/index_settings.hpp"

namespace wheelyard::environment {

class SavedImage;

// What an Environment is made from. Paths are absolute, and the same on the host and in a container.
struct Spec {
  fs::path root;              // the stack's folder: read-only in a container, and where set-up scripts run
  fs::path work;              // holds all sources, wheels and outputs of the run: writable in a container
  fs::path scratch;           // under `work`, for this environment alone. Keep it the same from run to run
  bool keep_scratch = false;  // reuses the virtual environment there
  FetchOptions fetch;

  std::string python;                      // 3.12, 3.13t
  std::string platform;                    // of the cell: win_amd64
  std::optional<ContainerSpec> container;  // nothing for the host
  std::string saved_image;                 // if not empty, the container starts from this, in place of its image
  StepTools tools;

  Variables variables;  // set without expansion
  // The stack file's `env`: see script/variables.hpp. A value that refers to a variable is set after the activation.
  Variables declared;
  std::map<std::string, script::Script> computed;  // `env-from`: see computed_variables.hpp
  Strings pass_env;                                // names of variables to take from the caller
  Strings secrets;                                 // likewise; their values are masked in all output

  std::vector<script::Script> setup;  // as root in a container
  std::string setup_python;           // if not empty, they get this Python of the machine's, or else its python3
  std::optional<Sdk> sdk;
  std::string visual_studio;  // see find_visual_studio; empty for none
  std::string msvc_toolset;
  Strings activate;  // paths of scripts
  Strings library_paths;
  Strings stub_paths;
  Variables macros;  // for every compiler
  packaging::IndexSettings indexes;
  std::string compiler_cache = "none";  // none, ccache, sccache
  std::chrono::seconds time_limit{0};   // for all that runs in the environment; 0: none
  bool fresh = false;                   // the SDK, the installer and the compiler cache use nothing that they have kept
};

// The variables after the activation scripts and `env`, before the virtual environment is added.
struct Activated {
  Variables before;  // as the machine and wheelyard had set them
  Variables after;
  Variables computed;  // what the scripts of `env-from` printed
  Strings warnings;
};

struct RunOptions {
  fs::path folder;             // by default Spec::root
  Variables variables;         // added to the environment's
  bool capture = false;        // standard output is returned, not logged
  bool merge_outputs = false;  // with `capture`: standard error is captured too
  bool starts_daemon = false;
};

// Use it from one thread. Destroying it removes the container.
class Environment {
 public:
  // `log` must outlive it, and gets each command and its output.
  Environment(Spec spec, Log& log);
  // What the activation gives on the host as it is now. It runs no set-up and installs nothing. Without an activation
  // script it runs nothing at all, and does not touch Spec::scratch.
  static Activated try_activation(Spec spec);
  // Runs only the set-up scripts, on behalf of other environments. Returns the image that those start from. It is
  // null on the host, and if the engine cannot save one.
  static std::unique_ptr<SavedImage> set_up_for_others(Spec spec, Log& log);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  ProcessResult run(const Strings& argv, const RunOptions& options = {});
  // The script stops at its first failure, also inside a pipeline.
  ProcessResult run_script(const script::Script& script, const RunOptions& options = {});
  // Throws "<what> exited with code N", or that it ran past the time limit, unless the result is a success.
  void require(const ProcessResult& result, const std::string& what, const std::string& hint = {}) const;
  // Hands the terminal to the script's shell, or to the script if it is not empty, and returns the exit code.
  int open_shell(const RunOptions& options, const std::string& prompt, const script::Script& script);

  const Spec& spec() const { return spec_; }
  Log& log() const { return log_; }
  // These include secrets, so pass them through mask_secrets before storing them.
  const Variables& variables() const { return variables_; }
  const Activated& activated() const { return activated_; }
  std::optional<std::string> find_program(const std::string& name) const;

  const Supplies& supplies() const { return supplies_; }
  const Python& python() const { return python_; }
  fs::path venv() const { return spec_.scratch / "venv"; }
  fs::path venv_python() const { return python_of_venv(venv()); }
  fs::path site_packages() const;

  // For repair: the files as the build saw them, and the folders on its library search path, without those of stubs.
  std::shared_ptr<const FileSystem> files() const { return machine_->files(); }
  Strings library_paths() const;

  // The file from which compilers on Linux read Spec::macros; empty if there are none.
  const fs::path& macro_header() const { return macro_header_; }

  // The hits and misses so far; nothing without a compiler cache.
  std::optional<CompilerCacheStats> compiler_cache_stats();

 private:
  struct OnlyActivate {};
  struct OnlySetUp {};

  Environment(OnlyActivate /*tag*/, Spec spec, Log& log);
  Environment(OnlySetUp /*tag*/, Spec spec, Log& log);
  ProcessResult run_as(Machine::User user, const ShellCall& call, const RunOptions& options = {});
  Shells shells() const { return {*machine_, variables_, spec_.scratch}; }
  std::string arch() const;
  void install_tools();
  void put_python_on_path();
  void set_initial_variables();
  void run_setup();
  void run_setup_with_other_python();
  void share_rust();
  void source_script(const std::string& path, const Strings& arguments = {});
  void activate();
  void set_build_variables();
  void make_venv();

  Spec spec_;
  Supplies supplies_{spec_};
  Log& log_;
  std::chrono::steady_clock::time_point start_;
  std::optional<FileLock> sdk_lock_;
  std::unique_ptr<Machine> machine_;
  Variables variables_;
  Activated activated_;
  Python python_;
  fs::path macro_header_;
  std::unique_ptr<CompilerCache> compiler_cache_;
};

}  // namespace wheelyard::environment
