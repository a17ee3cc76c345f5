// A library that is installed must also be where the system's loader looks. Otherwise it is only found if something
// else has loaded it first: a provider does that when it is imported, and the wheel's own Python code or binaries may.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "check/rules/rules.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

bool is_loaded_by_command(const Graph& graph, const Library& library) {
  return std::ranges::any_of(graph.roots(), [&](const Library* root) {
    return audit::is_program(*root->binary) && wheel::is_script(root->name) && contains(graph.closure(*root), &library);
  });
}

bool python_code_may_load(const JudgedWheel& wheel, const Need& need) {
  if (wheel.format == binary::Format::elf) return wheel.python_code_mentions(need.name.substr(0, need.name.find('.')));
  return std::ranges::any_of(Strings{"add_dll_directory", "WinDLL", "CDLL", "LoadLibrary"},
                             [&](const std::string& word) { return wheel.python_code_mentions(word); });
}

// A PE file has no search path, so it is normal for Python code to name the folders. A DLL is also found beside the
// module that is being imported, and a program's DLL on PATH. So only a module's own imports can be judged.
bool windows_may_find(const JudgedWheel& wheel, const Need& need) {
  return wheel.format == binary::Format::pe && (!need.requester->is_module() || python_code_may_load(wheel, need));
}

Finding unreachable_finding(const JudgedWheel& wheel, const Need& need) {
  const auto finding = [&](const char* fault, const char* remedy) {
    const std::string target = need.library->in_wheel() ? need.library->name : wheel.label_of(*need.library);
    return Finding{.kind = Kind::library,
                   .file = need.requester->name,
                   .message = fmt::format("needs {}, {} {}", need.name, fault, target),
                   .hint = {Setting::repair, remedy}};
  };
  if (wheel.format == binary::Format::pe)
    return finding("but nothing makes Windows look for it at", " adds its folder when the package is imported");
  if (wheel.format == binary::Format::macho) return finding("which does not lead to", " corrects the name");
  return finding("but its search path does not lead to", " adds the search path");
}

}  // namespace

void unreachable_library(const JudgedWheel& wheel, Reporter& report) {
  std::set<const Library*> found_by_some_binary;
  for (const Graph& graph : wheel.graphs) {
    for (const Need& need : graph.needs()) {
      if (need.found_by_loader) found_by_some_binary.insert(need.library);
    }
  }
  for (const auto& [graph, need] : wheel.needs) {
    if (need.found_by_loader) continue;
    const Library& requester = *need.requester;
    if (need.state == Need::State::system) {
      report.warning(Kind::library, requester.name,
                     "needs " + need.name + ", but its search path does not lead to /usr/lib",
                     {Setting::repair, " names the system's library"});
    }
    // A plain folder stands for libraries that users have on their own search path.
    if (need.library == nullptr || need.library->place.empty() || windows_may_find(wheel, need)) continue;

    // No Python code runs before a command, so nothing can have loaded the library for it.
    const bool for_command = !need.via_inherited_path && is_loaded_by_command(graph, requester);
    if (!for_command && need.library->in_provider() && need.found_once_loaded) continue;
    // On Windows, the DLL that would load it first could not be found either.
    const bool loaded_first = wheel.format != binary::Format::pe && need.found_once_loaded &&
                              (found_by_some_binary.contains(need.library) || python_code_may_load(wheel, need));
    const bool may_work = need.via_inherited_path || loaded_first || !wheel.is_loaded_by_entry_point(graph, requester);
    Finding finding = unreachable_finding(wheel, need);
    finding.is_error = for_command || !may_work;
    if (!finding.is_error) finding.message += "; it works only if that is loaded first";
    report.add(std::move(finding));
  }
}

}  // namespace wheelyard::check::rules
