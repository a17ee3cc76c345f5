#include <fmt/core.h>

#include "base/text/json.hpp"
#include "repair/repair.hpp"

namespace wheelyard::repair {
namespace {

void describe_changes(const binary::Changes& changes, bool macos, Strings& lines) {
  if (changes.soname) lines.push_back((macos ? "  set the install name to " : "  set SONAME to ") + *changes.soname);
  if (changes.widen_search) lines.emplace_back("  clear DependentLoadFlags");
  for (const auto& [from, to] : changes.renamed_needs)
    lines.push_back(fmt::format("  need {} instead of {}", to, from));
  for (const std::string& name : changes.removed_needs) lines.push_back("  no longer need " + name);
  if (!changes.search_path) return;
  const char* elf_entry = changes.as_runpath ? "RUNPATH" : "RPATH";
  lines.push_back(changes.search_path->empty()
                      ? "  clear the search path"
                      : fmt::format("  set {} to {}", macos ? "LC_RPATH" : elf_entry, join(*changes.search_path, ":")));
}

Json changes_json(const binary::Changes& changes) {
  Json json = {{"soname", or_null(changes.soname)},
               {"renamed_needs", changes.renamed_needs},
               {"removed_needs", changes.removed_needs},
               {"search_path", or_null(changes.search_path)}};
  if (changes.widen_search) json["clear_dependent_load_flags"] = true;
  return json;
}

}  // namespace

Strings describe_plan(const Plan& plan, bool every_edit) {
  const bool macos = plan.policy.starts_with("macosx_");
  Strings lines;
  for (const Graft& graft : plan.grafts) {
    lines.push_back(fmt::format("bundle {} as {}", graft.source, graft.member));
    if (!every_edit) continue;
    lines.push_back("  for " + graft.chain);
    describe_changes(graft.changes, macos, lines);
  }
  for (const Link& link : plan.links)
    lines.push_back(fmt::format("link to {} of {} {}", link.path, link.project, link.version));
  for (const std::string& pin : plan.pins) lines.push_back("require " + pin);
  for (const LeftOut& library : plan.left_out)
    lines.push_back(fmt::format("leave out {}: {}", library.needed, library.reason));
  for (const BinaryEdit& edit : plan.edits) {
    for (const std::string& entry : edit.removed_entries)
      lines.push_back(fmt::format("remove '{}' from the search path of {}", entry, edit.member));
    if (edit.moved_to) lines.push_back(fmt::format("move {} to {}, and leave a launcher", edit.member, *edit.moved_to));
    if (edit.changes.mend_signature) lines.push_back("sign " + edit.member + ", which has no valid signature");
    if (!every_edit) continue;
    lines.push_back("patch " + edit.member);
    describe_changes(edit.changes, macos, lines);
  }
  for (const PythonEdit& edit : plan.python_edits) {
    const std::string folders = edit.folders.empty() ? "their own folders" : join(edit.folders, ", ");
    lines.push_back(fmt::format("make {} look for DLLs in {}", edit.member, folders));
    for (const std::string& path : edit.preloaded) lines.push_back("  and load " + path + ", which is delay-loaded");
  }
  return lines;
}

Json result_json(const Result& result, const audit::SettingNames& names) {
  const Plan& plan = result.plan;
  Json json = {{"input", result.input.string()},
               {"output", result.output.string()},
               {"pure", result.pure},
               {"policy", result.pure ? Json() : Json(plan.policy)}};
  for (const char* key : {"bundled", "patched", "linked", "left_out", "loaders"}) json[key] = Json::array();
  for (const Graft& graft : plan.grafts) {
    json["bundled"].push_back({{"library", graft.needed},
                               {"source", graft.source},
                               {"sha256", graft.sha256},
                               {"member", graft.member},
                               {"chain", graft.chain},
                               {"changes", changes_json(graft.changes)}});
  }
  for (const BinaryEdit& edit : plan.edits) {
    json["patched"].push_back({{"member", edit.member},
                               {"moved_to", or_null(edit.moved_to)},
                               {"changes", changes_json(edit.changes)},
                               {"removed_search_entries", edit.removed_entries}});
    if (edit.changes.mend_signature) json["patched"].back()["changes"]["mend_signature"] = true;
  }
  for (const Link& link : plan.links) {
    json["linked"].push_back(
        {{"library", link.needed}, {"project", link.project}, {"version", link.version}, {"path", link.path}});
  }
  for (const LeftOut& library : plan.left_out)
    json["left_out"].push_back({{"library", library.needed}, {"reason", library.reason}});
  for (const PythonEdit& edit : plan.python_edits) {
    json["loaders"].push_back({{"member", edit.member}, {"folders", edit.folders}, {"preloaded", edit.preloaded}});
  }
  json["pins"] = plan.pins;
  json["warnings"] = mapped(plan.warnings, [&](const Message& warning) { return warning.spell(names); });
  return json;
}

}  // namespace wheelyard::repair
