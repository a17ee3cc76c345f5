#include "audit/graph/whole_wheel_loader.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "audit/platform_tags.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

// With a build machine this serves a repair, which cannot link to a plain folder: that is not installed with the wheel.
WholeWheelLoader::WholeWheelLoader(const wheel::Contents& contents, const Packages& providers, BuildMachine* machine,
                                   SearchOptions options)
    : Loader(binary_members(contents),
             machine != nullptr ? filtered(providers, std::not_fn(&Package::is_plain_folder)) : providers,
             wheel::format_of(contents.wheel->name()), Order::breadth_first),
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
  Graph first = trace_once();
  Graph graph = exclude_by_found_path(first) ? trace_once() : std::move(first);
  warn_of_unused_patterns(graph);
  return graph;
}

// delocate also matches its patterns against the path at which it finds a library. Here only a pattern that matches no
// needed name does, so that "torch" does not leave out all that was built in a folder named "torch-plugin".
bool WholeWheelLoader::exclude_by_found_path(const Graph& graph) {
  if (format_ != binary::Format::macho) return false;
  path_patterns_ = filtered(options_.exclude, [&](const std::string& pattern) {
    const auto by_name = [&](const Need& need) { return pattern_matches(pattern, need.name); };
    const auto by_path = [&](const Need& need) { return matches_found_path(pattern, need); };
    return std::ranges::none_of(graph.needs(), by_name) && std::ranges::any_of(graph.needs(), by_path);
  });
  return !path_patterns_.empty();
}

bool WholeWheelLoader::matches_found_path(const std::string& pattern, const Need& need) const {
  return need.library != nullptr && need.library->on_build_machine() &&
         (pattern_matches(pattern, need.library->name) || pattern_matches(pattern, need.library->place));
}

Graph WholeWheelLoader::trace_once() {
  Graph graph(Graph::NameScope::binary);
  // Modules go first, so that a library is searched from with the paths that it inherits from them.
  for (const bool modules : {true, false}) {
    for (const Library* library : installed().in_wheel()) {
      if (library->is_module() != modules) continue;
      if (!is_usable(*library)) {
        if (modules) add_once(warnings_, library->name + " is for another architecture, and is left as it is");
      } else if (modules || (is_traced(*library) && !graph.has(*library))) {
        load(graph, *library);
      }
    }
  }
  finish(graph);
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
  const auto is_provided = [&] {
    return std::ranges::any_of(options_.provided, matches) &&
           (unsafe_to_bundle(graph, need) ||
            std::ranges::none_of(installed().named(file_name_of(need.name)), &Library::in_provider));
  };
  if (is_system_library(need.name)) {
    need.state = Need::State::system;
    need.found_by_loader = true;
  } else if (std::ranges::any_of(options_.exclude, matches) || is_provided()) {
    need.state = Need::State::excluded;
  } else if (const auto unsafe = unsafe_to_bundle(graph, need);
             unsafe && std::ranges::none_of(options_.bundle, matches)) {
    need.state = *unsafe;
  } else {
    if (unsafe) bundled_on_request_.push_back(need.name);
    search(graph, need);
    if (std::ranges::any_of(path_patterns_, [&](const auto& pattern) { return matches_found_path(pattern, need); }))
      need = {need.name, need.requester, Need::State::excluded};
    if (need.library != nullptr) need.state = Need::State::found;
    const bool is_guess = need.state == Need::State::system && !need.found_by_loader;
    if ((need.state == Need::State::missing || is_guess) &&
        std::ranges::any_of(options_.provided_if_missing, names_file))
      need.state = Need::State::excluded;
  }
}

void WholeWheelLoader::warn_of_unused_patterns(const Graph& graph) {
  const auto first_match = [&](const std::string& pattern, const Strings& names) {
    return find_first(names, [&](const std::string& name) { return pattern_matches(pattern, name); });
  };
  Strings needed;
  Strings file_names;
  for (const Need& need : graph.needs()) {
    needed.push_back(need.name);
    add_unique(file_names, posix::name_of(need.name));
  }
  for (const std::string& pattern : options_.exclude) {
    if (first_match(pattern, needed) || contains(path_patterns_, pattern)) continue;
    const std::string* longer = first_match(pattern + "*", file_names);
    const auto similar = longer != nullptr ? std::optional(*longer) : nearest(pattern, file_names);
    warnings_.push_back(
        {Setting::exclude, " " + pattern + " matched nothing", similar ? "; the wheel needs " + *similar : ""});
  }
  for (const std::string& pattern : options_.bundle) {
    if (!first_match(pattern, bundled_on_request_))
      warnings_.push_back({Setting::bundle, " " + pattern + " matched nothing that would be left out"});
  }
}

bool WholeWheelLoader::is_usable(const Library& library) {
  // A repair need not read a provider's dylib, which finds its own libraries. It must read a DLL, because whoever
  // loads that has to name the folders of the DLLs that it imports.
  if (library.in_provider() && machine_ != nullptr && format_ != binary::Format::pe) return true;
  const binary::Binary* binary = installed().read(library);
  return binary != nullptr && binary->loadable &&
         std::ranges::any_of(archs_, [&](const std::string& arch) { return binary->for_arch(arch) != nullptr; });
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
  const Library* library = machine_ ? machine_->library_at(path, format_) : nullptr;
  return library != nullptr && is_usable(*library) ? library : nullptr;
}

}  // namespace wheelyard::audit
