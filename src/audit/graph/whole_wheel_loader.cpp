#include "audit/graph/whole_wheel_loader.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "audit/platform_tags.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

bool has_code_for(const binary::Binary& binary, const Strings& archs) {
  return binary.loadable &&
         std::ranges::any_of(archs, [&](const std::string& arch) { return binary.for_arch(arch) != nullptr; });
}

// A plain folder is not installed with the wheel, so a repair cannot link to it.
std::vector<const Package*> searched_providers(std::vector<const Package*> providers, bool for_repair) {
  std::erase_if(providers, [&](const Package* package) { return for_repair && package->is_plain_folder(); });
  return providers;
}

}  // namespace

WholeWheelLoader::WholeWheelLoader(const wheel::Contents& contents, const std::vector<const Package*>& providers,
                                   BuildMachine* machine, SearchOptions options)
    : Loader(binary_members(contents), searched_providers(providers, machine != nullptr),
             wheel::format_of(contents.wheel->name())),
      contents_(contents),
      machine_(machine),
      options_(std::move(options)),
      archs_(archs_of(contents.wheel->name())),
      warnings_(contents.warnings.begin(), contents.warnings.end()) {
  if (archs_.empty()) {
    throw Error(contents.wheel->name().to_string() + " has a platform tag that is not valid",
                "one looks like macosx_11_0_arm64");
  }
}

Graph WholeWheelLoader::trace() {
  Graph graph(Graph::NameScope::binary);
  // Modules go first, so that a library is searched from with the paths that it inherits from them.
  for (const bool modules : {true, false}) {
    for (const Library* library : installed().in_wheel()) {
      if (is_module(library->name, *library->binary) != modules) continue;
      if (!is_usable(*library)) {
        if (modules) warnings_.emplace_back(library->name + " is for another architecture, and is left as it is");
      } else if (modules || (is_traced(*library) && !graph.has(*library))) {
        graph.add_root(*library);
        load_breadth_first(graph, *library);
      }
    }
  }
  finish(graph);
  for (const std::string& pattern : options_.exclude) {
    if (!matched_excludes_.contains(pattern)) warnings_.push_back(unmatched_exclude_warning(graph, pattern));
  }
  for (const std::string& pattern : options_.bundle) {
    if (!matched_bundles_.contains(pattern))
      warnings_.push_back({Setting::bundle, " " + pattern + " matched nothing that would be left out"});
  }
  return graph;
}

std::vector<Graph> WholeWheelLoader::trace_wheel() {
  std::vector<Graph> graphs;
  graphs.push_back(trace());
  return graphs;
}

void WholeWheelLoader::locate(const Graph& graph, Need& need) {
  const auto matches = [&](const std::string& pattern) { return pattern_matches(pattern, need.name); };
  const auto names_file = [&](const std::string& pattern) {
    return glob_match(to_lower(pattern), to_lower(file_name_of(need.name))) || glob_match(pattern, need.name);
  };
  const bool excluded = match_and_record(options_.exclude, need.name, matched_excludes_) ||
                        std::ranges::any_of(options_.provided, matches);
  if (is_system_library(need.name)) {
    need.state = Need::State::system;
    need.found_by_loader = true;
  } else if (excluded) {
    need.state = Need::State::excluded;
  } else if (const auto state = unsafe_to_bundle(graph, need);
             state && !match_and_record(options_.bundle, need.name, matched_bundles_)) {
    need.state = *state;
  } else {
    search(graph, need);
    if (need.library != nullptr) need.state = Need::State::found;
    if (need.state == Need::State::missing && std::ranges::any_of(options_.provided_if_missing, names_file))
      need.state = Need::State::excluded;
  }
}

bool WholeWheelLoader::match_and_record(const Strings& patterns, const std::string& needed,
                                        std::set<std::string>& matched) const {
  bool any = false;
  for (const std::string& pattern : patterns) {
    if (!pattern_matches(pattern, needed)) continue;
    matched.insert(pattern);
    any = true;
  }
  return any;
}

Message WholeWheelLoader::unmatched_exclude_warning(const Graph& graph, const std::string& pattern) const {
  Strings names;
  for (const Need& need : graph.needs()) add_unique(names, posix::name_of(need.name));
  const auto longer =
      std::ranges::find_if(names, [&](const std::string& name) { return pattern_matches(pattern + "*", name); });
  const auto similar = longer != names.end() ? std::optional(*longer) : nearest(pattern, names);
  return {Setting::exclude, " " + pattern + " matched nothing", similar ? "; the wheel needs " + *similar : ""};
}

bool WholeWheelLoader::is_usable(const Library& library) {
  // A repair need not read a provider's dylib, which finds its own libraries. It must read a DLL, because whoever
  // loads that has to name the folders of the DLLs that it imports.
  if (library.in_provider() && machine_ != nullptr && wheel::format_of(contents_.wheel->name()) != binary::Format::pe)
    return true;
  const binary::Binary* binary = installed().read(library);
  return binary != nullptr && has_code_for(*binary, archs_);
}

const Library* WholeWheelLoader::nearest_installed(const std::string& file_name, const Library& requester) {
  Libraries candidates = installed().named(file_name);
  const std::string from = requester.on_build_machine() ? "" : requester.place;
  std::ranges::stable_sort(candidates, {}, [&](const Library* library) {
    const auto shared_folders = std::count(from.begin(), std::ranges::mismatch(from, library->place).in1, '/');
    return std::tuple(library->package != requester.package, -shared_folders, std::ranges::count(library->place, '/'));
  });
  const auto found = std::ranges::find_if(
      candidates, [&](const Library* library) { return is_usable(*library) && can_load(requester, *library); });
  return found == candidates.end() ? nullptr : *found;
}

const Library* WholeWheelLoader::on_build_machine(const std::string& path) {
  const Library* library = machine_ ? machine_->library_at(path, wheel::format_of(contents_.wheel->name())) : nullptr;
  return library != nullptr && is_usable(*library) ? library : nullptr;
}

}  // namespace wheelyard::audit
