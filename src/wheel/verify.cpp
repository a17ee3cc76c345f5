#include "wheel/verify.hpp"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "packaging/name.hpp"
#include "packaging/record.hpp"
#include "wheel/variant.hpp"

namespace wheelyard::wheel {
namespace {

bool hash_matches(const Contents& contents, const Member& member, std::string_view recorded) {
  if (member.sha256.empty() && member.damage) return true;  // that is reported as damage
  // Some tools pad the digest, which the specification forbids and installers accept.
  while (recorded.ends_with('=')) recorded.remove_suffix(1);
  for (const auto& [prefix, kind] : {std::pair{"sha384=", Hasher::Kind::sha384}, {"sha512=", Hasher::Kind::sha512}}) {
    if (!recorded.starts_with(prefix)) continue;
    return recorded == prefix + to_base64url(digest_of(*contents.open(member), kind));
  }
  return recorded == packaging::record_hash(member.sha256);
}

std::set<std::string> tag_names(const Strings& tag_sets) {
  // Each set can stand for thousands of tags. Past this many, sets are compared as they are written.
  constexpr size_t max_expanded = 16'384;
  std::set<std::string> names;
  size_t expanded = 0;
  for (const std::string& tag_set : tag_sets) {
    if (expanded > max_expanded) {
      names.insert(tag_set);
      continue;
    }
    try {
      for (const packaging::Tag& tag : packaging::Tag::parse_set(tag_set)) {
        names.insert(tag.to_string());
        ++expanded;
      }
    } catch (const Error&) {
      names.insert(tag_set);
    }
  }
  return names;
}

}  // namespace

bool is_record_file(const Wheel& wheel, std::string_view member) {
  if (!member.starts_with(wheel.dist_info())) return false;
  member.remove_prefix(wheel.dist_info().size());
  return member == "/RECORD" || member == "/RECORD.jws" || member == "/RECORD.p7s";
}

Strings record_faults(const Contents& contents) {
  const Wheel& wheel = *contents.wheel;
  const auto text = wheel.read(wheel.dist_info() + "/RECORD");
  if (!text) return {"RECORD is missing"};
  std::vector<packaging::RecordRow> rows;
  try {
    rows = packaging::parse_record(*text);
  } catch (const Error& error) {
    return {fmt::format("RECORD is malformed: {}", error.what())};
  }

  Strings faults;
  std::unordered_map<const zip::Entry*, const packaging::RecordRow*> listed;
  for (const packaging::RecordRow& row : rows) {
    const zip::Entry* entry = wheel.archive().find(row.path);
    if (entry == nullptr) entry = wheel.archive().find(replace_all(row.path, "\\", "/"));
    if (entry != nullptr) {
      listed.emplace(entry, &row);
    } else if (!row.path.ends_with('/')) {
      faults.push_back(fmt::format("RECORD lists {}, which is not in the wheel", row.path));
    }
  }
  for (const Member& member : contents.members) {
    if (is_record_file(wheel, member.name())) continue;
    const auto row = listed.find(member.entry);
    if (row == listed.end()) {
      faults.push_back(fmt::format("RECORD does not list {}", member.name()));
    } else if (!hash_matches(contents, member, row->second->hash)) {
      faults.push_back(fmt::format("RECORD has the wrong hash for {}", member.name()));
    } else if (!row->second->size.empty() && parse_unsigned(row->second->size) != member.entry->size) {
      faults.push_back(fmt::format("RECORD has the wrong size for {}", member.name()));
    }
  }
  return faults;
}

Strings naming_faults(const Wheel& wheel) {
  const packaging::WheelName& name = wheel.name();
  Strings faults;
  const auto add_mismatch = [&](std::string_view what, std::string_view in_name, std::string_view where,
                                std::string_view other) {
    faults.push_back(fmt::format("the file name has the {} '{}' but {} has '{}'", what, in_name, where, other));
  };
  const std::string project = wheel.metadata().get("Name").value_or("");
  if (packaging::normalize_name(project) != name.project()) add_mismatch("name", name.name, "METADATA", project);
  const std::string version = wheel.metadata().get("Version").value_or("");
  if (packaging::Version::try_parse(version) != name.version)
    add_mismatch("version", name.version.to_string(), "METADATA", version);
  if (!packaging::normalize_name(wheel.dist_info()).starts_with(name.project() + "-")) {
    add_mismatch("name", name.name, "the .dist-info folder", wheel.dist_info());
  }
  const std::string stem = wheel.dist_info().substr(0, wheel.dist_info().rfind('.'));
  const auto folder_version = packaging::Version::try_parse(stem.substr(stem.rfind('-') + 1));
  if (folder_version && folder_version != name.version)
    add_mismatch("version", name.version.to_string(), "the .dist-info folder", wheel.dist_info());
  const std::string build = wheel.wheel_file().get("Build").value_or(name.build);
  if (build != name.build) add_mismatch("build tag", name.build, "WHEEL", build);
  const std::set<std::string> declared = tag_names(wheel.wheel_file().get_all("Tag"));
  if (declared != tag_names({name.tag_set()})) add_mismatch("tags", name.tag_set(), "WHEEL", join(declared, ", "));
  const std::string format = wheel.wheel_file().get("Wheel-Version").value_or("");
  if (!format.starts_with("1.")) faults.push_back(fmt::format("WHEEL has the Wheel-Version '{}', not 1.x", format));
  try {
    read_variant(wheel);
  } catch (const Error& error) {
    faults.emplace_back(error.what());
  }
  return faults;
}

Strings verify(const Contents& contents) {
  Strings faults = naming_faults(*contents.wheel);
  append(faults, record_faults(contents));
  return faults;
}

Strings verify(const Wheel& wheel) {
  return verify(scan(wheel, {}));
}

}  // namespace wheelyard::wheel
