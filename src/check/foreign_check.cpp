#include "check/foreign_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "audit/foreign/catalog.hpp"
#include "audit/foreign/platform.hpp"
#include "audit/foreign/tags.hpp"
#include "base/text/posix_path.hpp"
#include "check/link_rules.hpp"

namespace wheelyard::check {
using namespace audit::foreign;  // SHIM
namespace {

std::string label_of(const Node& node) {
  return node.package == nullptr || node.package->project.empty() ? node.name
                                                                  : node.name + " (" + node.package->label + ")";
}

// MSVC writes a function's qualified name first, then "@@" and its signature.
std::string_view decorated_name(std::string_view symbol) {
  return symbol.starts_with('?') ? symbol.substr(0, symbol.find("@@")) : std::string_view();
}

class LinkChecker {
 public:
  LinkChecker(const wheel::Contents& contents, const Installation& installation, const Graph& graph,
              CheckResult& result)
      : contents_(contents), installation_(installation), graph_(graph), result_(result) {
    for (const Node* root : graph.roots) {
      if (!is_module(root->name, *root->binary) && !root->binary->program) continue;
      for (const Node* node : root->closure()) essential_.insert(node);
    }
  }

  void check(const Node& node) {
    ++result_.binaries;
    for (const Need& need : node.needs) check_need(node, need);
    Unverified unverified{contents_.wheel->file_name(), node.name};
    for (const std::string& arch : graph_.archs) {
      if (const binary::Binary* slice = node.binary->for_arch(arch)) check_imports(node, *slice, unverified);
    }
    if (!unverified.symbols.empty()) result_.unverified.push_back(std::move(unverified));
  }

 private:
  enum class Answer { no, maybe, yes };

  bool is_windows() const { return graph_.format == binary::Format::pe; }

  void report(bool is_error, Kind kind, const Node& node, const std::string& message, const Message& hint,
              std::optional<Diagnosis> diagnosis = {}) {
    if (!reported_.emplace(&node, message).second) return;
    result_.findings.push_back(
        {is_error, kind, contents_.wheel->file_name(), node.name, message, hint, std::move(diagnosis)});
  }

  bool python_loads_libraries() {
    return std::ranges::any_of(Strings{"add_dll_directory", "WinDLL", "CDLL", "LoadLibrary"},
                               [&](const std::string& word) { return python_.mentions(word); });
  }

  void check_need(const Node& node, const Need& need) {
    if (need.state == Need::State::missing) {
      const bool optional = contains(node.binary->optional_needs, need.name);
      report(!optional, Kind::library, node,
             fmt::format("needs {}, which nothing provides{}", need.name, optional ? "; it loads without it" : ""),
             missing_library_hint(installation_));
    } else if (need.state == Need::State::system && !need.found_by_loader) {
      report(false, Kind::library, node, "needs " + need.name + ", but its search path does not lead to /usr/lib",
             {Setting::repair, " names the system's library"});
    }
    if (need.node == nullptr) return;
    const Package* package = need.node->package;
    if (package != nullptr && !package->project.empty() && !installation_.is_required(*package) &&
        unrequired_.insert(package).second) {
      report(false, Kind::requirement, node,
             fmt::format("needs {} from {}, which the wheel does not require", need.name, package->label),
             unrequired_hint());
    }
    if (!need.found_by_loader) check_stray(node, need);
  }

  // Another package loads its own libraries when it is imported, and a loaded library is found by its name.
  void check_stray(const Node& node, const Need& need) {
    const bool elsewhere = !need.node->in_wheel();
    if (is_windows()) {
      if (elsewhere || !is_module(node.name, *node.binary) || python_loads_libraries()) return;
      report(true, Kind::library, node,
             fmt::format("needs {}, but nothing makes Windows look for it at {}", need.name, need.node->name),
             {Setting::repair, " adds its folder when the package is imported"});
      return;
    }
    const bool known_once_loaded = need.node->binary->soname == need.name;
    if (elsewhere && (known_once_loaded || need.node->package->project.empty())) return;
    const auto reaches = [&](const Node& other) {
      return std::ranges::any_of(other.needs,
                                 [&](const Need& way) { return way.found_by_loader && way.node == need.node; });
    };
    const bool may_work = need.borrowed || (known_once_loaded &&
                                            (std::ranges::any_of(graph_.nodes, reaches) || python_loads_libraries()));
    const bool must_work = essential_.contains(&node) && !may_work;
    report(must_work, Kind::library, node,
           fmt::format("needs {}, which does not lead to {}{}", need.name, label_of(*need.node),
                       must_work ? "" : "; it works only if that is loaded first"),
           {Setting::repair, " corrects the name"});
  }

  Answer exports(const Node& library, const std::string& arch, const std::string& symbol,
                 std::set<const Node*>& asked) {
    const binary::Binary* slice = library.binary->for_arch(arch);
    if (slice == nullptr || !asked.insert(&library).second) return Answer::no;
    if (const auto ordinal =
            is_windows() && symbol.starts_with('#') ? parse_unsigned(symbol.substr(1)) : std::nullopt) {
      return std::ranges::binary_search(slice->ordinals, *ordinal) ? Answer::yes : Answer::no;
    }
    const auto [names, is_new] = exported_.try_emplace(slice);
    for (size_t i = 0; is_new && i < slice->exports.size(); ++i) names->second.insert(slice->exports[i].name);
    if (names->second.contains(symbol)) return Answer::yes;
    Answer answer = Answer::no;
    for (const std::string& name : is_windows() ? Strings() : slice->reexported) {
      const Need* need = library.need(name);
      answer = std::max(answer, need && need->node ? exports(*need->node, arch, symbol, asked) : Answer::maybe);
    }
    return answer;
  }

  // Built with -undefined dynamic_lookup, a module takes such a symbol from whatever the process has loaded.
  bool is_in_process(const Node& node, const std::string& arch, const std::string& symbol) {
    if (symbol.starts_with("Py") || symbol.starts_with("_Py")) return true;
    std::set<const Node*> asked;
    return std::ranges::any_of(graph_.nodes, [&](const Node& other) {
      return &other != &node && exports(other, arch, symbol, asked) == Answer::yes;
    });
  }

  void check_imports(const Node& node, const binary::Binary& slice, Unverified& unverified) {
    const std::string& arch = slice.platform.arch;
    const auto leave_open = [&](const std::string& symbol, const std::string& library) {
      unverified.symbols.insert(symbol);
      unverified.libraries.insert(library);
    };
    for (const binary::Symbol& symbol : slice.imports) {
      if (symbol.weak) continue;
      ++result_.symbols;
      const binary::SymbolVersion* source = slice.version_of(symbol);
      if (source == nullptr) {
        if (!is_in_process(node, arch, symbol.name)) leave_open(symbol.name, "any library of the process");
        continue;
      }
      const Need* need = node.need(source->library);
      if (need == nullptr || need->state == Need::State::system || need->state == Need::State::missing) continue;
      if (need->node != nullptr && need->node->binary->for_arch(arch) == nullptr) {
        report(true, Kind::library, node,
               fmt::format("needs {}, which has no code for {}", label_of(*need->node), arch),
               "build that library for every architecture of the wheel");
        continue;
      }
      std::set<const Node*> asked;
      const Answer answer = need->node != nullptr ? exports(*need->node, arch, symbol.name, asked) : Answer::maybe;
      if (answer == Answer::maybe) leave_open(symbol.name, need->name);
      if (answer != Answer::no) continue;
      Diagnosis diagnosis = diagnose(symbol.name, *need->node, arch);
      const std::string message = fmt::format("needs {} from {}", diagnosis.readable, posix::name_of(need->name));
      report(true, Kind::symbol, node, message, rebuild_hint, std::move(diagnosis));
    }
  }

  Diagnosis diagnose(const std::string& symbol, const Node& library, const std::string& arch) {
    const auto [index, is_new] = indexes_.try_emplace(arch);
    for (const Node& node : graph_.nodes) {
      if (const binary::Binary* slice = is_new ? node.binary->for_arch(arch) : nullptr)
        index->second.add(label_of(node), *slice);
    }
    Diagnosis diagnosis = index->second.diagnose(symbol);
    if (diagnosis.cause != Diagnosis::Cause::unknown) return diagnosis;
    diagnosis.provider = label_of(library);
    if (is_windows() && symbol.starts_with('#')) diagnosis.readable = "ordinal " + symbol.substr(1);
    for (const binary::Symbol& other : library.binary->exports) {
      if (decorated_name(symbol).empty() || decorated_name(other.name) != decorated_name(symbol)) continue;
      diagnosis.cause = Diagnosis::Cause::signature_changed;
      diagnosis.nearest = diagnosis.nearest_symbol = other.name;
    }
    return diagnosis;
  }

  const wheel::Contents& contents_;
  const Installation& installation_;
  const Graph& graph_;
  CheckResult& result_;
  std::set<const Node*> essential_;  // loaded by a module or a program
  std::set<std::pair<const Node*, std::string>> reported_;
  std::set<const Package*> unrequired_;
  PythonCode python_{contents_};
  std::map<const binary::Binary*, std::unordered_set<std::string_view>> exported_;
  std::map<std::string, ExportIndex> indexes_;
};

}  // namespace

void check_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                 CheckResult& result) {
  if (archs_of(contents.wheel->name()).empty()) {
    result.findings.push_back({true, Kind::tag, contents.wheel->file_name(), "", "its platform tag is not valid",
                               "one looks like macosx_11_0_arm64"});
    return;
  }
  const std::vector<const Package*> others(installation.packages().begin() + 1, installation.packages().end());
  Graph graph = trace(contents, others, nullptr, {.all_dlls = true, .all_programs = true});
  // What is here is checked even if users are said to have it.
  for (Node& node : graph.nodes) {
    for (Need& need : node.needs) {
      const auto matches = [&](const std::string& pattern) {
        const std::string file =
            graph.format == binary::Format::pe ? dll_file_name(need.name) : posix::name_of(need.name);
        return glob_match(to_lower(pattern), to_lower(file)) || glob_match(pattern, need.name);
      };
      if (need.state == Need::State::missing && std::ranges::any_of(provided, matches))
        need.state = Need::State::excluded;
    }
  }
  LinkChecker checker(contents, installation, graph, result);
  for (const Node& node : graph.nodes) {
    if (node.in_wheel()) checker.check(node);
  }
}

}  // namespace wheelyard::check
