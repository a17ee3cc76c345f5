// A process loads one library of each name. If two packages ship different builds of it, both get the first one.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "base/text/posix_path.hpp"
#include "check/library_name.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// The files of providers that satisfy the need once they are loaded.
audit::Libraries namesakes(const JudgedWheel& wheel, const Need& need) {
  audit::InstalledLibraries& installed = wheel.installed();
  const std::string name = posix::name_of(need.name);
  // dyld goes by path, unless the name starts with @rpath.
  if (wheel.format == binary::Format::macho && !need.name.starts_with("@rpath/")) return {};
  // Elsewhere a library is known by its soname, and its file may have more or less of the version.
  const bool by_file_name = wheel.format == binary::Format::pe;
  return filtered(
      by_file_name ? installed.named(name) : installed.with_name_prefix(name.substr(0, name.find('.')) + "."),
      [&](const Library* library) {
        return library->in_provider() && !library->place.empty() && library->place != need.library->place &&
               installed.read(*library) != nullptr && (by_file_name || library->binary->soname == need.name);
      });
}

// Such a provider reports the collision itself.
bool is_judged_and_requires(const Package& other, const JudgedWheel& wheel) {
  return contains(wheel.providers.judged, &other) &&
         contains(mapped(packaging::requirements_of(other.metadata), &packaging::Requirement::project),
                  wheel.package.project);
}

// A wheel may have several builds of a library, each with its own copy of a module, and import only one of those.
bool is_one_of_several_builds(const JudgedWheel& wheel, const Library& root) {
  return std::ranges::any_of(wheel.graphs, [&](const Graph& graph) {
    return &graph.root() != &root && posix::name_of(graph.root().name) == posix::name_of(root.name);
  });
}

// Within a Linux wheel, two modules may each find another build. That is reported only if a symbol would be missing.
void judge_own_namesakes(const JudgedWheel& wheel, Reporter& report) {
  std::map<std::string, audit::TracedNeeds> by_name;
  for (const audit::TracedNeed& traced : wheel.needs) {
    const Library* library = traced.need.library;
    if (library != nullptr && library->in_wheel() && traced.graph.root().is_module())
      by_name[traced.need.name].push_back(traced);
  }
  for (const auto& entry : by_name) {
    const audit::TracedNeeds& uses = entry.second;
    for (const audit::TracedNeed& use : uses) {
      const Library& own = *use.need.library;
      for (const audit::TracedNeed& other : uses) {
        const Library& rival = *other.need.library;
        if (rival.crc == own.crc || rival.binary->soname != entry.first) continue;
        const binary::Symbol* lost = find_first(use.need.requester->binary->imports, [&](const binary::Symbol& symbol) {
          return !symbol.weak && wheel.tables.exports_of(*own.binary).contains(symbol.name) &&
                 !wheel.tables.exports_of(*rival.binary).contains(symbol.name);
        });
        if (lost == nullptr || is_one_of_several_builds(wheel, use.graph.root())) continue;
        report.warning(Kind::library, own.name,
                       fmt::format("and {} are different builds of {}; if that one is loaded first, {} is missing",
                                   rival.name, entry.first, lost->name),
                       "ship one build of the library, or give each its own soname");
      }
    }
  }
}

}  // namespace

void soname_collision(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format == binary::Format::elf) judge_own_namesakes(wheel, report);
  std::set<const Library*> seen;
  for (const auto& [graph, need] : wheel.needs) {
    if (need.library == nullptr || !need.library->in_wheel() || !seen.insert(need.library).second) continue;
    // A hash in the name stands for one build, whatever was patched in it afterwards.
    const std::string name = posix::name_of(need.name);
    if (without_hash(name) != name) continue;
    for (const Library* rival : namesakes(wheel, need)) {
      const Package& other = *rival->package;
      const bool is_required = wheel.installation.is_required(other);
      if (!is_required && (!contains(wheel.providers.judged, &other) || !wheel.installation.fits_python(other) ||
                           is_judged_and_requires(other, wheel))) {
        continue;
      }
      const wheel::Member& member = *find_by(wheel.contents.members, &wheel::Member::name, need.library->name);
      if (has_same_content(member, other, rival->name)) continue;
      report.warning(Kind::library, need.library->name,
                     fmt::format("and {} are different builds of {}; a process gets only the one that is loaded first",
                                 wheel.label_of(*rival), name),
                     {"link to the other package's copy, or leave the library out and let ", Setting::repair,
                      " bundle it under a name of its own"});
    }
  }
}

}  // namespace wheelyard::check::rules
