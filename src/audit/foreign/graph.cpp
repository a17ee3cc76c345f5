#include "audit/foreign/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "audit/foreign/catalog.hpp"
#include "audit/foreign/platform.hpp"
#include "audit/foreign/tags.hpp"
#include "audit/warnings.hpp"
#include "base/error.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit::foreign {
namespace {

class Tracer {
 public:
  Tracer(const wheel::Contents& contents, Catalog& catalog, const GraphOptions& options, Graph& graph)
      : contents_(contents), catalog_(catalog), options_(options), graph_(graph) {}

  // Modules go first, so that a library is seen with the search paths that it inherits from them.
  void run() {
    for (const bool modules : {true, false}) {
      for (const wheel::Member& member : contents_.members) {
        if (member.binary && is_module(member.name(), *member.binary) == modules) add_root(member, modules);
      }
    }
    for (const std::string& name : options_.include) {
      if (is_windows()) include(name);
    }
    for (const std::string& pattern : options_.exclude) {
      if (!used_.contains(pattern)) graph_.warnings.push_back(unmatched(pattern));
    }
    for (const std::string& pattern : options_.bundle) {
      if (!used_to_bundle_.contains(pattern))
        graph_.warnings.push_back({Setting::bundle, " " + pattern + " matched nothing that would be left out"});
    }
    doubt_borrowed_paths();
  }

 private:
  bool is_windows() const { return graph_.format == binary::Format::pe; }

  bool is_wanted(const wheel::Member& member) const {
    if (wheel::has_library_name(member.name(), graph_.format)) return !is_windows() || options_.all_dlls;
    return is_windows() ? options_.all_programs && member.binary->program : !options_.libraries_only;
  }

  void add_root(const wheel::Member& member, bool module) {
    if (!catalog_.fits(*member.binary)) {
      if (module) graph_.warnings.push_back(member.name() + " is for another architecture, and is left as it is");
      return;
    }
    if (!module && !is_wanted(member)) return;
    Node& node = catalog_.member(member);
    if (module || node.parent == nullptr) graph_.roots.push_back(&node);
    walk(node);
  }

  void include(const std::string& name) {
    if (std::ranges::any_of(contents_.members, [&](const wheel::Member& member) {
          return to_lower(posix::name_of(member.name())) == to_lower(name);
        })) {
      return;
    }
    Need need{name};
    Node* node = locate_dll(need, nullptr, catalog_, options_);
    if (node == nullptr) {
      throw SettingError(
          {Setting::include, fmt::format(" {}: no such DLL for {} is in {}", name, join(graph_.archs, ", "),
                                         need.searched.empty() ? "the search path" : join(need.searched, ", "))},
          {"name its folder with ", Setting::dll_path});
    }
    graph_.roots.push_back(node);
    walk(*node);
  }

  void walk(Node& root) {
    std::deque<Node*> pending = {&root};
    for (; !pending.empty(); pending.pop_front()) {
      Node& node = *pending.front();
      if (!node.binary || !walked_.insert(&node).second) continue;
      for (const std::string& name : node.binary->needed) {
        if (node.need(name) != nullptr || !is_needed_here(node, name)) continue;
        Need need{name};
        if (Node* next = resolve(need, node)) pending.push_back(next);
        node.needs.push_back(std::move(need));
      }
    }
  }

  // A library was walked once, with the search paths of the first that loads it. Another root may offer none.
  void doubt_borrowed_paths() {
    for (Node& node : graph_.nodes) {
      for (Need& need : node.needs) {
        if (!need.borrowed || !node.in_wheel()) continue;
        const auto lends = [&](const Node* other) {
          return other->binary && search_path_leads(*other, need) && contains(other->closure(), &node);
        };
        need.found_by_loader = std::ranges::all_of(graph_.roots, [&](const Node* root) {
          const std::vector<const Node*> loaded = root->closure();
          return !contains(loaded, &node) || std::ranges::any_of(loaded, lends);
        });
      }
    }
  }

  bool is_needed_here(const Node& node, const std::string& name) const {
    // The C++ runtime only ever loads this one on Windows XP.
    if (is_windows())
      return to_lower(name) != "concrt140.dll" || !to_lower(posix::name_of(node.name)).starts_with("msvcp140");
    return std::ranges::any_of(graph_.archs, [&](const std::string& arch) {
      const binary::Binary* slice = node.binary->for_arch(arch);
      return slice != nullptr && contains(slice->needed, name);
    });
  }

  Node* resolve(Need& need, const Node& requester) {
    const std::string name = is_windows() ? to_lower(dll_file_name(need.name)) : need.name;
    const bool excluded =
        note_matches(options_.exclude, name, used_) || std::ranges::any_of(options_.provided, matcher(name));
    if (is_windows() ? windows_supplies(name, contents_.wheel->name()) : is_macos_path(name)) {
      need = {need.name, Need::State::system, nullptr, true};
    } else if (excluded) {
      need.state = Need::State::excluded;
    } else if ((is_windows() ? is_windows_driver(name) : is_second_python(name, requester)) &&
               !note_matches(options_.bundle, name, used_to_bundle_)) {
      need.state = is_windows() ? Need::State::driver : Need::State::python;
    } else {
      return is_windows() ? locate_dll(need, &requester, catalog_, options_)
                          : locate_dylib(need, requester, catalog_, options_);
    }
    return nullptr;
  }

  std::function<bool(const std::string&)> matcher(const std::string& name) const {
    return [this, &name](const std::string& pattern) {
      if (is_windows()) return glob_match(to_lower(pattern), to_lower(name));
      return (!pattern.empty() && name.find(pattern) != std::string::npos) || glob_match(pattern, name) ||
             glob_match(pattern, posix::name_of(name));
    };
  }

  // Whether any of the patterns matches. Those that do join `used`.
  bool note_matches(const Strings& patterns, const std::string& name, std::set<std::string>& used) const {
    const auto matches = matcher(name);
    for (const std::string& pattern : patterns) {
      if (matches(pattern)) used.insert(pattern);
    }
    return std::ranges::any_of(patterns, matches);
  }

  // A program may bring its own interpreter; a module runs in the user's.
  bool is_second_python(const std::string& name, const Node& requester) {
    const Node* root = &requester;
    while (root->parent != nullptr) root = root->parent;
    return is_python_dylib(name) && catalog_.has_machine() && is_module(root->name, *root->binary) &&
           catalog_.installed_named(posix::name_of(name), requester) == nullptr;
  }

  Message unmatched(const std::string& pattern) const {
    Strings names;
    for (const Node& node : graph_.nodes) {
      for (const Need& need : node.needs) add_unique(names, posix::name_of(need.name));
    }
    const auto longer =
        std::ranges::find_if(names, [&](const std::string& name) { return matcher(name)(pattern + "*"); });
    const auto near = longer != names.end() ? std::optional(*longer) : nearest(pattern, names);
    return {Setting::exclude, " " + pattern + " matched nothing", near ? "; the wheel needs " + *near : ""};
  }

  const wheel::Contents& contents_;
  Catalog& catalog_;
  const GraphOptions& options_;
  Graph& graph_;
  std::set<const Node*> walked_;
  std::set<std::string> used_;
  std::set<std::string> used_to_bundle_;
};

}  // namespace

const Need* Node::need(std::string_view needed) const {
  const auto found = std::ranges::find(needs, needed, &Need::name);
  return found == needs.end() ? nullptr : &*found;
}

std::string Node::chain(std::string_view needed) const {
  Strings names;
  if (!needed.empty()) names.emplace_back(needed);
  for (const Node* node = this; node != nullptr; node = node->parent) {
    names.push_back(node->parent == nullptr ? node->name : posix::name_of(node->name));
  }
  std::ranges::reverse(names);
  return join(names, " -> ");
}

std::vector<const Node*> Node::closure() const {
  std::vector<const Node*> nodes = {this};
  for (size_t next = 0; next < nodes.size(); ++next) {
    for (const Need& need : nodes[next]->needs) {
      if (need.node != nullptr && !contains(nodes, need.node)) nodes.push_back(need.node);
    }
  }
  return nodes;
}

Graph trace(const wheel::Contents& contents, const std::vector<const Package*>& packages, const FileSystem* files,
            const GraphOptions& options) {
  const packaging::WheelName& name = contents.wheel->name();
  Graph graph{.format = wheel::format_of(name),
              .archs = archs_of(name),
              .warnings = Messages(contents.warnings.begin(), contents.warnings.end())};
  if (graph.archs.empty()) {
    throw Error(name.to_string() + " has a platform tag that is not valid", "one looks like macosx_11_0_arm64");
  }
  Catalog catalog(contents, packages, files, graph);
  Tracer(contents, catalog, options, graph).run();
  return graph;
}

std::string why_left_out(const Need& need) {
  if (need.state == Need::State::python) return "it is Python itself, and a second copy crashes the first";
  return need.state == Need::State::driver ? driver_reason : excluded_reason;
}

}  // namespace wheelyard::audit::foreign
