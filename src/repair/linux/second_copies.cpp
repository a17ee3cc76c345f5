#include "repair/linux/second_copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "audit/linux/library_names.hpp"
#include "audit/linux/shared_runtimes.hpp"
#include "audit/policy.hpp"
#include "audit/providers/installation.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

constexpr const char* two_copies = "so one process gets two copies, which share no state";

std::string provider_label(const Library& library) {
  return fmt::format("{} of {}", wheel::within_site(library.place).value_or(library.place), library.package->label);
}

// A provider's damaged library is for `check` to report. It must not stop a repair that only links to it.
Strings needs_of_provided(const Library& library) {
  try {
    const binary::Binary* binary = library.file->binary();
    return binary != nullptr ? binary->needed : Strings{};
  } catch (const Error&) {
    return {};
  }
}

// Every name that these libraries of providers load, directly or not, and the first library that needs it.
std::map<std::string, const Library*> names_loaded_by(audit::Libraries next, const audit::InstalledLibraries& installed,
                                                      unsigned threads) {
  std::map<std::string, const Library*> names;
  std::set<const Library*> seen(next.begin(), next.end());
  while (!next.empty()) {
    const audit::Libraries round = std::exchange(next, {});
    std::vector<Strings> needed(round.size());
    parallel_for(round.size(), threads, [&](size_t i) { needed[i] = needs_of_provided(*round[i]); });
    for (size_t i = 0; i < round.size(); ++i) {
      for (const std::string& name : needed[i]) {
        names.emplace(name, round[i]);
        for (const Library* library : installed.named(name)) {
          if (library->in_provider() && !library->place.empty() && seen.insert(library).second) next.push_back(library);
        }
      }
    }
  }
  return names;
}

// The hash in the name of a provider's copy changes from one release to the next.
void warn_of_loose_link(const wheel::Wheel& wheel, const Need& need, Plan& plan) {
  const std::string& project = need.library->package->project;
  if (!audit::is_renamed_copy(posix::name_of(need.library->place), need.name)) return;
  const auto metadata = plan.metadata ? packaging::Metadata::parse(*plan.metadata) : wheel.metadata();
  for (const packaging::Requirement& requirement : audit::active_requirements(metadata, wheel.name())) {
    if (requirement.project() == project && (requirement.specifiers.is_exact() || !requirement.url.empty())) return;
  }
  add_once(plan.warnings,
           {fmt::format("{} is taken from {}, which another release may name otherwise; require exactly that release",
                        need.name, provider_label(*need.library)),
            Message::if_available({", or bundle a second copy with ", Setting::bundle})});
}

// The copy of a runtime that comes with a provider which the wheel links to or requires, and so will import.
const Library* runtime_of_provider(const std::string& name, const wheel::Contents& contents,
                                   const audit::InstalledLibraries& installed, const audit::Libraries& linked) {
  const audit::Libraries copies = audit::is_runtime(name) ? audit::renamed_copies(installed, name) : audit::Libraries{};
  if (copies.empty()) return nullptr;
  audit::Packages offered;
  for (const Library& library : installed.all()) {
    if (library.in_provider() && !contains(offered, library.package)) offered.push_back(library.package);
  }
  const audit::Package package = audit::package_of(contents);
  const audit::Installation installation(package, offered);
  for (const Library* copy : copies) {
    if (installation.is_required(*copy->package) || contains(mapped(linked, &Library::package), copy->package))
      return copy;
  }
  return nullptr;
}

}  // namespace

void warn_of_second_copies(const wheel::Contents& contents, const audit::InstalledLibraries& installed,
                           const TracedNeeds& needs, const Options& options, Plan& plan) {
  audit::Libraries linked;
  Strings bundled;
  for (const auto& [graph, need] : needs) {
    if (need.state != Need::State::found) continue;
    if (need.library->on_build_machine() && !matches_any(options.bundle, need.name)) add_unique(bundled, need.name);
    if (!need.library->in_provider() || contains(linked, need.library)) continue;
    linked.push_back(need.library);
    warn_of_loose_link(*contents.wheel, need, plan);
  }
  if (bundled.empty()) return;

  const auto loaded = names_loaded_by(linked, installed, options.threads);
  for (const std::string& name : bundled) {
    const auto* renamed =
        find_first(loaded, [&](const auto& other) { return audit::is_renamed_copy(other.first, name); });
    if (const Library* user = value_or(loaded, name)) {
      plan.warnings.push_back(
          {fmt::format("{} is bundled, but {} loads it from elsewhere, {}; add the package that ships "
                       "it to ",
                       name, provider_label(*user), two_copies),
           Setting::against, ", or leave it out with ", Setting::exclude});
    } else if (renamed != nullptr) {
      plan.warnings.emplace_back(fmt::format("{} is bundled, but {} loads its own as {}, {}; link to that file instead",
                                             name, provider_label(*renamed->second), renamed->first, two_copies));
    } else if (const Library* copy = runtime_of_provider(name, contents, installed, linked)) {
      plan.warnings.emplace_back(fmt::format("{} is bundled, but there is also {}, {}; link to that file instead", name,
                                             provider_label(*copy), two_copies));
    }
  }
}

}  // namespace wheelyard::repair
