#include "check/built_binaries.hpp"

#include <algorithm>
#include <map>

namespace wheelyard::check {
namespace {

BuiltBinary::Use use_of_root(const Library& root, binary::Format format) {
  if (root.is_module()) return BuiltBinary::Use::python;
  const binary::Binary& binary = *root.binary;
  const bool can_start = audit::is_program(binary) || (binary.making && binary.making->is_executable);
  return can_start && !wheel::has_library_name(root.name, format) ? BuiltBinary::Use::program
                                                                  : BuiltBinary::Use::unknown;
}

}  // namespace

std::vector<BuiltBinary> built_binaries(const JudgedWheel& wheel) {
  std::map<const Library*, BuiltBinary::Use> uses;
  for (const Graph& graph : wheel.graphs) {
    for (const Library* root : graph.roots()) {
      const BuiltBinary::Use use = use_of_root(*root, wheel.format);
      for (const Library* library : graph.closure(*root)) {
        BuiltBinary::Use& known = uses.try_emplace(library, use).first->second;
        if (known != use)
          known =
              std::max(known, use) == BuiltBinary::Use::python ? BuiltBinary::Use::python : BuiltBinary::Use::unknown;
      }
    }
  }
  std::vector<BuiltBinary> built;
  for (const Library* library : wheel.binaries) {
    for (const binary::Binary* slice : wheel.slices_of(*library)) {
      if (slice->making) built.push_back({*library, *slice, *slice->making, uses[library]});
    }
  }
  return built;
}

bool is_for_libc(const JudgedWheel& wheel, audit::Libc libc) {
  return wheel.tag_policy && wheel.tag_policy->libc == libc;
}

}  // namespace wheelyard::check
