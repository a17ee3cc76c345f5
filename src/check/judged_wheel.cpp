#include "check/judged_wheel.hpp"

#include <algorithm>

#include "audit/linux/libc.hpp"
#include "audit/platform_tags.hpp"
#include "audit/whole_wheel.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::check {
namespace {

Packages in_order_of_preference(const Providers& providers) {
  Packages offered = providers.judged;
  for (const Package* package : providers.against) {
    // A provider of the same project as a judged wheel is an older build of it, and must not be used in its place.
    const auto supersedes = [&](const Package* judged) {
      return judged->project == package->project &&
             (!package->wheel_name || audit::install_together(*judged->wheel_name, *package->wheel_name));
    };
    if (std::ranges::none_of(providers.judged, supersedes)) offered.push_back(package);
  }
  return offered;
}

}  // namespace

JudgedWheel::JudgedWheel(const wheel::Contents& contents, const Package& package, const Providers& providers,
                         SymbolTables& tables, const CheckOptions& options)
    : contents(contents),
      wheel(*contents.wheel),
      package(package),
      format(wheel::format_of(wheel.name())),
      providers(providers),
      installation(package, in_order_of_preference(providers)),
      tables(tables),
      options(options) {
  if (format == binary::Format::elf) {
    tag_policy = audit::tag_policy_of(contents);
    if (!tag_policy) return;
    archs = {tag_policy->arch};
    loader_ = std::make_unique<audit::LdsoLoader>(contents, installation.providers(), *tag_policy, providers.provided,
                                                  options.threads);
  } else {
    archs = audit::archs_of(wheel.name());
    if (archs.empty()) return;
    loader_ =
        audit::whole_wheel_loader(contents, installation.providers(), nullptr,
                                  {.provided_if_missing = providers.provided, .all_dlls = true, .all_programs = true});
  }
  graphs = loader_->trace_wheel();
  std::set<const Library*> seen;
  for (const Graph& graph : graphs) {
    for (const Library* library : graph.libraries()) {
      if (library->in_wheel() && seen.insert(library).second) binaries.push_back(library);
    }
    for (const Need& need : graph.needs()) {
      if (need.requester->in_wheel()) needs.push_back({graph, need});
    }
    for (const Library* root : graph.roots()) {
      if (!root->is_entry_point()) continue;
      for (const Library* library : graph.closure(*root)) loaded_by_entry_point_.emplace(&graph, library);
    }
  }
}

std::vector<const Need*> JudgedWheel::first_need_from_each_provider() const {
  std::vector<const Need*> first;
  std::set<const Package*> seen;
  for (const auto& [graph, need] : needs) {
    const Package* provider = need.library != nullptr ? need.library->package : nullptr;
    if (provider != nullptr && !provider->is_plain_folder() && seen.insert(provider).second) first.push_back(&need);
  }
  return first;
}

std::vector<const binary::Binary*> JudgedWheel::slices_of(const Library& library) const {
  std::vector<const binary::Binary*> slices;
  for (const std::string& arch : archs) {
    if (const binary::Binary* slice = library.binary->for_arch(arch)) slices.push_back(slice);
  }
  return slices;
}

bool JudgedWheel::is_loaded_by_entry_point(const Graph& graph, const Library& library) const {
  return loaded_by_entry_point_.contains({&graph, &library});
}

bool JudgedWheel::python_code_mentions(const std::string& text) const {
  const auto [known, is_new] = mentions_.try_emplace(text);
  if (!is_new) return known->second;
  return known->second = std::ranges::any_of(contents.members, [&](const wheel::Member& member) {
           return member.name().ends_with(".py") && !member.damage &&
                  wheel.read(member.name())->find(text) != std::string::npos;
         });
}

std::string JudgedWheel::label_of(const Library& library) const {
  // The `provider` of a Linux finding in the JSON also names the wheel's own package.
  const Package* owner = library.in_wheel() && format == binary::Format::elf ? &package : library.package;
  return owner == nullptr || owner->is_plain_folder() ? library.name : library.name + " (" + owner->label + ")";
}

const SymbolTables::Exports& SymbolTables::exports_of(const binary::Binary& binary) {
  return exports_.try_emplace(&binary, binary.exports).first->second;
}

const SymbolTables::Names* SymbolTables::host_exports(const std::string& library) {
  const auto [entry, is_new] = host_exports_.try_emplace(library);
  std::optional<Names>& names = entry->second;
  if (!is_new) return names ? &*names : nullptr;
  for (const std::string& folder : audit::system_library_folders(host_, audit::Libc::glibc)) {
    const audit::Library* found = host_.library_at(posix::join(folder, library));
    if (found == nullptr) continue;
    if (!names) names.emplace();
    binary::Binary binary = binary::read_binary(*host_.files().open(found->place), binary::Exports::all);
    for (binary::Symbol& symbol : binary.exports) names->insert(std::move(symbol.name));
  }
  return names ? &*names : nullptr;
}

}  // namespace wheelyard::check
