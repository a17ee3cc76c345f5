#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "audit/foreign/graph.hpp"
#include "audit/system.hpp"

namespace wheelyard::repair {

using audit::Message;
using audit::Messages;
using audit::Setting;
using audit::SettingError;

// Runs a program on the machine that the libraries come from, and returns its output if it succeeds.
using Query = std::function<std::optional<std::string>(const Strings& argv)>;

struct WindowsOptions {
  Strings no_mangle;                 // patterns
  bool keep_existing_needs = false;  // the DLLs that the wheel's own DLLs need keep their names
  Strings namespace_packages;        // dotted; their __init__.py is not theirs alone, so it is left as it is
  bool custom_patch = false;         // comments mark where the code that finds the DLLs goes
  bool include_symbols = false;
  bool include_imports = false;
};

struct MacosOptions {
  Strings require_archs;
  bool check_archs = false;  // also those that the tag does not promise
  bool ignore_missing = false;
  bool keep_search_paths = false;
  std::optional<uint32_t> target;  // see "audit/foreign/platform.hpp"
};

struct Options {
  fs::path output_folder = "wheelhouse";
  std::string plat = "auto";  // a policy or an alias, with or without the architecture
  bool only_plat = false;
  bool update_tags = true;
  bool check_isa = true;
  bool allow_pure = false;  // a wheel tagged "any" that has no binaries is copied
  std::string lib_sdir = ".libs";

  Strings exclude;
  Strings provided;  // like `exclude`, but no warning comes if one matches nothing
  Strings bundle;    // drivers and stubs to bundle after all
  // Wheels, folders of wheels and environments whose libraries are linked to, not bundled.
  std::vector<fs::path> against;
  bool require_against = true;  // adds a requirement on each that is used, unless one admits it already

  audit::SystemOptions system;
  Query query;  // for rpm, to fill the SBOM; by default it runs here, if `system` is the host

  bool may_patch = true;
  bool strip = false;
  std::optional<int> level;  // compresses every member again
  unsigned threads = 0;      // one per core
  bool dry_run = false;

  // For Windows and macOS wheels, to which `plat`, `only_plat`, `check_isa` and `lib_sdir` do not apply. `search` gains
  // the patterns above and `system.library_path`.
  audit::foreign::GraphOptions search;
  std::optional<std::string> foreign_lib_sdir;
  WindowsOptions windows;
  MacosOptions macos;
};

}  // namespace wheelyard::repair
