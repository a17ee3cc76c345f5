// A wheel has the layouts of one release of a provider compiled in. If its requirement admits two that are at hand, and
// their layouts differ, it may break with one of them, whichever it was built against.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "check/cxx_names.hpp"
#include "check/layout/layout_diff.hpp"
#include "check/layout/probe.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// One package for each other version that could be installed in place of `chosen`.
Packages other_admitted_releases(const JudgedWheel& wheel, const Package& chosen) {
  Packages releases;
  for (const Packages* offered : {&wheel.providers.judged, &wheel.providers.against}) {
    append(releases, filtered(*offered, [&](const Package* package) {
             return package->project == chosen.project && package->version != chosen.version;
           }));
  }
  if (releases.empty()) return {};
  const auto limits = limits_on(wheel, chosen.project);
  const auto is_admitted = [&](const Package& package) {
    return std::ranges::all_of(limits, [&](const packaging::Requirement& limit) {
      return limit.url.empty() && limit.specifiers.contains(package.version);
    });
  };
  Packages others;
  if (!is_admitted(chosen)) return others;
  for (const Package* package : releases) {
    if (package->wheel_name && !audit::share_platform(wheel.wheel.name(), *package->wheel_name)) continue;
    if (is_admitted(*package) && !find_by(others, &Package::version, package->version)) others.push_back(package);
  }
  return others;
}

// The first of the wheel's binaries that imports a C++ symbol which a library of the provider defines, or null.
const Library* first_cxx_user_of(const JudgedWheel& wheel, const Package& provider) {
  for (const Graph& graph : wheel.graphs) {
    for (const Library* library : graph.libraries()) {
      if (library->package != &provider || library->binary == nullptr) continue;
      const SymbolTables::Exports& exports = wheel.tables.exports_of(*library->binary);
      const auto is_taken = [&](const binary::Symbol& symbol) {
        const bool is_cxx = symbol.name.starts_with('?') || !owning_namespace(symbol.name).empty();
        return is_cxx && exports.contains(symbol.name);
      };
      for (const Library* user : filtered(graph.libraries(), &Library::in_wheel)) {
        if (std::ranges::any_of(user->binary->imports, is_taken)) return user;
      }
    }
  }
  return nullptr;
}

std::string describe_layout_changes(const LayoutDiff& diff) {
  constexpr size_t most_described = 3;
  constexpr size_t most_named = 20;
  Strings lines;
  Strings others;
  for (size_t i = 0; i < diff.changes.size(); ++i) {
    if (i < most_described) {
      append(lines, layout_change_lines(diff.changes[i], false));
    } else if (others.size() < most_named) {
      others.push_back(diff.changes[i].type.name);
    }
  }
  const bool is_cut = diff.changes.size() > most_described + most_named;
  if (!others.empty()) lines.push_back("and " + join(others, ", ") + (is_cut ? " and more" : ""));
  return "\n    " + join(lines, "\n    ");
}

}  // namespace

void changed_layout(const JudgedWheel& wheel, Reporter& report) {
  const auto users = mapped(wheel.binaries, [](const Library* one) { return LayoutUser{one->name, &*one->binary}; });
  for (const Package* chosen : wheel.installation.providers()) {
    const Packages others = chosen->is_plain_folder() ? Packages{} : other_admitted_releases(wheel, *chosen);
    if (users.empty() || others.empty()) continue;
    const LayoutOptions options{wheel.options.layout_cache, value_or(wheel.options.layout_probes, chosen->project)};
    const Library* cxx_user = first_cxx_user_of(wheel, *chosen);
    // Inline code may import nothing, but only a probe says that the provider has any.
    if (cxx_user == nullptr && layout_probe_for(chosen->project, options.probe).source.empty()) continue;
    for (const Package* other : others) {
      const auto [older, newer] =
          other->version < chosen->version ? std::pair(other, chosen) : std::pair(chosen, other);
      const LayoutDiff diff = diff_layouts(*older, *newer, users, options);
      const std::string both = fmt::format("{} and {}", older->label, newer->label);
      if (!diff.changes.empty()) {
        report.warning(Kind::requirement, diff.changes.front().used_by.front(),
                       fmt::format("may break with one of {}: the wheel's requirements admit both, and they differ in "
                                   "the layout of {} that it can reach{}",
                                   both, count_of(diff.changes.size(), "type"), describe_layout_changes(diff)),
                       "require the release that the wheel was built against; `wheelyard diff OLD NEW --used-by "
                       "WHEEL` lists all the changes");
      } else if (!diff.not_compared.empty() && cxx_user != nullptr) {
        report.warning(
            Kind::requirement, cxx_user->name,
            fmt::format("may be installed with both {}, whose layouts were not compared: {}", both, diff.not_compared),
            "test the wheel with both releases, or require the one that it was built against");
      }
    }
  }
}

}  // namespace wheelyard::check::rules
