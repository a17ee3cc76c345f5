#include "publish/wheelhouse_claims.hpp"

#include <algorithm>
#include <compare>
#include <utility>

#include "base/text/json.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/machines.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {

const IndexFile* Shelf::listed(const std::string& file_name) const {
  const auto files = projects.find(packaging::parse_distribution_name(file_name).project());
  const IndexFile* file = files == projects.end() ? nullptr : find_file(files->second, file_name);
  return file != nullptr && file->is_listed() ? file : nullptr;
}

std::string Shelf::identity_of(const IndexFile* file) const {
  const Claim* claim = file == nullptr ? nullptr : find_by(claims, &Claim::file, file->name);
  return claim == nullptr ? "" : claim->identity;
}

const IndexFile* Shelf::choice_for(const Claim& claim, const Claim::Need& need) const {
  if (!projects.contains(need.project)) return nullptr;
  const packaging::Interpreter interpreter{claim.python, claim.platform, packaging::Interpreter::newest_system, ""};
  const packaging::MarkerEnvironment markers = markers_of(interpreter);
  // The wheel itself, or one of its other needs, may pin the project.
  std::vector<const packaging::SpecifierSet*> limits;
  for (const Claim& other : claims) {
    const bool is_in_set = other.file == claim.file || find_by(claim.needs, &Claim::Need::identity, other.identity);
    const IndexFile* file = is_in_set ? listed(other.file) : nullptr;
    if (file == nullptr) continue;
    for (const packaging::Requirement& requirement : *file->requirements) {
      if (requirement.project() == need.project && requirement.may_apply(markers))
        limits.push_back(&requirement.specifiers);
    }
  }
  const auto is_better = [&](const packaging::WheelName& a, const packaging::WheelName& b) {
    if (a.version != b.version) return a.version > b.version;
    if (a.variant.empty() != b.variant.empty()) return b.variant.empty();
    const auto order = tag_rank(interpreter, a) <=> tag_rank(interpreter, b);
    return std::is_gt(std::is_eq(order) ? packaging::compare_build_tags(a.build, b.build) : order);
  };
  const IndexFile* best = nullptr;
  for (const IndexFile& file : projects.at(need.project)) {
    const auto admits = [&](const packaging::SpecifierSet* limit) { return limit->contains(file.wheel.version); };
    if (!file.is_listed() || file.is_sdist() || !can_install(interpreter, file) || !std::ranges::all_of(limits, admits))
      continue;
    // The cell's GPU is not known, except that the variant which it was tested with fits it.
    if (file.variant && identity_of(&file) != need.identity && find_by(claims, &Claim::identity, need.identity))
      continue;
    if (best == nullptr || is_better(file.wheel, best->wheel)) best = &file;
  }
  return best;
}

std::string format_manifest(const Shelf& shelf) {
  Files all;
  for (const auto& [project, files] : shelf.projects) append(all, files);
  sort_files(all);
  Json document = parse_json(format_files(all), "the wheelhouse's files");
  Json& claims = document["claims"] = Json::array();
  for (const Claim& claim : shelf.claims) {
    Json needs = Json::array();
    for (const Claim::Need& need : claim.needs)
      needs.push_back({{"project", need.project}, {"identity", need.identity}, {"at_run_time", need.at_run_time}});
    claims.push_back({{"file", claim.file},
                      {"owner", claim.owner},
                      {"stack_file", claim.stack_file},
                      {"identity", claim.identity},
                      {"python", claim.python},
                      {"platform", claim.platform},
                      {"needs", std::move(needs)}});
  }
  return dump_json(document, -1);
}

Shelf parse_manifest(std::string_view text, std::string_view what) {
  Shelf shelf;
  Files files = parse_files(text, what);
  decode_json(text, what, [&](const Json& document) {
    for (const Json& entry : document.value("claims", Json::array())) {
      Claim claim{entry.at("file"),
                  entry.at("owner"),
                  entry.at("stack_file"),
                  entry.at("identity"),
                  entry.at("python"),
                  entry.at("platform"),
                  {}};
      for (const Json& need : entry.at("needs"))
        claim.needs.push_back({need.at("project"), need.at("identity"), need.at("at_run_time")});
      if (find_by(files, &IndexFile::name, claim.file) != nullptr) shelf.claims.push_back(std::move(claim));
    }
  });
  for (IndexFile& file : files) {
    if (find_by(shelf.claims, &Claim::file, file.name) == nullptr)
      shelf.claims.push_back({.file = file.name, .owner = file.origin, .identity = file.sha256});
    shelf.projects[file.wheel.project()].push_back(std::move(file));
  }
  return shelf;
}

}  // namespace wheelyard::publish
