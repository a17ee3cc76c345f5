// A module must not link to libpython, because many Pythons are built without it. A program that embeds Python may.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void libpython_link(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.tag_policy && wheel.tag_policy->libc == audit::Libc::android) return;  // there, modules must link to it
  for (const auto& [graph, need] : wheel.needs) {
    if (need.state != Need::State::python) continue;
    const Library& requester = *need.requester;
    report.add({.is_error = !audit::is_program(*requester.binary) && wheel.is_loaded_by_entry_point(graph, requester),
                .kind = Kind::library,
                .file = requester.name,
                .message = "needs " + need.name + ", which many Pythons do not have",
                .hint = {Setting::repair, " removes a module's link to libpython"}});
  }
}

}  // namespace wheelyard::check::rules
