// The settings: the keys that are layered for each package in each cell.

#include "base/text/text.hpp"
#include "stack/assign.hpp"

namespace wheelyard::stack {
namespace {

template <Source::Kind Kind>
void set_source(SettingSlot& target, const Value& value) {
  Draft& draft = *target.draft;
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
    {"path", string, "A folder that holds the source.",
     set_source<Source::Kind::path>, own, Fill::package},
    {"git", string, "A git repository: a URL or a path.",
     set_source<Source::Kind::git>, own, Fill::package},
    {"sdist", string, "An sdist: a requirement, a path or a URL.",
     set_source<Source::Kind::sdist>, own, Fill::package},
    {"wheel", string, "A finished wheel, taken as it is: a requirement, a path or a URL.",
     set_source<Source::Kind::wheel>, own, Fill::package},
    {"ref", string, "The branch, tag, commit or `pull/N` of a git source. Default: the remote's `HEAD`.",
     WHEELYARD_SETS(draft->source.ref), own, Fill::package},
    {"pin", string, "A file that holds the commit of a git source: `PATH` or `PACKAGE:PATH`.",
     WHEELYARD_SETS(draft->source.pin), own, Fill::package, Form::package_path},
    {"submodules", boolean, "Fetch a git source's submodules. Default: `false`.",
     WHEELYARD_SETS(draft->source.submodules), own},
    {"subdirectory", string, "The folder of the source that holds the project.",
     WHEELYARD_SETS(draft->source.subdirectory), own, Fill::package, Form::inner_path},
    {"sha256", string, "The checksum of an sdist or wheel that is given by path or URL.",
     WHEELYARD_SETS(draft->source.sha256), own, Fill::none, Form::sha256},
    {"patches", list, "Patch files, applied in order.",
     WHEELYARD_SETS(draft->source.patches), own, Fill::package},
    {"source-index", string, "The index in which an `sdist` or `wheel` requirement is looked up.",
     WHEELYARD_SETS(draft->source.index), Scope::settings, Fill::package},
    {"prerelease", boolean, "Let that look-up pick a pre-release, such as a nightly. Default: `false`.",
     WHEELYARD_SETS(draft->source.prerelease), Scope::settings},
    {"source-only", boolean, "Fetch the package and never build it. Default: `false`.",
     WHEELYARD_SETS(draft->source_only), own},
    {"place-in", string, "`PACKAGE:PATH`: put this source there before that package builds. Implies `source-only`.",
     WHEELYARD_SETS(draft->place_in), own, Fill::package, Form::package_path},
  };
}

std::vector<Key> package_keys() {
  using enum Type;
  constexpr Scope own = Scope::package;
  constexpr Scope any = Scope::settings;
  return {
    {"enabled", boolean, "`false` leaves the package out of the cell. Default: `true`.",
     WHEELYARD_SETS(draft->enabled), Scope::nested},
    {"skip-unless", string, "A script for the host. If it fails, the cell shows as skipped.",
     WHEELYARD_SETS(draft->skip_unless), any, Fill::package},
    {"python", words, "The Pythons of the matrix that the package is for. Default: all.",
     WHEELYARD_SETS(draft->python), Scope::nested, Fill::none, Form::python},
    {"needs", words, "Packages that it needs both to build and to run.",
     WHEELYARD_SETS(draft->needs), own, Fill::none, Form::package},
    {"build-needs", words, "Packages that it needs only to build.",
     WHEELYARD_SETS(draft->build_needs), own, Fill::none, Form::package},
    {"run-needs", words, "Packages that it needs only to run.",
     WHEELYARD_SETS(draft->run_needs), own, Fill::none, Form::package},
    {"pin-needs", string, "How its metadata pins what it needs to run.",
     WHEELYARD_SETS(draft->pin_needs), any, Fill::none, Form::any, {"exact", "public", "none"}},
    {"publish", boolean, "Whether its wheel is published. Default: `true`, but `false` for a `wheel` source.",
     WHEELYARD_SETS(draft->publish_key), Scope::nested},

    {"version", string, "A version in place of the source's.",
     WHEELYARD_SETS(draft->versioning.version), any, Fill::none, Form::version},
    {"version-file", string, "A file that holds the version: `PATH` in the package's source, or `PACKAGE:PATH`.",
     WHEELYARD_SETS(draft->versioning.version_file), own, Fill::package, Form::package_path},
    {"local-version", string, "The label after the `+`. An empty one opts out.",
     WHEELYARD_SETS(draft->versioning.local_version), any, Fill::package, Form::label},
    {"commit-label", integer, "Add `git` and this many digits of the commit to the label. Default: 0, for none.",
     WHEELYARD_SETS(draft->versioning.commit_label), any, Fill::none, Form::any, {}, 40},
    {"dated", boolean, "Whether a nightly gets `.devYYYYMMDD`. Default: `true`.",
     WHEELYARD_SETS(draft->versioning.dated), any},
    {"rename", string, "Another distribution name for the wheel.",
     WHEELYARD_SETS(draft->rename), own, Fill::package, Form::name},
    {"add-requires", list, "Requirements to add to the wheel's metadata.",
     WHEELYARD_SETS(draft->add_requires), any, Fill::package, Form::requirement},
    {"remove-requires", words, "Requirements to remove from it, by name or glob.",
     WHEELYARD_SETS(draft->remove_requires), any, Fill::package},

    {"env", table, "Variables for every step. `$NAME` in a value is expanded, and `$$` is a dollar.",
     WHEELYARD_SETS(draft->shared_env), any, Fill::step, Form::variable},
    {"pass-env", words, "Variables taken from the caller. Their values are part of the cache key.",
     WHEELYARD_SETS(draft->pass_env), any, Fill::none, Form::variable},
    {"secrets", words, "Variables taken from the caller, and kept out of logs, locks, records and keys.",
     WHEELYARD_SETS(draft->secrets), any, Fill::none, Form::variable},
    {"activate", list, "Scripts that are sourced before build, repair and test.",
     WHEELYARD_SETS(draft->shared_activate), any, Fill::step},
    {"shell", string, "The shell of the scripts. Default: `cmd` in Windows cells, else `bash`.",
     WHEELYARD_SETS(draft->shared_shell), any, Fill::none, Form::any, {"bash", "cmd", "powershell"}},
    {"provided", words, "Globs of libraries that come with the driver or SDK: never bundled.",
     WHEELYARD_SETS(draft->provided), any, Fill::package},
    {"library-paths", list, "Folders of libraries, for build and repair.",
     WHEELYARD_SETS(draft->library_paths), any, Fill::step},
    {"stub-paths", list, "Folders of link-only stubs, which are never bundled.",
     WHEELYARD_SETS(draft->stub_paths), any, Fill::step},
    {"index-url", string, "The index for build and test requirements. Default: the installer's own.",
     WHEELYARD_SETS(draft->index_url), any, Fill::package},
    {"extra-index-urls", list, "Further indexes for them.",
     WHEELYARD_SETS(draft->extra_index_urls), any, Fill::package},
    {"sdk.url", string, "An SDK's installer or archive. Default: none.",
     WHEELYARD_SETS(draft->sdk.url), any, Fill::package},
    {"sdk.sha256", string, "Its checksum.",
     WHEELYARD_SETS(draft->sdk.sha256), any, Fill::none, Form::sha256},
    {"sdk.install", string, "The script that installs `{installer}` into `{sdk}`. Default: unpack the archive.",
     WHEELYARD_SETS(draft->sdk.install), any, Fill::installer},
  };
}

// What `build` and `test` share.
std::vector<Key> step_keys(const std::string& step, Fill fill) {
  using enum Type;
  constexpr Scope any = Scope::settings;
  return {
    {step + ".image", string, "The container image, or the name of an `[image.NAME]`. Empty: the host.",
     WHEELYARD_SETS(step->image), any, Fill::package},
    {step + ".mounts", list, "Host paths to show in the container: `HOST[:TARGET][:ro]`.",
     WHEELYARD_SETS(step->mounts), any, Fill::package, Form::mount},
    {step + ".devices", words, "Devices to give the container.",
     WHEELYARD_SETS(step->devices), any, Fill::package},
    {step + ".container-options", list, "More arguments for the engine's `run`.",
     WHEELYARD_SETS(step->container_options), any, Fill::package},
    {step + ".setup", list, "Scripts that install system packages. They run first, as root in a container.",
     WHEELYARD_SETS(step->setup), any, Fill::step},
    {step + ".activate", list, "Replaces `activate` for this step.",
     WHEELYARD_SETS(step->activate), any, Fill::step},
    {step + ".shell", string, "Replaces `shell` for this step.",
     WHEELYARD_SETS(step->shell), any, Fill::none, Form::any, {"bash", "cmd", "powershell"}},
    {step + ".env", table, "Variables on top of `env`.",
     WHEELYARD_SETS(step->env), any, fill, Form::variable},
    {step + ".requires", list, "More requirements for the step's environment.",
     WHEELYARD_SETS(step->requirements), any, Fill::step},
    {step + ".requirements-files", list, "Files of such requirements.",
     WHEELYARD_SETS(step->requirements_files), any, Fill::step},
    {step + ".probe", string, "A script that looks for the device. Its output goes into the run record.",
     WHEELYARD_SETS(step->probe), any, fill},
    {step + ".report", list, "Scripts that run at the end. Their output goes into the run record.",
     WHEELYARD_SETS(step->report), any, fill},
    {step + ".artifacts", list, "Globs of files to keep, after a failure too.",
     WHEELYARD_SETS(step->artifacts), any, Fill::step},
    {step + ".timeout", duration, "The step's time limit. Default: `\"none\"`.",
     WHEELYARD_SETS(step->timeout), any},
    {step + ".allow-failure", boolean, "A failure does not fail the run. Default: `false`.",
     WHEELYARD_SETS(step->allow_failure), any},
    {step + ".runner", list, "The labels of the CI machine, which may hold `${{ }}` expressions.",
     WHEELYARD_SETS(step->runner), any, Fill::package},
  };
}

std::vector<Key> stage_keys() {
  using enum Type;
  constexpr Scope any = Scope::settings;
  return {
    {"build.before", string, "A script that runs in the source before the build.",
     WHEELYARD_SETS(draft->build.before), any, Fill::step},
    {"build.command", string, "A script that builds the wheel, in place of PEP 517.",
     WHEELYARD_SETS(draft->build.command), any, Fill::step},
    {"build.output", string, "The glob of the wheel that it makes, from the source. Default: `{out}/*.whl`.",
     WHEELYARD_SETS(draft->build.output), any, Fill::step},
    {"build.config-settings", table_of_lists, "Settings for the PEP 517 back end. A list gives a setting several values.",
     WHEELYARD_SETS(draft->build.config_settings), any, Fill::step},
    {"build.compiler-cache", string, "The compiler cache, set through CMake's launcher variables. Default: `none`.",
     WHEELYARD_SETS(draft->build.compiler_cache), any, Fill::none, Form::any, {"none", "ccache", "sccache"}},
    {"build.visual-studio", string, "Windows: the one to activate: `2022`, `17.9` or `latest`. Default: none.",
     WHEELYARD_SETS(draft->build.visual_studio), any},
    {"build.msvc-toolset", string, "Windows: its toolset, such as `14.29`. Default: its newest.",
     WHEELYARD_SETS(draft->build.msvc_toolset), any},

    {"generated.command", string, "A script that regenerates checked-in files, on a copy of the source.",
     WHEELYARD_SETS(draft->generated.command), any, Fill::step},
    {"generated.files", list, "Those files, from the source. A difference fails the step.",
     WHEELYARD_SETS(draft->generated.files), any, Fill::package, Form::inner_path},

    {"repair.enabled", boolean, "`false` leaves the wheel as it was built. Default: `true`.",
     WHEELYARD_SETS(draft->repair.enabled), any},
    {"repair.plat", string, "The platform tag, with or without the architecture. Default: the best that is true.",
     WHEELYARD_SETS(draft->repair.plat), any, Fill::package},
    {"repair.exclude", words, "Globs of further libraries not to bundle.",
     WHEELYARD_SETS(draft->repair.exclude), any, Fill::package},
    {"repair.strip", boolean, "Strip the binaries. Default: `false`.",
     WHEELYARD_SETS(draft->repair.strip), any},
    {"repair.include", words, "Windows: DLLs to bundle that nothing imports.",
     WHEELYARD_SETS(draft->repair.include), any, Fill::package},
    {"repair.no-mangle", words, "Windows: globs of bundled DLLs that keep their names.",
     WHEELYARD_SETS(draft->repair.no_mangle), any, Fill::package},

    {"check.enabled", boolean, "`false` turns the link check off. Default: `true`.",
     WHEELYARD_SETS(draft->check.enabled), any},
    {"check.against", list, "Further wheels or folders that provide libraries.",
     WHEELYARD_SETS(draft->check.against), any, Fill::step},

    {"test.enabled", boolean, "`false` turns the test off. Default: `true`.",
     WHEELYARD_SETS(test->enabled), any},
    {"test.imports", words, "Modules that must import.",
     WHEELYARD_SETS(test->imports), any, Fill::package},
    {"test.command", string, "A script that tests the installed wheel, outside the source.",
     WHEELYARD_SETS(test->command), any, Fill::wheel},
    {"test.extras", words, "Extras of the wheel to install.",
     WHEELYARD_SETS(test->extras), any, Fill::package, Form::name},
    {"test.requires-after", list, "Requirements that are installed after the stack, and built against it.",
     WHEELYARD_SETS(test->requires_after), any, Fill::step},
    {"test.needs-hardware", boolean, "Skip the test if the probe fails or a device is missing. Default: `false`.",
     WHEELYARD_SETS(test->needs_hardware), any},

    {"conda.enabled", boolean, "Make a conda package too. Default: `false`.",
     WHEELYARD_SETS(draft->conda.enabled), any},
    {"conda.formats", words, "The formats to make. Default: `conda`.",
     WHEELYARD_SETS(draft->conda.formats), any, Fill::none, Form::any, {"conda", "tar.bz2"}},
    {"conda.name", string, "The conda package's name. Default: the wheel's.",
     WHEELYARD_SETS(draft->conda.name), any, Fill::package, Form::name},
    {"conda.build-number", integer, "Its build number. Default: 0.",
     WHEELYARD_SETS(draft->conda.build_number), any},
    {"conda.dependencies", table, "Conda's names for requirements. An empty one drops the requirement.",
     WHEELYARD_SETS(draft->conda.dependencies), any, Fill::package, Form::name},
    {"conda.command", string, "A script that makes the conda packages, in place of converting the wheel.",
     WHEELYARD_SETS(draft->conda.command), any, Fill::wheel},
    {"conda.output", string, "The glob of what it makes, from the source. Default: `{out}/*`.",
     WHEELYARD_SETS(draft->conda.output), any, Fill::step},
  };
}
// clang-format on

}  // namespace

std::vector<Key> setting_keys() {
  std::vector<Key> keys;
  for (const auto& part :
       {source_keys(), package_keys(), step_keys("build", Fill::step), step_keys("test", Fill::wheel), stage_keys()}) {
    append(keys, part);
  }
  return keys;
}

}  // namespace wheelyard::stack
