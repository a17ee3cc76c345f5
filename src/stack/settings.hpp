#pragma once

// The settings of one package in one cell, after every layer is applied. Members are named after the keys in
// docs/stack-file.md. A std::string has its placeholders filled in; a Template has some that only a step can fill.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "environment/machine/container.hpp"
#include "stack/template.hpp"

namespace wheelyard::stack {

using environment::Mount;
using StringMap = std::map<std::string, std::string>;
using TemplateMap = std::map<std::string, Template>;

// "PATH" or "PACKAGE:PATH".
struct PackagePath {
  std::string package;  // empty for a plain PATH
  std::string path;

  bool empty() const { return path.empty(); }
};

struct Source {
  enum class Kind { path, git, sdist, wheel };

  Kind kind = Kind::path;
  // A folder, a git URL, a requirement, or the path or URL of a file. A local one is absolute, and sets `local`.
  std::string location;
  bool local = false;
  // At most one of these two is set, and only for a git source. With neither, the remote's HEAD is used.
  std::string ref;
  PackagePath pin;  // a plain PATH is absolute
  bool submodules = false;
  std::string subdirectory;
  std::string sha256;  // of an sdist or wheel given by path or URL; may be empty
  std::vector<fs::path> patches;
  std::string index;        // `source-index`: where a requirement is looked up; empty for the usual indexes
  bool prerelease = false;  // whether that look-up may pick a pre-release
  // The package's git URL, even if --source made it a wheel. Pins in its source are read there, at the wheel's commit.
  std::string repository;
  // What was asked for, in a form that is the same on every machine, such as "git URL@main". Part of the lock's key.
  std::string request;
};

// [image.NAME], filled in for one cell. Cells whose recipes are equal share the image.
struct Image {
  std::string name;
  fs::path dockerfile;
  fs::path context;
  StringMap args;
  std::string repository;  // the tag goes after it; "wheelyard/NAME" unless set
  bool push = false;       // whether a run that publishes also pushes it

  bool operator==(const Image&) const = default;
};

// What a build and a test both have. The package-wide `env` and `activate` are merged in.
struct Step {
  std::string image;            // empty: the host. A test's defaults to the build's; `image = ""` puts it on the host
  std::optional<Image> recipe;  // set if `image` names an [image.NAME] table
  std::vector<Mount> mounts;    // each has an absolute host path, and a target
  Strings devices;
  Strings container_options;                  // more arguments for `docker run`
  script::Shell shell = script::Shell::bash;  // of its scripts
  Templates setup;                            // scripts; as root in a container
  bool has_unused_setup = false;              // it was for an image, and the container engine is `none`
  Templates activate;                         // paths
  TemplateMap env;                            // "$NAME" and "${NAME}" in a value are left for the environment to expand
  TemplateMap env_from;                       // scripts, whose output is the variable's value
  Templates requirements;                     // the key `requires`
  Templates requirements_files;
  Template command;      // script
  Template probe;        // script whose output goes into the run record; see Test::needs_hardware
  Templates report;      // scripts whose output goes into the run record, run at the end of the step
  Templates artifacts;   // globs, relative to the step's working folder; kept on failure too
  uint64_t timeout = 0;  // seconds; 0 is no limit
  bool allow_failure = false;
  Strings runner;  // labels of the CI machine
};

struct Build : Step {
  Templates inputs;  // see stack/build_inputs.hpp
  Template before;   // script, run in the source before the build
  Template output;   // with `command`: the glob of the wheel, relative to the source; "{out}/*.whl" unless set
  std::map<std::string, Templates> config_settings;
  std::string compiler_cache = "none";  // none, ccache, sccache
  std::string visual_studio;            // both are empty outside Windows cells
  std::string msvc_toolset;
  std::string torch_target;          // "2.10"; may be empty
  std::string python_from = "host";  // host, conda-forge, uv; also for the tests, and not for a step with an image
  std::string toolchain;             // manylinux_2_28; empty for none, and outside manylinux cells
  bool sdist = false;                // true only in the one cell that makes it
};

struct Test : Step {
  std::string name;  // empty for `test`; NAME for [tests.NAME]
  bool enabled = true;
  Strings imports;
  Strings extras;
  Strings groups;               // of the project's [dependency-groups]
  StringMap replace_needs;      // a package to the requirement that is installed in its place
  Templates requires_after;     // installed after the stack's wheels; sdists are built against them
  bool needs_hardware = false;  // a failed probe skips the test instead of failing it
};

struct Repair {
  bool enabled = true;
  std::string plat;  // a full tag, such as manylinux_2_28_x86_64; empty for the best that the wheel allows
  Strings exclude;
  bool strip = false;
  Strings include;  // both are for Windows
  Strings no_mangle;
  Strings keep_targets;
  // Scripts, which run in the build's environment. `command` takes the place of the bundling.
  Template before;
  Template command;
  Template after;

  Templates scripts() const { return filtered(Templates{before, command, after}, std::not_fn(&Template::empty)); }
};

struct Check {
  bool enabled = true;
  Templates against;  // paths of further providers, such as an SDK's library folder
  Strings allow;
  bool strict = false;
  uint64_t max_size = 0;  // 0 is no limit
  // Scripts, which run in an environment like the build's that has only `requirements`.
  Template command;
  Template abi3_command;
  Strings requirements;

  Templates scripts() const { return filtered(Templates{command, abi3_command}, std::not_fn(&Template::empty)); }
};

// An SDK from an installer, which `install` (a script with {installer} and {sdk}) puts into the folder {sdk}.
struct Sdk {
  std::string url;  // empty: there is none
  std::string sha256;
  Template install;  // empty: the download is an archive, and is unpacked
};

// Files in the repository that a command regenerates. It runs in the build environment, on a copy of the source.
struct Generated {
  Template command;  // empty: there are none
  Strings files;     // relative to the source
};

struct Conda {
  bool enabled = false;
  Strings formats = {"conda"};  // conda, tar.bz2
  std::string name;             // empty: the wheel's
  uint64_t build_number = 0;
  StringMap dependencies;  // a requirement's name to conda's; an empty value drops it
  Template command;        // builds the conda package, instead of converting the wheel
  Template output;         // the glob of what it makes, relative to the source; "{out}/*" unless set
};

// See stack/version.hpp.
struct Versioning {
  std::string version;        // replaces the source's
  PackagePath version_file;   // the file that holds it; a plain PATH is in the package's own source
  std::string local_version;  // the label after the "+", usually the variant's
  uint64_t commit_label = 0;  // digits of the commit in a "git<sha>" label; 0 for no such label
  bool dated = true;          // whether a nightly gets the date
};

struct Settings {
  std::string name;  // NAME of [package.NAME]
  bool enabled = true;
  Template skip_unless;  // script for the host; if it fails, the whole cell is skipped
  Strings python;        // the Pythons that it is built for; empty for all

  Source source;
  bool source_only = false;  // fetched, and never built
  PackagePath place_in;      // where a source-only package is put in another package's tree

  // Direct needs. Both lists include those of the key `needs`. ResolvedCell gives the transitive ones.
  Strings build_needs;
  Strings run_needs;
  std::string pin_needs;  // exact, public, none, stable; empty: exact for a built package, else public

  Versioning versioning;
  std::string rename;  // the distribution's new name
  Strings add_requires;
  Strings remove_requires;    // names or globs
  std::string wheel_variant;  // its label; empty for a plain wheel

  Strings pass_env;  // variables taken from the caller; part of the cache key
  Strings secrets;   // likewise, but never stored, shown or part of a key
  Strings provided;
  Templates library_paths;  // for build and repair
  Templates stub_paths;     // for linking only: never loaded, never bundled
  std::string index_url;    // for requirements; empty for the installer's own setting
  Strings extra_index_urls;
  Sdk sdk;
  Strings targets;        // see stack/targets.hpp
  fs::path layout_probe;  // for the packages that need this one

  Build build;
  Generated generated;
  Repair repair;
  Check check;
  // The enabled tests. Without any [tests.NAME] there is just `test`, which may have no imports and no command.
  std::vector<Test> tests;
  Conda conda;
  bool publish = true;  // false by default for a `wheel` source

  bool is_built() const { return !source_only && source.kind != Source::Kind::wheel; }
};

// Whether its build gets TORCH_TARGET_VERSION, provided that it is built on torch.
inline bool has_torch_target(const Settings& settings) {
  return !settings.build_needs.empty() && (settings.pin_needs == "stable" || !settings.build.torch_target.empty());
}

// The tests to run for the package. A `wheel` source is only tested if the stack file says what to test.
inline std::vector<const Test*> tests_of(const Settings& settings) {
  std::vector<const Test*> tests;
  for (const Test& test : settings.tests) {
    const bool has_content =
        !test.imports.empty() || !test.command.empty() || !test.probe.empty() || !test.report.empty();
    if (!settings.source_only && (settings.is_built() || has_content)) tests.push_back(&test);
  }
  return tests;
}

}  // namespace wheelyard::stack
