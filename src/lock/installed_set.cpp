#include "lock/installed_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/io/console.hpp"
#include "base/net/url.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "environment/install/requirement_lines.hpp"
#include "lock/answers.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::lock {
namespace {

using packaging::Requirement;
using Places = std::vector<packaging::IndexSettings>;

// They wait on the network, not on the processor.
constexpr unsigned wheels_fetched_at_once = 8;

std::string metadata_in(const fs::path& file) {
  const wheel::Wheel wheel(file);
  return wheel.read(wheel.dist_info() + "/METADATA").value();
}

// One set of settings for each index and each of the find-links.
Places each_place_of(const packaging::IndexSettings& indexes) {
  Places places;
  for (const std::string& link : indexes.find_links) {
    places.push_back({.find_links = {link}, .certificate = indexes.certificate, .no_index = true});
  }
  for (const std::string& url : indexes.indexes()) {
    places.push_back({.index_url = url, .certificate = indexes.certificate});
  }
  return places;
}

std::string question_about_requirements(const std::string& sha256) {
  return sha256 + "\nRequires-Dist";
}

}  // namespace

// One level of requirements at a time, so that all demands of a level count for the choice.
class InstalledSets::Walk {
 public:
  Walk(InstalledSets& sets, const SetQuery& query, const packaging::IndexSettings& indexes)
      : sets_(sets), query_(query), indexes_(indexes) {
    const packaging::Interpreter& target = query.target;
    markers_ = packaging::marker_environment({target.interpreter(), target.abi(), target.platform_tags().at(0)});
    for (const std::string& line : query.pins) {
      const Requirement pin = Requirement::parse(line);
      if (pin.specifiers.is_exact()) pins_[pin.project()] = pin.specifiers.clauses[0].operand;
    }
  }

  InstalledSet run() && {
    Strings supplied;
    for (const SetQuery::Supplied& wheel : query_.supplied) {
      supplied.push_back(wheel.project);
      chosen_[wheel.project] = {wheel.version, wheel.requirements};
    }
    for (const SetQuery::Supplied& wheel : query_.supplied) follow(wheel.project, wheel.extras);
    for (const std::string& line : query_.requirements) {
      const bool constrains = line.starts_with(environment::constraint_mark);
      auto requirement = environment::parse_requirement_line(replace_all(line, environment::constraint_mark, ""));
      if (!requirement || line.find(" --hash") != std::string::npos) {
        result_.conflicts.push_back("a requirement is a path, an option or has a hash");
        continue;
      }
      if (contains(supplied, requirement->project()))
        requirement = {requirement->name, requirement->extras, {}, {}, requirement->marker};
      if (applies(*requirement, "")) (constrains ? constraints_ : pending_).push_back(std::move(*requirement));
    }
    while (!pending_.empty()) take_level(std::exchange(pending_, {}));
    for (const Requirement& constraint : constraints_) note_if_unmet(constraint);
    return std::move(result_);
  }

 private:
  struct Chosen {
    std::string version;
    Strings requirements;
    std::set<std::string> followed;  // its extras, and "" for what it always requires
  };

  bool applies(const Requirement& requirement, const std::string& extra) {
    markers_["extra"] = extra;
    const auto holds = requirement.marker ? requirement.marker->evaluate(markers_) : std::optional(extra.empty());
    if (!holds) result_.gaps.push_back("only the machine can tell whether it needs " + requirement.to_string());
    return holds.value_or(false);
  }

  void follow(const std::string& project, Strings extras) {
    Chosen& chosen = chosen_.at(project);
    extras.emplace_back();
    for (const std::string& extra : extras) {
      if (!chosen.followed.insert(extra).second) continue;
      for (const std::string& line : chosen.requirements) {
        auto requirement = environment::parse_requirement_line(line);
        if (!requirement) result_.conflicts.push_back(fmt::format("{} has the requirement {}", project, line));
        if (requirement && applies(*requirement, extra)) pending_.push_back(std::move(*requirement));
      }
    }
  }

  void note_if_unmet(const Requirement& demand) {
    const auto chosen = chosen_.find(demand.project());
    if (chosen == chosen_.end()) return;
    const auto version = packaging::Version::try_parse(chosen->second.version);
    if (!demand.url.empty() || (version && !demand.specifiers.contains(*version))) {
      result_.conflicts.push_back(fmt::format("{} is not met by {}", demand.to_string(), chosen->second.version));
    }
  }

  // What to ask the indexes for; empty if the project is left out.
  std::string requirement_to_ask(const std::string& project, packaging::SpecifierSet wanted) {
    for (const Requirement& constraint : constraints_) {
      if (constraint.project() == project) append(wanted.clauses, constraint.specifiers.clauses);
    }
    const auto pinned = packaging::Version::try_parse(value_or(pins_, project));
    if (pinned && wanted.contains(*pinned)) return project + "===" + pinned->to_string();
    if (query_.takes_newest) return project + wanted.to_string();
    (pinned ? result_.conflicts : result_.gaps).push_back(project + " has no pin that fits");
    return {};
  }

  void take_level(const std::vector<Requirement>& demands) {
    std::map<std::string, packaging::SpecifierSet> wanted;
    for (const Requirement& demand : demands) {
      if (!demand.url.empty()) {
        result_.conflicts.push_back(demand.project() + " comes from a URL");
      } else if (!chosen_.contains(demand.project())) {
        append(wanted[demand.project()].clauses, demand.specifiers.clauses);
      }
    }
    Strings asked;
    for (const auto& [project, specifiers] : wanted) asked.push_back(requirement_to_ask(project, specifiers));
    std::erase(asked, "");
    append(result_.asked, asked);
    std::vector<std::optional<IndexWheel>> found(asked.size());
    Strings failures(asked.size());
    parallel_for(asked.size(), wheels_fetched_at_once, [&](size_t i) {
      try {
        found[i] = sets_.best_wheel(asked[i], query_, indexes_);
      } catch (const Error& error) {
        failures[i] = fmt::format("cannot get {}: {}", asked[i], error.what());
      }
    });
    for (size_t i = 0; i < asked.size(); ++i) {
      if (!failures[i].empty()) result_.failures.push_back(failures[i]);
      if (failures[i].empty() && !found[i]) result_.missing.push_back(asked[i]);
      if (!found[i] || found[i]->is_disputed) {
        result_.gaps.push_back(!failures[i].empty() ? failures[i]
                               : found[i]           ? "the indexes have several files for " + asked[i]
                                                    : "no index has a wheel for " + asked[i]);
      }
      if (!found[i] || (found[i]->is_disputed && !query_.takes_newest)) continue;
      chosen_[found[i]->project] = {found[i]->version, found[i]->requirements};
      result_.wheels.push_back(std::move(*found[i]));
    }
    for (const Requirement& demand : demands) {
      note_if_unmet(demand);
      if (chosen_.contains(demand.project())) follow(demand.project(), demand.extras);
    }
  }

  InstalledSets& sets_;
  const SetQuery& query_;
  const packaging::IndexSettings& indexes_;
  packaging::MarkerEnvironment markers_;
  std::map<std::string, std::string> pins_;
  std::map<std::string, Chosen> chosen_;
  std::vector<Requirement> pending_;
  std::vector<Requirement> constraints_;
  InstalledSet result_;
};

InstalledSet InstalledSets::find(const SetQuery& query, const packaging::IndexSettings& indexes) {
  return Walk(*this, query, indexes).run();
}

std::optional<Strings> InstalledSets::plain_pins(const environment::ResolveRequest& request) {
  SetQuery query{.target = request.target, .requirements = request.requirements, .takes_newest = true};
  std::erase(query.requirements, "--only-binary=:all:");
  for (const std::string& project : request.provided) query.supplied.push_back({project});
  const InstalledSet set = find(query, request.indexes);
  Strings pins = mapped(set.wheels, [](const IndexWheel& wheel) { return wheel.project + "==" + wheel.version; });
  std::ranges::sort(pins);
  return set.is_whole() ? std::optional(pins) : std::nullopt;
}

// The answer of one place. A remote one's is kept as lines: the time, and the fields of the wheel if it has one. An old
// answer still serves while the index cannot be read.
std::optional<source::BestWheel> InstalledSets::ask(const source::DistributionQuery& query, bool takes_recent_answer) {
  const std::string place = query.indexes.places().at(0);
  const packaging::Interpreter& target = query.target;
  const std::string question = join(Strings{"the best wheel", query.location, without_credentials(place), target.python,
                                            target.platform, target.effective_system_version()},
                                    "\n");
  const bool is_remote = local_path_of(place).empty();
  const Strings kept = is_remote && !fresh_
                           ? split_lines(remembered_answer(options_.cache, question).value_or("").value_or(""))
                           : Strings();
  const auto kept_answer = [&]() -> std::optional<source::BestWheel> {
    if (kept.size() != 6) return std::nullopt;
    return source::BestWheel{{kept[1], kept[2], kept[3], kept[4]}, kept[5] == "sdist"};
  };
  if (takes_recent_answer && !kept.empty() &&
      std::cmp_greater(parse_unsigned(kept[0]).value_or(0), unix_now() - environment::recent_answer_age.count())) {
    return kept_answer();
  }
  return answers_.get(question, [&] {
    FetchOptions options = options_;
    if (!kept.empty()) options.retries = 0;
    std::optional<source::BestWheel> best;
    try {
      best = source::find_best_wheel(query, options);
    } catch (const Error&) {
      if (kept.empty()) throw;
      return kept_answer();
    }
    Strings lines{std::to_string(unix_now())};
    if (best) {
      const source::Distribution& file = best->file;
      append(lines, {file.url, file.filename, file.version, file.sha256, best->has_newer_sdist ? "sdist" : "wheel"});
    }
    if (is_remote) remember_answer(options_.cache, question, join(lines, "\n"));
    return best;
  });
}

const std::optional<IndexWheel>& InstalledSets::best_wheel(const std::string& requirement, const SetQuery& query,
                                                           const packaging::IndexSettings& indexes) {
  const packaging::Interpreter& target = query.target;
  Strings key{requirement, target.python, target.platform, target.system_version,
              query.takes_recent_answers ? "recent" : "now"};
  append(key, indexes.places());
  return wheels_.get(join(key, "\n"), [&]() -> std::optional<IndexWheel> {
    std::vector<source::BestWheel> offers;
    for (const bool takes_recent_answer : {query.takes_recent_answers, false}) {
      for (const packaging::IndexSettings& place : offers.empty() ? each_place_of(indexes) : Places()) {
        const source::DistributionQuery one{.kind = source::DistributionQuery::Kind::wheel,
                                            .location = requirement,
                                            .target = target,
                                            .indexes = place};
        if (auto offer = ask(one, takes_recent_answer)) offers.push_back(std::move(*offer));
      }
    }
    // An index that refuses its reader looks like one that lacks the project, but a pin was on an index once.
    if (offers.empty() && requirement.find("===") != std::string::npos) throw Error("no index lists it");
    std::erase_if(offers, [](const source::BestWheel& offer) { return offer.file.filename.empty(); });
    if (offers.empty()) return std::nullopt;
    // A final release wins over any pre-release.
    const auto merit = [](const source::BestWheel& offer) {
      const auto version = packaging::Version::parse(offer.file.version);
      return std::pair(!version.is_prerelease(), version);
    };
    const source::Distribution& file = std::ranges::max_element(offers, {}, merit)->file;
    const bool is_disputed = std::ranges::any_of(offers, [&](const source::BestWheel& offer) {
      return offer.has_newer_sdist || (offer.file.version == file.version && offer.file.sha256 != file.sha256);
    });
    const fs::path& path = files_.get(file.sha256 + file.filename, [&] {
      if (query.announces_downloads && is_web_url(file.url) &&
          !fs::exists(options_.cache / "downloads" / file.sha256)) {
        console::message("Downloading " + file.filename);
      }
      return source::fetch_distribution(file, indexes, options_);
    });
    return IndexWheel{.project = packaging::project_required_by(requirement),
                      .version = file.version,
                      .path = path,
                      .sha256 = file.sha256,
                      .requirements = requirements_in(file.sha256, [&] { return metadata_in(path); }),
                      .is_disputed = is_disputed};
  });
}

Strings InstalledSets::requirements_in(const std::string& sha256, const std::function<std::string()>& read_metadata) {
  const std::string question = question_about_requirements(sha256);
  if (const auto kept = remembered_answer(options_.cache, question); kept && *kept && !fresh_)
    return split_lines(**kept);
  Strings lines = packaging::Metadata::parse(read_metadata()).get_all("Requires-Dist");
  remember_answer(options_.cache, question, join(lines, "\n"));
  return lines;
}

std::optional<Strings> InstalledSets::requirements_of_source(Sources& sources, const stack::PackageInCell& package) {
  const auto file = sources.locked(package);
  if (!file) return std::nullopt;
  if (sources.options().offline()) {
    const auto kept = sources.remembered(question_about_requirements(file->sha256));
    if (kept && *kept) return split_lines(**kept);
    if (!package.settings->source.local) return std::nullopt;
    return packaging::Metadata::parse(metadata_in(sources.fetch_file(package))).get_all("Requires-Dist");
  }
  // `lock` covers every cell, so it spares the downloads where the index has the metadata beside the wheel (PEP 658).
  if (sources.options().fresh() && is_web_url(file->url)) {
    const source::Distribution wheel{file->url, file->filename};
    if (const auto text = source::fetch_metadata(wheel, sources.query(package).indexes, options_)) {
      return packaging::Metadata::parse(*text).get_all("Requires-Dist");
    }
  }
  return requirements_in(file->sha256, [&] { return metadata_in(sources.fetch_file(package)); });
}

}  // namespace wheelyard::lock
