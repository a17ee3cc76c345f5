// A project that comes through another requirement, as NVIDIA's libraries come through torch, is required by its name
// alone. That other requirement chooses its version, so no release of it can conflict with the wheel.

#include "repair/provider_requirements.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/text/posix_path.hpp"
#include "packaging/name.hpp"

namespace wheelyard::repair {
namespace {

using packaging::Requirement;

// The given projects that installing `package` also installs, through extras too.
void add_brought_projects(const audit::Package& package, const std::string& extra, const audit::Packages& given,
                          const packaging::WheelName& wheel, std::set<std::pair<std::string, std::string>>& brought) {
  for (const Requirement& requirement : packaging::requirements_of(package.metadata)) {
    const auto applies = [&](const packaging::Tag& tag) {
      packaging::MarkerEnvironment environment = packaging::marker_environment(tag);
      environment["extra"] = extra;
      return requirement.may_apply(environment);
    };
    const auto found = std::ranges::find(given, requirement.project(), &audit::Package::project);
    if (found == given.end() || std::ranges::none_of(wheel.tags(), applies)) continue;
    Strings extras = requirement.extras;
    extras.emplace_back();
    for (const std::string& next : extras) {
      if (brought.emplace((*found)->project, next).second) add_brought_projects(**found, next, given, wheel, brought);
    }
  }
}

// Such a name promises the ABI, so the wheel need not.
bool has_abi_version(const std::string& library) {
  return matches_any({"*.so.[0-9]*", "*.[0-9]*.dylib", "*_[0-9]*.dll"}, to_lower(posix::name_of(library)));
}

class ProviderRequirer {
 public:
  ProviderRequirer(const wheel::Wheel& wheel, Plan& plan) : wheel_(wheel), plan_(plan), metadata_(wheel.metadata()) {}

  bool is_required(const audit::Package& provider) const {
    return contains(mapped(active(), &Requirement::project), provider.project);
  }

  void pin(const audit::Package& provider) {
    // A range that admits the provider is the author's choice, and stays. A bare name says nothing about the ABI.
    const auto suffices = [&](const Requirement& requirement) {
      return requirement.project() == provider.project &&
             (!requirement.url.empty() ||
              (!requirement.specifiers.empty() && requirement.specifiers.contains(provider.version)));
    };
    if (std::ranges::any_of(active(), suffices)) return;
    packaging::pin_requirement(metadata_, provider.project, provider.version.without_local());
    plan_.pins.push_back(provider.project + "==" + provider.version.without_local().to_string());
    // The requirement that was pinned may have a marker for another system.
    if (std::ranges::none_of(active(), suffices)) metadata_.add("Requires-Dist", plan_.pins.back());
    plan_.metadata = metadata_.to_string();
  }

  void require_by_name(const audit::Package& provider) {
    if (is_required(provider)) return;
    plan_.pins.push_back(provider.project);
    metadata_.add("Requires-Dist", provider.project);
    plan_.metadata = metadata_.to_string();
  }

  // Whether the wheel has a requirement that the provider does not meet.
  bool refuses(const audit::Package& provider) const {
    return std::ranges::any_of(active(), [&](const Requirement& requirement) {
      return requirement.project() == provider.project && !requirement.specifiers.contains(provider.version);
    });
  }

 private:
  std::vector<Requirement> active() const { return audit::active_requirements(metadata_, wheel_.name()); }

  const wheel::Wheel& wheel_;
  Plan& plan_;
  packaging::Metadata metadata_;
};

}  // namespace

void require_providers(const wheel::Wheel& wheel, const audit::Packages& linked, const audit::Packages& given,
                       const Options& options, Plan& plan) {
  if (linked.empty()) return;
  ProviderRequirer requirer(wheel, plan);
  if (!options.pin_against) {
    const Strings left_alone = mapped(options.never_require, packaging::normalize_name);
    for (const audit::Package* provider : linked) {
      if (!matches_any(left_alone, provider->project)) requirer.require_by_name(*provider);
    }
    return;
  }
  const auto has_only_versioned_names = [&](const audit::Package* provider) {
    return std::ranges::all_of(plan.links, [&](const Link& link) {
      return link.project != provider->project || has_abi_version(link.needed);
    });
  };
  // What is pinned in any case, or is required already, brings the others.
  std::set<std::pair<std::string, std::string>> brought;
  for (const audit::Package* package : given) {
    if (requirer.is_required(*package) || (contains(linked, package) && !has_only_versioned_names(package)))
      add_brought_projects(*package, "", given, wheel.name(), brought);
  }
  for (const audit::Package* provider : linked) {
    if (brought.contains({provider->project, ""}) && has_only_versioned_names(provider) &&
        !requirer.refuses(*provider)) {
      requirer.require_by_name(*provider);
    } else {
      requirer.pin(*provider);
    }
  }
}

}  // namespace wheelyard::repair
