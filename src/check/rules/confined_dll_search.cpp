// A binary's DependentLoadFlags replace the places in which Python has Windows look for the DLLs that it imports. They
// must admit the place of each DLL that a wheel supplies.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// The values are those of LOAD_LIBRARY_SEARCH_*.
bool load_flags_hide(const Need& need) {
  constexpr uint16_t own_folder = 0x100;
  constexpr uint16_t added_folders = 0x400 | 0x1000;
  constexpr uint16_t any_place = 0x1f00;
  const binary::Binary& requester = *need.requester->binary;
  const uint16_t flags = requester.terms.search_flags;
  // The flags do not apply to a delay-loaded DLL, and a program's own folder is a place of another name.
  if ((flags & any_place) == 0 || requester.program || contains(requester.optional_needs, need.name)) return false;
  return (flags & added_folders) == 0 && !(need.found_by_loader && (flags & own_folder) != 0);
}

// Windows does not look for a DLL that the process has loaded already.
bool dll_may_be_loaded_already(const JudgedWheel& wheel, const Graph& graph, const Need& need) {
  const auto loads_it = [&](const Need& other) { return other.library == need.library && !load_flags_hide(other); };
  const auto mentioned = [&](const std::string& word) { return wheel.python_code_mentions(word); };
  return need.library->in_provider() || need.library->is_module() || std::ranges::any_of(graph.needs(), loads_it) ||
         std::ranges::any_of(Strings{"DLL(", "LoadLibrary", "load_library"}, mentioned);
}

}  // namespace

void confined_dll_search(const JudgedWheel& wheel, Reporter& report) {
  for (const auto& [graph, need] : wheel.needs) {
    if (need.library == nullptr || need.library->place.empty() || !load_flags_hide(need)) continue;
    const bool is_error =
        wheel.is_loaded_by_entry_point(graph, *need.requester) && !dll_may_be_loaded_already(wheel, graph, need);
    report.add(
        {.is_error = is_error,
         .kind = Kind::library,
         .file = need.requester->name,
         .message = fmt::format("needs {}, but its DependentLoadFlags, {:#x}, keep Windows from looking at {}{}",
                                need.name, need.requester->binary->terms.search_flags, wheel.label_of(*need.library),
                                is_error ? "" : "; it works only if that is loaded first"),
         .hint = {"link without /DEPENDENTLOADFLAG; ", Setting::repair, " clears a module's flags"}});
  }
}

}  // namespace wheelyard::check::rules
