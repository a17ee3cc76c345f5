#pragma once

// All that a caller can set about a repair.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/graph/whole_wheel_loader.hpp"
#include "audit/policy.hpp"
#include "audit/sdks.hpp"

namespace wheelyard::repair {

using audit::Graph;
using audit::Library;
using audit::Message;
using audit::Messages;
using audit::Need;
using audit::Setting;
using audit::SettingError;
using audit::TracedNeeds;

// Runs a program on the build machine, and returns its output if it succeeds.
using Query = std::function<std::optional<std::string>(const Strings& argv)>;

struct WindowsOptions {
  Strings no_mangle;                 // patterns of bundled DLLs that keep their names
  bool keep_existing_needs = false;  // the DLLs that the wheel's own DLLs need keep their names
  Strings namespace_packages;        // dotted names; other wheels install their __init__.py too, so it is not edited
  bool custom_patch = false;         // comments mark where the code that finds the DLLs goes
  bool include_symbols = false;      // bundles each DLL's .pdb file
  bool include_imports = false;      // bundles each DLL's .lib file
};

struct MacosOptions {
  Strings require_archs;
  bool check_archs = false;  // also checks the architectures that the tag does not promise
  bool ignore_missing = false;
  bool keep_search_paths = false;
  std::optional<uint32_t> target;  // the oldest macOS to support; see "audit/platform_tags.hpp"
};

struct Options {
  fs::path output_folder = "wheelhouse";
  // These four only apply to Linux wheels.
  std::string plat = "auto";  // a policy or an alias, with or without the architecture
  bool only_plat = false;
  bool check_isa = true;
  std::optional<audit::Libc> libc;  // for binaries that need none, and so name none

  bool update_tags = true;
  bool allow_pure = false;              // a wheel without binaries is copied; on Linux only if it is tagged "any"
  std::optional<std::string> lib_sdir;  // the suffix of the folder for bundled libraries, if not the system's usual one

  Strings exclude;
  // Like `exclude`, but a library that one of `against` ships is linked to, and a pattern need not match anything.
  Strings provided;
  Strings bundle;  // drivers, stubs and runtimes to bundle after all
  // Wheels, folders of wheels and environments whose libraries are linked to, not bundled.
  std::vector<fs::path> against;
  // The wheel comes to require each of those that it links to. With `pin_against` that is a pin, unless the wheel has a
  // range or the project comes through another requirement. Without, it is the name alone, unless `never_require`
  // matches that.
  bool pin_against = true;
  Strings never_require = {};

  audit::BuildMachineOptions system;
  Query query;  // asks rpm for the SBOM; by default it runs here, if the build machine is the host

  bool may_patch = true;
  bool strip = false;
  std::optional<int> level;  // compresses every member again
  unsigned threads = 0;      // one per core
  bool dry_run = false;
  std::shared_ptr<const zip::ContentCache> cache = nullptr;  // of what is learnt of binaries, and what is compressed

  // These only apply to Windows and macOS wheels.
  audit::SearchOptions search;
  WindowsOptions windows;
  MacosOptions macos;

  // Replaces each `sdk:NAME`, in `provided` or in `exclude`, by that SDK's patterns in `provided`.
  void expand_sdks() {
    append(provided, filtered(exclude, audit::names_sdk));
    std::erase_if(exclude, audit::names_sdk);
    provided = audit::with_sdks_expanded(provided);
  }

  // `search`, with the patterns above and the build machine's library path added.
  audit::SearchOptions full_search() const {
    audit::SearchOptions full = search;
    full.exclude = exclude;
    full.provided = provided;
    full.bundle = bundle;
    for (const std::string& folder : system.library_path) add_unique(full.folders, folder);
    return full;
  }
};

}  // namespace wheelyard::repair
