// The settings: the keys that can have another value for each package in each cell.
// A key's description is also its row in docs/stack-file.md, and its description in the JSON Schema.

#include "stack/assign.hpp"

namespace wheelyard::stack {
namespace {

template <Source::Kind Kind>
void set_source(SettingSlot& slot, const Value& value) {
  Draft& draft = *slot.draft;
  draft.source.kind = Kind;
  assign(draft.source.location, value);
  if (Kind == Source::Kind::git) draft.source.repository = draft.source.location;
  if (Kind == Source::Kind::wheel) draft.wheel_requirement = draft.source.location;
}

// clang-format off
std::vector<Key> source_keys() {
  using enum Type;
  constexpr Scope own = Scope::package;
  return {
    {"path", string, "The folder that holds the source.",
     set_source<Source::Kind::path>, own, Fill::package},
    {"git", string, "The URL or path of a git repository that holds the source.",
     set_source<Source::Kind::git>, own, Fill::package},
    {"sdist", string, "An sdist to build, given as a requirement, a path or a URL.",
     set_source<Source::Kind::sdist>, own, Fill::package},
    {"wheel", string, "A ready-made wheel to use instead of building, given as a requirement, a path or a URL.",
     set_source<Source::Kind::wheel>, own, Fill::package},
    {"ref", string, "The branch, tag, commit or `pull/N` of a git source. Default: the remote's `HEAD`.",
     WHEELYARD_SETS(draft->source.ref), own, Fill::package},
    {"pin", string, "A file that names the commit of a git source: `PATH`, or `PACKAGE:PATH` for a file in another package's source.",
     WHEELYARD_SETS(draft->source.pin), own, Fill::package, Form::package_path},
    {"submodules", boolean, "Also fetch the submodules of a git source. Default: `false`.",
     WHEELYARD_SETS(draft->source.submodules), own},
    {"subdirectory", string, "The folder inside the source that holds the project. Default: the top folder.",
     WHEELYARD_SETS(draft->source.subdirectory), own, Fill::package, Form::inner_path},
    {"sha256", string, "The expected checksum of an sdist or wheel that is given as a path or URL.",
     WHEELYARD_SETS(draft->source.sha256), own, Fill::none, Form::sha256},
    {"patches", list, "Patch files to apply to the source, in order.",
     WHEELYARD_SETS(draft->source.patches), own, Fill::package},
    {"source-index", string, "The package index in which an `sdist` or `wheel` requirement is looked up. Default: the index for requirements.",
     WHEELYARD_SETS(draft->source.index), Scope::settings, Fill::package},
    {"prerelease", boolean, "Let an `sdist` or `wheel` requirement match a pre-release, such as a nightly. Default: `false`.",
     WHEELYARD_SETS(draft->source.prerelease), Scope::settings},
    {"source-only", boolean, "Fetch the source for other packages to use, but do not build it. Default: `false`.",
     WHEELYARD_SETS(draft->source_only), own},
    {"place-in", string, "`PACKAGE:PATH`: put this source at that path in another package's source before it is built. Implies `source-only`.",
     WHEELYARD_SETS(draft->place_in), own, Fill::package, Form::package_path},
  };
}

std::vector<Key> package_keys() {
  using enum Type;
  constexpr Scope own = Scope::package;
  constexpr Scope any = Scope::settings;
  return {
    {"enabled", boolean, "With `false`, the package is left out of the cell. Default: `true`.",
     WHEELYARD_SETS(draft->enabled), Scope::nested},
    {"skip-unless", string, "A script that runs on the host before the build. If it fails, the whole cell is skipped.",
     WHEELYARD_SETS(draft->skip_unless), any, Fill::package},
    {"python", words, "Limits the package to these Pythons of the matrix. Default: all.",
     WHEELYARD_SETS(draft->python), Scope::nested, Fill::none, Form::python},
    {"needs", words, "The packages of the stack that this package needs both at build time and at run time.",
     WHEELYARD_SETS(draft->needs), own, Fill::none, Form::package},
    {"build-needs", words, "The packages of the stack that this package needs only at build time.",
     WHEELYARD_SETS(draft->build_needs), own, Fill::none, Form::package},
    {"run-needs", words, "The packages of the stack that this package needs only at run time.",
     WHEELYARD_SETS(draft->run_needs), own, Fill::none, Form::package},
    {"pin-needs", string, "How the wheel pins the packages that it needs at run time. Default: `exact` for those that the stack builds, else `public`.",
     WHEELYARD_SETS(draft->pin_needs), any, Fill::none, Form::any, {"exact", "public", "none", "stable"}},
    {"layout-probe", string, "A C++ source that includes the package's headers, for comparing its class layouts between versions. Default: all its headers, or wheelyard's own probe for torch.",
     WHEELYARD_SETS(draft->layout_probe), own, Fill::package},
    {"publish", boolean, "Whether the package's wheel is published. Default: `true`, but `false` for a `wheel` source.",
     WHEELYARD_SETS(draft->publish_key), Scope::nested},

    {"version", string, "The version to use instead of the one in the source.",
     WHEELYARD_SETS(draft->versioning.version), any, Fill::none, Form::version},
    {"version-file", string, "A file that holds the version: `PATH` in the package's own source, or `PACKAGE:PATH` in another's.",
     WHEELYARD_SETS(draft->versioning.version_file), own, Fill::package, Form::package_path},
    {"local-version", string, "The local version label, which follows the `+`. An empty string removes an inherited one.",
     WHEELYARD_SETS(draft->versioning.local_version), any, Fill::package, Form::label},
    {"commit-label", integer, "Add `git` and this many digits of the commit hash to the local version label. Default: 0, which adds nothing.",
     WHEELYARD_SETS(draft->versioning.commit_label), any, Fill::none, Form::any, {}, 40},
    {"dated", boolean, "Whether the `nightly` channel adds `.devYYYYMMDD` to the version. Default: `true`.",
     WHEELYARD_SETS(draft->versioning.dated), any},
    {"rename", string, "A new distribution name for the wheel.",
     WHEELYARD_SETS(draft->rename), own, Fill::package, Form::name},
    {"add-requires", list, "Requirements to add to the wheel's metadata.",
     WHEELYARD_SETS(draft->add_requires), any, Fill::package, Form::requirement},
    {"remove-requires", words, "Requirements to remove from the wheel's metadata, as project names or globs.",
     WHEELYARD_SETS(draft->remove_requires), any, Fill::package},
    {"wheel-variant", string, "The label that makes the wheel a wheel variant, for the GPUs that its device code runs on. A pure wheel stays plain.",
     WHEELYARD_SETS(draft->wheel_variant), any, Fill::package},

    {"env", table, "Environment variables for the build and the tests. In a value, `$NAME` is expanded, and `$$` is a dollar sign.",
     WHEELYARD_SETS(draft->shared.env), any, Fill::step, Form::variable},
    {"env-from", table, "For each variable, a script whose output is its value. The values of `env` can use these variables.",
     WHEELYARD_SETS(draft->shared.env_from), any, Fill::step, Form::variable},
    {"pass-env", words, "Variables to pass on from wheelyard's own environment. Their values are part of the cache key.",
     WHEELYARD_SETS(draft->pass_env), any, Fill::none, Form::variable},
    {"secrets", words, "Variables to pass on from wheelyard's own environment. Their values are kept out of logs, locks, run records and cache keys.",
     WHEELYARD_SETS(draft->secrets), any, Fill::none, Form::variable},
    {"activate", list, "Script files to source before the build, the repair and the tests, such as an SDK's set-up script.",
     WHEELYARD_SETS(draft->shared.activate), any, Fill::step},
    {"shell", string, "The shell that runs the scripts. Default: `cmd` in Windows cells, else `bash`.",
     WHEELYARD_SETS(draft->shared.shell), any, Fill::none, Form::any, {"bash", "cmd", "powershell"}},
    {"provided", words, "Globs of the libraries that users get with a driver or SDK, or `sdk:cann`, `sdk:oneapi` or `sdk:rocm` for all of that vendor's. They are never bundled.",
     WHEELYARD_SETS(draft->provided), any, Fill::package, Form::library},
    {"targets", words, "The GPUs that the wheel is built for and must run on, such as `sm_90` or `gfx942`. Default: none.",
     WHEELYARD_SETS(draft->targets), any, Fill::none, Form::target},
    {"library-paths", list, "More folders in which the build and the repair look for libraries.",
     WHEELYARD_SETS(draft->library_paths), any, Fill::step},
    {"stub-paths", list, "Folders of stub libraries, which the build may link to but which are never bundled.",
     WHEELYARD_SETS(draft->stub_paths), any, Fill::step},
    {"index-url", string, "The package index for build and test requirements. Default: the one that pip or uv is configured with.",
     WHEELYARD_SETS(draft->index_url), any, Fill::package},
    {"extra-index-urls", list, "More package indexes for build and test requirements.",
     WHEELYARD_SETS(draft->extra_index_urls), any, Fill::package},
    {"sdk.url", string, "The URL of an SDK's installer or archive, which wheelyard downloads and installs. Default: none.",
     WHEELYARD_SETS(draft->sdk.url), any, Fill::package},
    {"sdk.sha256", string, "The checksum of the file at `sdk.url`. It must be set if `sdk.url` is.",
     WHEELYARD_SETS(draft->sdk.sha256), any, Fill::none, Form::sha256},
    {"sdk.install", string, "The script that installs `{installer}` into the folder `{sdk}`. Default: unpack the archive.",
     WHEELYARD_SETS(draft->sdk.install), any, Fill::installer},
  };
}

// The keys that both `build` and `test` have.
std::vector<Key> step_keys(const std::string& step, Fill fill) {
  using enum Type;
  constexpr Scope any = Scope::settings;
  return {
    {step + ".image", string, "The container image for the step, or the name of an `[image.NAME]`. If it is empty, the step runs on the host.",
     WHEELYARD_SETS(step->image), any, Fill::package},
    {step + ".mounts", list, "Host paths to mount in the container, as `HOST[:TARGET][:ro]`.",
     WHEELYARD_SETS(step->mounts), any, Fill::package, Form::mount},
    {step + ".devices", words, "Devices to pass to the container.",
     WHEELYARD_SETS(step->devices), any, Fill::package},
    {step + ".container-options", list, "More arguments for `docker run` or `podman run`.",
     WHEELYARD_SETS(step->container_options), any, Fill::package},
    {step + ".setup", list, "Scripts that install system packages. They run before everything else, and as root if the step is in a container.",
     WHEELYARD_SETS(step->setup), any, Fill::step},
    {step + ".activate", list, "Replaces the general `activate` setting for this step.",
     WHEELYARD_SETS(step->activate), any, Fill::step},
    {step + ".shell", string, "Replaces the general `shell` setting for this step.",
     WHEELYARD_SETS(step->shell), any, Fill::none, Form::any, {"bash", "cmd", "powershell"}},
    {step + ".env", table, "Environment variables for this step, in addition to the general `env` setting.",
     WHEELYARD_SETS(step->env), any, fill, Form::variable},
    {step + ".env-from", table, "Variables from scripts for this step, in addition to the general `env-from` setting.",
     WHEELYARD_SETS(step->env_from), any, fill, Form::variable},
    {step + ".requires", list, "More requirements to install in the step's environment.",
     WHEELYARD_SETS(step->requirements), any, Fill::step},
    {step + ".requirements-files", list, "Requirements files to install in the step's environment.",
     WHEELYARD_SETS(step->requirements_files), any, Fill::step},
    {step + ".probe", string, "A script that checks for the device first, such as `nvidia-smi`. Its output goes into the run record.",
     WHEELYARD_SETS(step->probe), any, fill},
    {step + ".report", list, "Scripts that run at the end of the step, even after a failure. Their output goes into the run record.",
     WHEELYARD_SETS(step->report), any, fill},
    {step + ".artifacts", list, "Globs of files to keep, even after a failure. They are relative to the folder in which the step runs.",
     WHEELYARD_SETS(step->artifacts), any, Fill::step},
    {step + ".timeout", duration, "The step's time limit. Default: `\"none\"`.",
     WHEELYARD_SETS(step->timeout), any},
    {step + ".allow-failure", boolean, "If the step fails, the run can still succeed. Default: `false`.",
     WHEELYARD_SETS(step->allow_failure), any},
    {step + ".runner", list, "The labels of the CI runner for the step. They may contain `${{ }}` expressions.",
     WHEELYARD_SETS(step->runner), any, Fill::package},
  };
}

std::vector<Key> stage_keys() {
  using enum Type;
  constexpr Scope any = Scope::settings;
  return {
    {"build.inputs", list, "Globs of the files that the build reads, in its source or under `{root}/`. It sees no others. Default: the whole source.",
     WHEELYARD_SETS(draft->build.inputs), any, Fill::step, Form::input},
    {"build.before", string, "A script that runs in the source folder before the build.",
     WHEELYARD_SETS(draft->build.before), any, Fill::step},
    {"build.command", string, "A script that builds the wheel, instead of the project's PEP 517 back end.",
     WHEELYARD_SETS(draft->build.command), any, Fill::step},
    {"build.output", string, "A glob that matches the wheel from `build.command`, relative to the source. Default: `{out}/*.whl`.",
     WHEELYARD_SETS(draft->build.output), any, Fill::step},
    {"build.config-settings", table_of_lists, "Settings to pass to the PEP 517 back end. Use a list to give a setting several values.",
     WHEELYARD_SETS(draft->build.config_settings), any, Fill::step},
    {"build.sdist", boolean, "Also make an sdist, in one cell, and prove it by building a wheel from it. Default: `false`.",
     WHEELYARD_SETS(draft->build.sdist), any},
    {"build.compiler-cache", string, "The compiler cache to use, through CMake's launcher variables or the compilers of `build.toolchain`. Default: `none`.",
     WHEELYARD_SETS(draft->build.compiler_cache), any, Fill::none, Form::any, {"none", "ccache", "sccache"}},
    {"build.python-from", string, "Where the build and the tests get the cell's Python, unless they have an image. Default: `host`, which downloads nothing.",
     WHEELYARD_SETS(draft->build.python_from), any, Fill::none, Form::any, {"host", "conda-forge", "uv"}},
    {"build.toolchain", string, "Manylinux cells: download compilers for this tag and the cell's architecture, and build without a container. Default: `none`.",
     WHEELYARD_SETS(draft->build.toolchain), any, Fill::none, Form::any, {"none", "manylinux_2_28", "manylinux_2_17"}},
    {"build.visual-studio", string, "Windows: the Visual Studio to activate, such as `2022`, `17.9` or `latest`. Default: none.",
     WHEELYARD_SETS(draft->build.visual_studio), any},
    {"build.msvc-toolset", string, "Windows: the MSVC toolset to use, such as `14.29`. Default: the newest in that Visual Studio.",
     WHEELYARD_SETS(draft->build.msvc_toolset), any},
    {"build.torch-target", string, "The oldest torch whose stable ABI the build may use, such as `2.10`. It sets `TORCH_TARGET_VERSION`.",
     WHEELYARD_SETS(draft->build.torch_target), any, Fill::none, Form::torch_release},

    {"generated.command", string, "A script that regenerates checked-in files. It runs on a separate copy of the source.",
     WHEELYARD_SETS(draft->generated.command), any, Fill::step},
    {"generated.files", list, "The files that `generated.command` writes, relative to the source. The build fails if one of them changes.",
     WHEELYARD_SETS(draft->generated.files), any, Fill::package, Form::inner_path},

    {"repair.enabled", boolean, "With `false`, no library is bundled and the platform tag stays as it was built. Default: `true`.",
     WHEELYARD_SETS(draft->repair.enabled), any},
    {"repair.plat", string, "Linux: the platform tag that the wheel must meet, with or without the architecture. Default: that of `build.toolchain`, else the most portable one.",
     WHEELYARD_SETS(draft->repair.plat), any, Fill::package},
    {"repair.exclude", words, "Globs of libraries that are not to be bundled, in addition to `provided`.",
     WHEELYARD_SETS(draft->repair.exclude), any, Fill::package, Form::library},
    {"repair.strip", boolean, "Strip the symbol tables from the binaries. Default: `false`.",
     WHEELYARD_SETS(draft->repair.strip), any},
    {"repair.keep-targets", words, "Drop the device code that these GPUs do not use. Default: keep all.",
     WHEELYARD_SETS(draft->repair.keep_targets), any, Fill::none, Form::kept_target},
    {"repair.include", words, "Windows: DLLs to bundle even though no binary imports them.",
     WHEELYARD_SETS(draft->repair.include), any, Fill::package},
    {"repair.no-mangle", words, "Windows: globs of bundled DLLs that keep their original names.",
     WHEELYARD_SETS(draft->repair.no_mangle), any, Fill::package},
    {"repair.before", string, "A script that runs before the repair. It may change `{wheel}`, or replace it with another wheel in `{out}`.",
     WHEELYARD_SETS(draft->repair.before), any, Fill::wheel},
    {"repair.command", string, "A script that repairs `{wheel}` into the folder `{out}`, instead of wheelyard's own repair.",
     WHEELYARD_SETS(draft->repair.command), any, Fill::wheel},
    {"repair.after", string, "A script that runs after the repair. It may change `{wheel}`, or replace it with another wheel in `{out}`.",
     WHEELYARD_SETS(draft->repair.after), any, Fill::wheel},

    {"check.enabled", boolean, "With `false`, the `check` stage is left out. Default: `true`.",
     WHEELYARD_SETS(draft->check.enabled), any},
    {"check.against", list, "More wheels or folders on the host that supply libraries for the check.",
     WHEELYARD_SETS(draft->check.against), any, Fill::step},
    {"check.allow", list, "The findings to accept, each as `RULE`, or as `RULE:GLOB` for those about matching files.",
     WHEELYARD_SETS(draft->check.allow), any, Fill::package, Form::allowance},
    {"check.strict", boolean, "Let a warning fail the check. Default: `false`.",
     WHEELYARD_SETS(draft->check.strict), any},
    {"check.max-size", size, "Fail the check if the wheel is larger than this. Default: no limit.",
     WHEELYARD_SETS(draft->check.max_size), any},
    {"check.command", string, "A script that examines `{wheel}` with other tools. If it fails, so does the check.",
     WHEELYARD_SETS(draft->check.command), any, Fill::wheel},
    {"check.abi3-command", string, "The same, but only for a wheel that uses Python's stable ABI.",
     WHEELYARD_SETS(draft->check.abi3_command), any, Fill::wheel},
    {"check.requires", list, "The requirements to install for those two scripts.",
     WHEELYARD_SETS(draft->check.requirements), any, Fill::package},

    {"test.enabled", boolean, "With `false`, the test is left out. Default: `true`.",
     WHEELYARD_SETS(test->enabled), any},
    {"test.imports", words, "Modules that the test imports, in this order and in one process.",
     WHEELYARD_SETS(test->imports), any, Fill::package},
    {"test.command", string, "A script that tests the installed wheel. It runs in an empty folder, not in the source.",
     WHEELYARD_SETS(test->command), any, Fill::wheel},
    {"test.extras", words, "The extras to install with the wheel.",
     WHEELYARD_SETS(test->extras), any, Fill::package, Form::name},
    {"test.groups", words, "The dependency groups of the project's `pyproject.toml` to install.",
     WHEELYARD_SETS(test->groups), any, Fill::package, Form::name},
    {"test.requires-after", list, "Requirements to install after the stack's wheels. Their sdists are built against those wheels.",
     WHEELYARD_SETS(test->requires_after), any, Fill::step},
    {"test.replace-needs", table, "For a needed package, a requirement to install in its place, such as another release of it.",
     WHEELYARD_SETS(test->replace_needs), any, Fill::package, Form::package},
    {"test.needs-hardware", boolean, "Skip the test, instead of failing it, if the probe fails or a device is missing. Default: `false`.",
     WHEELYARD_SETS(test->needs_hardware), any},

    {"conda.enabled", boolean, "Also make a conda package. Default: `false`.",
     WHEELYARD_SETS(draft->conda.enabled), any},
    {"conda.formats", words, "The conda package formats to make. Default: `conda`.",
     WHEELYARD_SETS(draft->conda.formats), any, Fill::none, Form::any, {"conda", "tar.bz2"}},
    {"conda.name", string, "The conda package's name. Default: the wheel's name.",
     WHEELYARD_SETS(draft->conda.name), any, Fill::package, Form::name},
    {"conda.build-number", integer, "The conda package's build number. Default: 0.",
     WHEELYARD_SETS(draft->conda.build_number), any},
    {"conda.dependencies", table, "The conda names of the wheel's requirements, where they differ. An empty name drops the requirement.",
     WHEELYARD_SETS(draft->conda.dependencies), any, Fill::package, Form::name},
    {"conda.command", string, "A script that makes the conda packages, instead of converting the wheel.",
     WHEELYARD_SETS(draft->conda.command), any, Fill::wheel},
    {"conda.output", string, "A glob that matches the packages from `conda.command`, relative to the source. Default: `{out}/*`.",
     WHEELYARD_SETS(draft->conda.output), any, Fill::step},
  };
}
// clang-format on

}  // namespace

KeyGroups setting_keys() {
  return {source_keys(), package_keys(), step_keys("build", Fill::step), step_keys("test", Fill::wheel), stage_keys()};
}

}  // namespace wheelyard::stack
