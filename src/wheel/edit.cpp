#include "wheel/edit.hpp"

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "packaging/name.hpp"
#include "packaging/record.hpp"
#include "packaging/requirement.hpp"
#include "zip/writer.hpp"

namespace wheelyard::wheel {
namespace {

// A value that the user gave is a usage error if it does not parse.
template <class Parse>
auto parse_user_value(Parse&& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw UsageError(error.what(), error.hint());
  }
}

packaging::WheelName edited_name(packaging::WheelName name, const MetadataEdit& edit) {
  if (edit.name) {
    if (!packaging::is_valid_name(*edit.name)) {
      throw UsageError("'" + *edit.name + "' is not a valid project name", "use letters, digits and inner -, _ or .");
    }
    name.name = packaging::escape_name(*edit.name);
  }
  if (edit.version) name.version = parse_user_value([&] { return packaging::Version::parse(*edit.version); });
  if (edit.local_version) name.version = parse_user_value([&] { return name.version.with_local(*edit.local_version); });
  if (edit.build_tag) {
    name.build = *edit.build_tag;
    if (!name.build.empty() && (!glob_match("[0-9]*", name.build) || glob_match("*[!A-Za-z0-9_.]*", name.build))) {
      throw UsageError("'" + name.build + "' is not a valid build tag",
                       "start with a digit, then use letters, digits, _ or .");
    }
  }
  return name;
}

// Returns the patterns that matched nothing.
Strings edit_requirements(packaging::Metadata& metadata, const MetadataEdit& edit) {
  Strings unmatched;
  for (const std::string& pattern : edit.remove_requires) {
    if (packaging::remove_requirement(metadata, pattern) == 0) unmatched.push_back(pattern);
  }
  for (const std::string& text : edit.add_requires) {
    parse_user_value([&] { return packaging::Requirement::parse(text); });
    if (!contains(metadata.get_all("Requires-Dist"), trim(text))) metadata.add("Requires-Dist", trim(text));
  }
  for (const auto& [project, version] : edit.pins) packaging::pin_requirement(metadata, project, version);
  if (edit.floor) packaging::require_floor(metadata, *edit.floor);
  return unmatched;
}

// Extras often require their own project, as in `demo[a,b]; extra == "all"`. Such a requirement must follow a new name,
// and must still accept a new version.
void update_self_references(packaging::Metadata& metadata, const packaging::WheelName& old,
                            const std::optional<std::string>& name, const packaging::Version& version) {
  metadata.rewrite("Requires-Dist", [&](const std::string& text) {
    if (packaging::project_required_by(text) != old.project()) return text;
    packaging::Requirement requirement = packaging::Requirement::parse(text);
    if (!requirement.specifiers.contains(old.version) || requirement.specifiers.contains(version)) {
      return name.value_or(requirement.name) + text.substr(requirement.name.size());
    }
    requirement.name = name.value_or(requirement.name);
    requirement.specifiers = {{{"==", version.to_string()}}};
    return requirement.to_string();
  });
}

// Updates only the rows of changed members, so that a wrong row of another member is still found by verification.
void amend_record(const Wheel& wheel, const Rewrite& rewrite, zip::Amendment& amendment) {
  const std::string record = wheel.dist_info() + "/RECORD";
  std::vector<packaging::RecordRow> rows;
  try {
    rows = packaging::parse_record(wheel.read(record).value_or(""));
  } catch (const Error&) {
    return;
  }
  for (packaging::RecordRow& row : rows) {
    row.path = rewrite.new_name(row.path);
    if (!amendment.contents.contains(row.path)) continue;
    row.hash = packaging::record_hash(sha256(amendment.contents.at(row.path)));
    row.size = std::to_string(amendment.contents.at(row.path).size());
  }
  amendment.contents[rewrite.new_name(record)] = packaging::write_record(rows);
}

}  // namespace

PlannedEdit plan_edit(const Wheel& wheel, const MetadataEdit& edit) {
  const packaging::WheelName name = edited_name(wheel.name(), edit);
  PlannedEdit plan{{name.to_string()}};
  const std::string version = name.version.to_string();
  const bool new_version = version != wheel.name().version.to_string();

  // Installers accept any spelling of the folder, but PyPI only that of the file's name.
  const std::string stem = name.name + "-" + version;
  const std::string dist_info = stem + ".dist-info";
  if (dist_info != wheel.dist_info()) {
    for (const auto& [from, to] : {std::pair{wheel.dist_info(), dist_info}, {wheel.data_folder(), stem + ".data"}}) {
      for (const zip::Entry& entry : wheel.archive().entries()) {
        if (entry.name.starts_with(from + "/")) plan.rewrite.renamed[entry.name] = to + entry.name.substr(from.size());
      }
    }
  }

  packaging::Metadata metadata = wheel.metadata();
  with_context(wheel.file_name(), [&] {
    if (edit.name) metadata.set("Name", *edit.name);
    if (edit.name || new_version) update_self_references(metadata, wheel.name(), edit.name, name.version);
    if (new_version || (edit.version && metadata.get("Version") != version)) metadata.set("Version", version);
    plan.unmatched_removals = edit_requirements(metadata, edit);
  });
  if (metadata.to_string() != wheel.metadata().to_string())
    plan.rewrite.set_text(dist_info + "/METADATA", metadata.to_string());

  if (name.build != wheel.name().build) {
    packaging::Metadata fields = wheel.wheel_file();
    fields.remove("Build");
    if (!name.build.empty()) fields.add("Build", name.build);
    plan.rewrite.set_text(dist_info + "/WHEEL", fields.to_string());
  }
  plan.changes_anything = !plan.rewrite.files.empty() || !plan.rewrite.renamed.empty();
  return plan;
}

fs::path edit_wheel(const Wheel& wheel, const MetadataEdit& edit, const fs::path& folder, unsigned threads) {
  const PlannedEdit plan = plan_edit(wheel, edit);
  return write_wheel(scan(wheel, {.threads = threads}), plan.rewrite, folder, {.threads = threads});
}

Wheel as_if_edited(const Wheel& wheel, const MetadataEdit& edit) {
  const Rewrite rewrite = plan_edit(wheel, edit).rewrite;
  zip::Amendment amendment{rewrite.renamed};
  for (const auto& [name, file] : rewrite.files) {
    amendment.contents[name] = file.content->read(0, file.content->size(), name);
  }
  amend_record(wheel, rewrite, amendment);
  return {wheel.path().parent_path() / rewrite.file_name, zip::amended(wheel.archive(), amendment)};
}

}  // namespace wheelyard::wheel
