#include "lock/required_wheels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/file_state.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "environment/install/resolver.hpp"
#include "environment/provision/python.hpp"
#include "source/distribution.hpp"
#include "source/index_page.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::lock {
namespace {

using packaging::Interpreter;
using packaging::Requirement;
using packaging::Version;

// The tag gives the oldest system that the wheel runs on, and its requirements may well need a newer one.
Interpreter on_platform_of(Interpreter python, const std::string& tag) {
  const Host& host = this_host();
  python.platform = tag == "any" ? host.system + "_" + host.arch : packaging::platforms_for(tag).front();
  if (python.platform.starts_with("linux_"))
    python.platform.replace(0, 5, host.system == "musllinux" ? "musllinux" : "manylinux");
  const Strings parts = split(tag, '_');
  const auto oldest = parts.size() > 3 ? Version::try_parse(parts[1] + "." + parts[2]) : std::nullopt;
  if (oldest && *oldest > Version::parse(python.effective_system_version()))
    python.system_version = oldest->to_string();
  return python;
}

std::optional<Version> newest_release_for(const Interpreter& target, const Requirement& requirement,
                                          const std::vector<source::IndexLink>& links) {
  std::optional<Version> newest;
  for (const source::IndexLink& link : links) {
    const auto name = packaging::WheelName::try_parse(file_name_of(link.url));
    if (name && name->project() == requirement.project() && requirement.specifiers.contains(name->version) &&
        (requirement.specifiers.is_exact() || !name->version.is_prerelease()) &&
        std::ranges::any_of(name->tags(), [&](const packaging::Tag& tag) { return target.accepts(tag); })) {
      newest = std::max(newest.value_or(name->version), name->version);
    }
  }
  return newest;
}

// A wheel for several Pythons is judged with one for which the first requirement has its newest release: this machine's
// if that will do, or else the oldest.
Interpreter target_beside(const WheelsRequest& request, const FetchOptions& options) {
  std::vector<Interpreter> targets;
  for (const packaging::Tag& tag : request.beside.tags()) {
    if (tag.python == "py2" || tag.platform != request.beside.platforms.front()) continue;
    for (const Interpreter& python : packaging::pythons_for(tag))
      targets.push_back(on_platform_of(python, tag.platform));
  }
  if (targets.empty()) throw Error(request.beside.to_string() + " is for no Python 3", "give --against a path");
  if (targets.size() == 1) return targets.front();
  if (const auto own = environment::try_find_host_python(""))
    std::ranges::stable_partition(targets, [&](const Interpreter& target) { return target.python == own->name; });
  const Requirement& first = request.requirements.front();
  const auto links = first.url.empty() ? source::project_links(first.project(), request.indexes, options)
                                       : std::vector<source::IndexLink>{{first.url, "", "", false}};
  return std::ranges::max(targets, {},
                          [&](const Interpreter& target) { return newest_release_for(target, first, links); });
}

// Follows the requirements through the metadata of the wheels themselves, with the target's markers. The resolver only
// supplies the versions, because pip evaluates markers for this machine.
class RequiredWheelFinder {
 public:
  RequiredWheelFinder(const WheelsRequest& request, const FetchOptions& options)
      : request_(request), options_(options), target_(target_beside(request, options)) {}

  std::vector<source::Distribution> find() {
    resolve_versions();
    for (const Requirement& requirement : request_.requirements) consider(requirement, "", "--against");
    for (; !pending_.empty(); pending_.pop_front()) add(pending_.front().first, pending_.front().second);
    return files_;
  }

 private:
  struct Chosen {
    Version version;
    packaging::Metadata metadata;
    std::set<std::string> extras;
  };

  void resolve_versions() {
    // pip would look for this system's requirements among the other's wheels.
    const bool is_own_system = target_.is_this_platform();
    if (!is_own_system && !find_program("uv")) return;
    Strings lines = mapped(request_.requirements, &Requirement::to_string);
    lines.emplace_back("--only-binary=:all:");
    try {
      const environment::ResolveRequest request{lines, request_.at_hand, target_, request_.indexes};
      for (const std::string& pin : environment::resolve_requirements(request, options_))
        pins_[packaging::project_required_by(pin)] = pin;
    } catch (const Error& error) {
      // uv knows only some versions of other systems. Without pins, the newest releases are taken if they agree.
      if (is_own_system) {
        throw Error(error.what(),
                    "check the requirement given to --against, and the indexes that pip or uv is set to use");
      }
    }
  }

  void consider(Requirement requirement, const std::string& extra, const std::string& requirer) {
    packaging::MarkerEnvironment environment =
        packaging::marker_environment({target_.interpreter(), target_.abi(), target_.platform_tags().at(0)});
    environment["extra"] = extra;
    if (!requirement.may_apply(environment) || contains(request_.at_hand, requirement.project())) return;
    pending_.emplace_back(std::move(requirement), requirer);
  }

  void add(const Requirement& requirement, const std::string& requirer) {
    const std::string project = requirement.project();
    auto chosen = chosen_.find(project);
    if (chosen == chosen_.end()) chosen = chosen_.emplace(project, fetch(requirement)).first;
    if (!requirement.specifiers.contains(chosen->second.version)) {
      throw Error(fmt::format("{} asks for {}, but another requirement led to {} {}", requirer, requirement.to_string(),
                              project, chosen->second.version.to_string()),
                  "give --against a version of " + project + " that suits both, before the others");
    }
    Strings extras = requirement.extras;
    extras.emplace_back();
    for (const std::string& extra : extras) {
      if (!chosen->second.extras.insert(extra).second) continue;
      for (Requirement& next : packaging::requirements_of(chosen->second.metadata))
        consider(std::move(next), extra, project);
    }
  }

  Chosen fetch(const Requirement& requirement) {
    source::DistributionQuery query{source::DistributionQuery::Kind::wheel, requirement.url, "", target_,
                                    request_.indexes};
    if (query.location.empty()) {
      // Without a pin, all that is known of the project so far counts.
      packaging::SpecifierSet limits;
      for (const auto& [other, requirer] : pending_) {
        if (other.project() == requirement.project()) append(limits.clauses, other.specifiers.clauses);
      }
      query.location = value_or(pins_, requirement.project(), requirement.name + limits.to_string());
    }
    const source::Distribution& file = files_.emplace_back(source::find_distribution(query, options_));
    if (is_web_url(file.url) && !fs::exists(options_.cache / "downloads" / file.sha256))
      console::message("Downloading " + file.filename);
    const wheel::Wheel wheel(source::fetch_distribution(file, request_.indexes, options_));
    return {wheel.name().version, wheel.metadata(), {}};
  }

  const WheelsRequest& request_;
  const FetchOptions& options_;
  Interpreter target_;
  std::map<std::string, std::string> pins_;
  std::deque<std::pair<Requirement, std::string>> pending_;  // each with what asks for it
  std::map<std::string, Chosen> chosen_;
  std::vector<source::Distribution> files_;
};

// Asking an index about thirty projects takes longer than a cached check, so its answers are reused as long as the
// resolver's are. A change to an index in a local folder ends that at once.
fs::path answers_path(const WheelsRequest& request, const fs::path& cache) {
  Strings key = mapped(request.requirements, &Requirement::to_string);
  append(key, request.at_hand);
  append(key, mapped(request.beside.tags(), &packaging::Tag::to_string));
  for (const std::string& place : request.indexes.places()) {
    key.push_back(place);
    const fs::path folder = local_path_of(place);
    if (folder.empty()) continue;
    key.push_back(os::state_of(folder / "").stamp());
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
      key.push_back(os::state_of(entry.path()).stamp() + os::state_of(entry.path() / "index.html").stamp());
  }
  // Such as UV_EXCLUDE_NEWER, or PIP_CONSTRAINT with its file.
  for (const auto& [name, value] : current_variables()) {
    if (!matches_any({"PIP_*", "UV_*"}, name)) continue;
    key.push_back(name + "=" + value +
                  (matches_any({"*_CONSTRAINT", "*_OVERRIDE"}, name) ? try_read_file(value).value_or("") : ""));
  }
  return cache / "resolutions" / ("wheels-" + sha256_hex(join(key, "\n")).substr(0, 32));
}

std::optional<std::vector<source::Distribution>> read_answers(const fs::path& path) {
  const int64_t age = unix_now() - os::state_of(path).modified / 1'000'000'000;
  const std::string stored = try_read_file(path).value_or("");
  const auto text = without_checksum(stored);
  if (!text || age < 0 || age >= environment::ResolveRequest{}.max_age.count()) return std::nullopt;
  std::vector<source::Distribution> files;
  for (const std::string& line : split_lines(*text)) {
    const std::string url = line.substr(std::min(line.size(), line.find(' ') + 1));
    files.push_back({url, file_name_of(url), "", line.substr(0, line.find(' '))});
  }
  return files;
}

}  // namespace

std::vector<fs::path> fetch_required_wheels(const WheelsRequest& request, const FetchOptions& options) {
  const fs::path answers = answers_path(request, options.cache);
  auto files = read_answers(answers);
  if (!files) {
    files = RequiredWheelFinder(request, options).find();
    const Strings lines = mapped(*files, [](const source::Distribution& file) { return file.sha256 + " " + file.url; });
    write_file_atomic(answers, with_checksum(join(lines, "\n")));
  }
  return mapped(*files, [&](const source::Distribution& file) {
    const fs::path local = local_path_of(file.url);
    return local.empty() ? source::fetch_distribution(file, request.indexes, options) : local;
  });
}

}  // namespace wheelyard::lock
