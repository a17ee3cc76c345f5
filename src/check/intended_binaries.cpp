#include "check/intended_binaries.hpp"

#include <algorithm>

#include "wheel/layout.hpp"

namespace wheelyard::check {
namespace {

bool is_named_or_marked_to_load(const JudgedWheel& wheel, const Library& library) {
  if (wheel::has_library_name(library.name, wheel.format)) return true;
  if (!audit::is_program(*library.binary)) return false;
  if (wheel.format == binary::Format::pe) return to_lower(library.name).ends_with(".exe");
  const wheel::Member* member = find_by(wheel.contents.members, &wheel::Member::name, library.name);
  return wheel::is_script(library.name) || (member->entry->mode & 0111) != 0;
}

}  // namespace

bool is_meant_to_load(const JudgedWheel& wheel, const Library& library) {
  return is_named_or_marked_to_load(wheel, library) || std::ranges::any_of(wheel.graphs, [&](const Graph& graph) {
           return std::ranges::any_of(graph.roots(), [&](const Library* root) {
             return root->in_wheel() && is_named_or_marked_to_load(wheel, *root) &&
                    contains(graph.closure(*root), &library);
           });
         });
}

}  // namespace wheelyard::check
