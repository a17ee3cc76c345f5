#include "source/distribution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/memo.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "source/index_page.hpp"
#include "zip/archive.hpp"

namespace wheelyard::source {
namespace {

using packaging::Requirement;
using packaging::Version;
using packaging::WheelName;

struct Candidate {
  Distribution file;
  size_t rank = 0;  // of its best tag; lower is better
  std::string build;
};

// The best file of each version that matches, and the other versions, which an error message lists.
struct SearchResult {
  std::map<Version, Candidate> fitting;
  std::map<Version, std::string> passed_over;  // each with the reason
  std::optional<Version> newest_sdist;         // of the final releases that match
};

// The version in NAME-VERSION.tar.gz. Older sdists have dashes in NAME, so each dash is tried. An empty `project`
// matches any name.
std::optional<Version> sdist_version(const std::string& filename, const std::string& project) {
  for (const std::string_view suffix : {".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz", ".tar"}) {
    if (!filename.ends_with(suffix)) continue;
    const std::string stem = filename.substr(0, filename.size() - suffix.size());
    for (size_t dash = stem.find('-'); dash != std::string::npos; dash = stem.find('-', dash + 1)) {
      if (!project.empty() && packaging::normalize_name(stem.substr(0, dash)) != project) continue;
      if (auto version = Version::try_parse(stem.substr(dash + 1))) return version;
    }
  }
  return std::nullopt;
}

size_t rank_of(const WheelName& name, const std::vector<packaging::Tag>& supported) {
  size_t rank = supported.size();
  for (const packaging::Tag& tag : name.tags()) {
    rank = std::min<size_t>(rank, std::ranges::find(supported, tag) - supported.begin());
  }
  return rank;
}

bool allows_python(const std::string& requires_python, const packaging::Interpreter& target) {
  try {
    // Any micro version will do, since the interpreter's is not known here.
    const Version version = Version::parse(target.python_version());
    return packaging::SpecifierSet::parse(requires_python).admits_series(version.release.at(0), version.release.at(1));
  } catch (const Error&) {
    return true;  // as in pip
  }
}

SearchResult search_indexes(const Requirement& requirement, const DistributionQuery& query,
                            const FetchOptions& options) {
  const bool wants_wheel = query.kind == DistributionQuery::Kind::wheel;
  // There are about a thousand, and a need may bring dozens of projects.
  static Memo<std::vector<packaging::Tag>> tags;
  const packaging::Interpreter& target = query.target;
  const std::vector<packaging::Tag>& supported = tags.get(
      wants_wheel ? join(Strings{target.python, target.platform, target.system_version, target.known_abi}, " ") : "",
      [&] { return wants_wheel ? target.tags() : std::vector<packaging::Tag>(); });
  const std::string project = requirement.project();
  SearchResult found;
  for (const IndexLink& link : project_links(project, query.indexes, options)) {
    Candidate candidate{
        {.url = without_credentials(link.url), .filename = file_name_of(link.url), .sha256 = link.sha256}};
    const auto wheel = WheelName::try_parse(candidate.file.filename);
    if (wheel && wheel->project() != project) continue;
    const std::optional<Version> version = wheel ? wheel->version : sdist_version(candidate.file.filename, project);
    if (!version) continue;
    candidate.file.version = version->to_string();
    if (wheel && wants_wheel) candidate = {candidate.file, rank_of(*wheel, supported), wheel->build};

    if (!requirement.specifiers.contains(*version)) {
      found.passed_over.emplace(*version, "");
    } else if (wheel.has_value() != wants_wheel) {
      if (!wheel && !link.yanked && !version->is_prerelease() && allows_python(link.requires_python, query.target)) {
        found.newest_sdist = std::max(found.newest_sdist, version);
      }
      found.passed_over.emplace(*version, wants_wheel ? " (only an sdist)" : " (only wheels)");
    } else if (wheel && candidate.rank == supported.size()) {
      found.passed_over[*version] = " (for other Pythons or platforms)";
    } else if (wheel && !wheel->variant.empty()) {
      // Which variant fits depends on a GPU, and a lock must not.
      found.passed_over[*version] = " (only wheel variants; name one by its URL)";
    } else if (!query.target.python.empty() && !allows_python(link.requires_python, query.target)) {
      found.passed_over[*version] = " (needs Python " + link.requires_python + ")";
    } else if (link.yanked && !requirement.specifiers.is_exact()) {
      found.passed_over[*version] = " (yanked)";
    } else {
      Candidate& best = found.fitting.try_emplace(*version, candidate).first->second;
      const bool later_build = packaging::compare_build_tags(candidate.build, best.build) > 0;
      if (candidate.rank < best.rank || (candidate.rank == best.rank && later_build)) best = candidate;
    }
  }
  return found;
}

Error no_match_error(const SearchResult& found, const DistributionQuery& query) {
  const Strings places = mapped(query.indexes.places(), without_credentials);
  Strings newest;
  for (auto other = found.passed_over.rbegin(); other != found.passed_over.rend() && newest.size() < 5; ++other) {
    newest.push_back(other->first.to_string() + other->second);
  }
  const std::string what = query.kind == DistributionQuery::Kind::sdist
                               ? "sdist"
                               : fmt::format("{}-{} wheel", query.target.abi(), query.target.platform);
  return Error(fmt::format("no {} matches \"{}\" in {}", what, query.location,
                           places.empty() ? "any index" : join(places, ", ")),
               newest.empty() ? "check the name, and `source-index` or your pip and uv settings"
                              : "the newest there are " + join(newest, ", "));
}

Distribution direct_distribution(const std::string& location, const DistributionQuery& query,
                                 const FetchOptions& options) {
  const bool is_url = has_scheme(location);
  const size_t fragment = is_url ? location.find("#sha256=") : std::string::npos;
  const std::string url = is_url ? location.substr(0, location.find('#')) : location;
  Distribution file{.url = without_credentials(url), .filename = file_name_of(url), .sha256 = to_lower(query.sha256)};
  if (file.sha256.empty() && fragment != std::string::npos) file.sha256 = location.substr(fragment + 8, 64);
  if (query.kind == DistributionQuery::Kind::wheel) {
    file.version = WheelName::parse(file.filename).version.to_string();
  } else if (const auto version = sdist_version(file.filename, "")) {
    file.version = version->to_string();
  }
  // A URL with credentials is downloaded now, because the result does not keep them.
  if (file.sha256.empty() || !is_url || file.url != url) file.sha256 = download(url, file.sha256, options).sha256;
  return file;
}

std::string with_index_credentials(const std::string& url, const packaging::IndexSettings& indexes) {
  if (!url.starts_with("http")) return url;
  Url file = Url::parse(url);
  for (const std::string& place : indexes.places()) {
    if (without_credentials(place) == place || Url::parse(place).origin() != file.origin()) continue;
    file.credentials = Url::parse(place).credentials;
    return file.to_string(true);
  }
  return url;
}

Download download_distribution(const Distribution& distribution, const packaging::IndexSettings& indexes,
                               FetchOptions options) {
  if (!indexes.certificate.empty()) options.certificate = indexes.certificate;
  return download(with_index_credentials(distribution.url, indexes), distribution.sha256, options);
}

Distribution best_of(const SearchResult& found, const Requirement& requirement, const DistributionQuery& query,
                     const FetchOptions& options) {
  const bool prerelease =
      query.prerelease || std::ranges::any_of(requirement.specifiers.clauses, [](const packaging::Specifier& clause) {
        const auto version = Version::try_parse(clause.operand);
        return clause.op != "!=" && version && version->is_prerelease();
      });
  const auto best = std::find_if(found.fitting.rbegin(), found.fitting.rend(),
                                 [&](const auto& entry) { return prerelease || !entry.first.is_prerelease(); });
  Distribution file = (best == found.fitting.rend() ? found.fitting.rbegin() : best)->second.file;
  const bool is_known = !file.sha256.empty() && (query.sha256.empty() || to_lower(query.sha256) == file.sha256);
  if (!is_known) {
    file.sha256 = query.sha256;
    file.sha256 = download_distribution(file, query.indexes, options).sha256;
  }
  return file;
}

// The digits of "abc1234", "gabc1234" or "gitabc1234".
std::optional<std::string> commit_in(std::string_view word) {
  word.remove_prefix(word.starts_with("git") ? 3 : word.starts_with('g') ? 1 : 0);
  if (word.size() < 7 || !is_hex(word)) return std::nullopt;
  return std::string(word);
}

std::optional<std::string> commit_in_module(const std::string& text) {
  for (const std::string& line : split_lines(text)) {
    const std::string_view name = trim(std::string_view(line).substr(0, line.find_first_of(":=")));
    if (!contains(Strings{"git_version", "git_revision", "commit_id", "__commit_id__", "__commit__"}, name)) continue;
    const Strings pieces = split(replace_all(line, "'", "\""), '"');
    if (auto commit = pieces.size() > 1 ? commit_in(pieces[1]) : std::nullopt) return commit;
  }
  return std::nullopt;
}

}  // namespace

Distribution find_distribution(const DistributionQuery& query, const FetchOptions& options) {
  const std::string& location = query.location;
  if (fs::path(location).is_absolute() || location.find("://") < location.find_first_of("@ ")) {
    return direct_distribution(location, query, options);
  }
  const Requirement requirement = Requirement::parse(location);
  if (!requirement.url.empty()) return direct_distribution(requirement.url, query, options);

  const SearchResult found = search_indexes(requirement, query, options);
  if (found.fitting.empty()) throw no_match_error(found, query);
  return best_of(found, requirement, query, options);
}

std::optional<BestWheel> find_best_wheel(const DistributionQuery& query, const FetchOptions& options) {
  const Requirement requirement = Requirement::parse(query.location);
  const SearchResult found = search_indexes(requirement, query, options);
  if (found.fitting.empty()) {
    const bool is_listed =
        std::ranges::any_of(found.passed_over, [](const auto& other) { return !other.second.empty(); });
    return is_listed ? std::optional(BestWheel()) : std::nullopt;
  }
  BestWheel best{best_of(found, requirement, query, options)};
  best.has_newer_sdist = found.newest_sdist && *found.newest_sdist > Version::parse(best.file.version);
  return best;
}

std::optional<std::string> fetch_metadata(const Distribution& wheel, const packaging::IndexSettings& indexes,
                                          const FetchOptions& options) {
  const std::string url = options.mirrored(with_index_credentials(wheel.url, indexes));
  if (!is_web_url(url) || !url.ends_with(".whl")) return std::nullopt;
  const http::Response response =
      http::send({.url = url + ".metadata", .retries = options.retries, .ca_file = indexes.certificate});
  return response.ok() && response.body.starts_with("Metadata-Version:") ? std::optional(response.body) : std::nullopt;
}

std::vector<Distribution> list_distributions(const DistributionQuery& query, const FetchOptions& options) {
  const SearchResult found = search_indexes(Requirement::parse(query.location), query, options);
  return mapped(found.fitting, [](const auto& entry) { return entry.second.file; });
}

fs::path fetch_distribution(const Distribution& distribution, const packaging::IndexSettings& indexes,
                            const FetchOptions& options) {
  return download_distribution(distribution, indexes, options).path;
}

std::optional<Version> version_of_file(const std::string& filename, const std::string& project) {
  const auto wheel = WheelName::try_parse(filename);
  if (!wheel) return sdist_version(filename, project);
  return wheel->project() == project ? std::optional(wheel->version) : std::nullopt;
}

std::optional<std::string> wheel_commit(const fs::path& wheel) {
  return with_context(wheel.filename().string(), [&]() -> std::optional<std::string> {
    const zip::Archive archive(std::make_shared<InputFile>(wheel));
    for (const zip::Entry& entry : archive.entries()) {
      const Strings parts = split(entry.name, '/');
      if (parts.size() != 2 || (parts[1] != "version.py" && parts[1] != "_version.py")) continue;
      if (auto commit = commit_in_module(archive.read(entry))) return commit;
    }
    for (const std::string& part : split(WheelName::parse(wheel.filename().string()).version.local, '.')) {
      if (auto commit = part.starts_with('g') ? commit_in(part) : std::nullopt) return commit;
    }
    return std::nullopt;
  });
}

}  // namespace wheelyard::source
