#include "init/cibw_cells.hpp"

#include <algorithm>

namespace wheelyard::init {
namespace {

Strings archs_of(const std::string& system) {
  if (system == "linux") return {"x86_64", "aarch64", "i686", "ppc64le", "s390x", "armv7l", "riscv64"};
  return system == "macos" ? Strings{"arm64", "x86_64", "universal2"} : Strings{"amd64", "arm64", "x86"};
}

Strings platforms_of(const std::string& system, const Strings& archs) {
  const Strings prefixes =
      system == "linux" ? Strings{"manylinux_", "musllinux_"} : Strings{system == "macos" ? "macosx_" : "win_"};
  Strings platforms;
  for (const std::string& prefix : prefixes) {
    for (const std::string& arch : archs_of(system)) {
      if (contains(archs, arch)) platforms.push_back(arch == "x86" ? "win32" : prefix + arch);
    }
  }
  return platforms;
}

// For a system other than the host's, the native architecture is assumed to be the first of `archs_of`.
Strings wanted_archs(const CibwOption& option, const std::string& system, const stack::Cell& host, Notes& notes) {
  static const std::map<std::string, std::string> arch_32_bit_of = {
      {"x86_64", "i686"}, {"aarch64", "armv7l"}, {"amd64", "x86"}};
  Strings all = archs_of(system);
  const std::string native = system_of(host) == system ? host.arch : all.front();
  const bool is_32_bit = contains(Strings{"i686", "armv7l", "x86"}, native);
  Strings archs;
  for (const std::string& written : option.items) {
    const std::string word = to_lower(written);
    if (word == "all") return all;
    if (word == "auto" || word == "native" || word == (is_32_bit ? "auto32" : "auto64")) {
      archs.push_back(native);
      if (word == "auto" && native == "amd64") archs.emplace_back("x86");
    } else if (word == "auto32" || word == "auto64") {
      if (arch_32_bit_of.contains(native)) archs.push_back(arch_32_bit_of.at(native));
    } else if (contains(all, word)) {
      archs.push_back(word);
    } else {
      notes.add(option.origin, option.name, "'" + written + "' is not an architecture of " + system);
    }
  }
  return archs;
}

void note_groups(const CibwOption& enable, Notes& notes) {
  for (const std::string& group : enable.items) {
    if (contains(Strings{"pypy", "pypy-eol", "cpython-prerelease"}, group)) continue;
    notes.add(enable.origin, enable.name,
              group == "all" || group == "graalpy" ? "wheelyard does not build for GraalPy"
              : group == "cpython-freethreading" ? "cibuildwheel 4 has no \"3.13t\"; add it to matrix.python to keep it"
                                                 : "wheelyard does not build the group '" + group + "'");
  }
}

bool is_enabled(const stack::Cell& cell, const CibwOption& enable) {
  static const Strings pypy_platforms = {"manylinux_x86_64", "manylinux_aarch64", "manylinux_i686",
                                         "macosx_x86_64",    "macosx_arm64",      "win_amd64"};
  if (!cell.python.starts_with("pypy")) return true;
  const char* group = cell.abi == "pp39" || cell.abi == "pp310" ? "pypy-eol" : "pypy";
  return contains(pypy_platforms, cell.platform) && (contains(enable.items, group) || contains(enable.items, "all"));
}

// Older releases of cibuildwheel built these Pythons, so a project that selects one by name gets a note.
void note_dropped_pythons(const CibwOption& build, const Project& project, const Strings& platforms, Notes& notes) {
  for (const char* python : {"3.6", "3.7", "3.8", "3.13t"}) {
    for (const std::string& platform : project.admits(python) ? platforms : Strings()) {
      const stack::Cell cell = stack::make_cell(python, platform);
      const auto names_it = [&](const std::string& pattern) {
        return pattern.starts_with(cell.abi) && !pattern.starts_with(cell.abi + "*") && glob_match(pattern, cell.id);
      };
      if (std::ranges::none_of(stack::Selector(build.items).patterns(), names_it)) continue;
      notes.add(build.origin, build.name,
                "cibuildwheel 4 has no \"" + cell.python + "\"; add it to matrix.python if the image has it");
    }
  }
}

}  // namespace

const Strings& known_pythons() {
  static const Strings pythons = {"3.9",  "3.10",  "3.11",    "3.12",     "3.13",     "3.14",    "3.14t",
                                  "3.15", "3.15t", "pypy3.9", "pypy3.10", "pypy3.11", "pypy3.12"};
  return pythons;
}

bool selects(const CibwOption& option, const stack::Cell& cell) {
  return !option.items.empty() && stack::Selector(option.items).matches(cell);
}

std::vector<stack::Cell> selected_cells(const CibwOptions& options, const Project& project, const Strings& systems,
                                        const std::string& host, Notes& notes) {
  std::vector<stack::Cell> cells;
  for (const std::string& system : systems) {
    const CibwOption build = options.get("build", system);
    const CibwOption skip = options.get("skip", system);
    const CibwOption enable = options.get("enable", system);
    const Strings archs = wanted_archs(options.get("archs", system), system, stack::make_cell("3.12", host), notes);
    const Strings platforms = platforms_of(system, archs);
    note_groups(enable, notes);
    note_dropped_pythons(build, project, platforms, notes);
    for (const std::string& platform : platforms) {
      for (const std::string& python : known_pythons()) {
        stack::Cell cell = stack::make_cell(python, platform);
        if (!project.admits(python) || !is_enabled(cell, enable) || selects(skip, cell)) continue;
        if (!build.items.empty() && !selects(build, cell)) continue;
        if (python.starts_with("pypy") && cell.is_linux()) {
          notes.add(enable.origin, enable.name,
                    "cibuildwheel installs PyPy where the image lacks it; here that takes `manylinux-interpreters "
                    "ensure` in build.setup and test.setup");
        }
        cells.push_back(std::move(cell));
      }
    }
  }
  return cells;
}

}  // namespace wheelyard::init
