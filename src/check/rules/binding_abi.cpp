// pybind11 and nanobind keep their registry of C++ types under a name that spells out their ABI. A module that links to
// another package's bindings, but has another such name, knows none of that package's types.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void binding_abi(const JudgedWheel& wheel, Reporter& report) {
  std::map<const Library*, binary::BindingMarks> known;
  const auto marks_of = [&](const Library* library) -> const binary::BindingMarks& {
    const auto [entry, is_new] = known.try_emplace(library);
    if (is_new) entry->second = binding_marks_of(wheel, *library);
    return entry->second;
  };
  using Abis = std::set<std::string> binary::BindingMarks::*;
  const auto compare = [&](const Library* user, const Library* provider, const char* tool, Abis abis) {
    const std::set<std::string>& own = marks_of(user).*abis;
    if (own.empty()) return;
    const std::set<std::string>& other = marks_of(provider).*abis;
    if (other.empty() || std::ranges::find_first_of(own, other) != own.end()) return;
    report.warning(Kind::symbol, user->name,
                   fmt::format("has the {} ABI {}, but {} has {}, so they do not know each other's types", tool,
                               *own.begin(), wheel.label_of(*provider), *other.begin()),
                   fmt::format("build with the provider's {} headers, and with its compiler and C++ library", tool));
  };
  for (const Graph& graph : wheel.graphs) {
    if (std::ranges::none_of(graph.libraries(), &Library::in_provider)) continue;
    for (const Library* user : graph.libraries()) {
      if (!user->in_wheel() || !(user->is_module() || calls_python(*user->binary))) continue;
      for (const Library* provider : filtered(loaded_with(graph, *user), &Library::in_provider)) {
        if (!provider->is_module() && !calls_python(*provider->binary)) continue;
        compare(user, provider, "pybind11", &binary::BindingMarks::pybind11_abis);
        compare(user, provider, "nanobind", &binary::BindingMarks::nanobind_abis);
      }
    }
  }
}

}  // namespace wheelyard::check::rules
