#include "cli/against_flag.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <system_error>

#include "audit/providers/package.hpp"
#include "audit/providers/shippers.hpp"
#include "base/error.hpp"
#include "cache/cache_folder.hpp"
#include "lock/required_wheels.hpp"

namespace wheelyard::cli {
namespace {

using packaging::Requirement;

// Nothing for a path, even one that does not exist.
std::optional<Requirement> as_requirement(const fs::path& argument) {
  const std::string text = argument.string();
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(argument, ignored))) return std::nullopt;
  const size_t end = text.find_first_of("=<>!~[@ ");
  const std::string name = text.substr(0, end);
  if (name.find_first_of("/\\*:") != std::string::npos || (text.ends_with(".whl") && !contains(text, '@')))
    return std::nullopt;
  try {
    return Requirement::parse(text);
  } catch (const Error& error) {
    if (end == std::string::npos) return std::nullopt;
    throw UsageError("--against " + text + " is no file, folder or requirement: " + error.what(),
                     "give a path, or a requirement such as torch==2.14.1");
  }
}

// A name alone may be a mistyped folder, which must not fetch a stranger's project. So it counts only if the wheel
// requires that project, and then it means the versions that the wheel admits.
Requirement completed(Requirement requirement, const fs::path& wheel) {
  if (!requirement.specifiers.empty() || !requirement.url.empty() || !requirement.extras.empty()) return requirement;
  const wheel::Wheel opened(wheel);
  bool is_known = audit::is_known_framework(requirement.project());
  for (const Requirement& own : audit::active_requirements(opened.metadata(), opened.name())) {
    if (own.project() != requirement.project()) continue;
    is_known = true;
    append(requirement.extras, own.extras);
    append(requirement.specifiers.clauses, own.specifiers.clauses);
  }
  if (is_known) return requirement;
  throw UsageError(
      "cannot access " + requirement.name + ". No such file",
      "check the path given to --against; for a project in an index, add a version: " + requirement.name + "==VERSION");
}

// Where the cache cannot be written, downloads last as long as the command.
fs::path folder_for_downloads() {
  try {
    fs::path cache = cache::cache_folder();
    for (const char* part : {"downloads", "resolutions"}) const AtomicFile never_committed(cache / part / "a new file");
    return cache;
  } catch (const Error&) {
    static const TempDir spare;
    return spare.path();
  }
}

}  // namespace

std::vector<fs::path> resolve_against(const std::vector<fs::path>& against, const std::vector<fs::path>& wheels) {
  std::vector<fs::path> paths;
  std::vector<Requirement> requirements;
  for (const fs::path& argument : against) {
    if (auto requirement = as_requirement(argument)) {
      requirements.push_back(std::move(*requirement));
    } else {
      paths.push_back(argument);
    }
  }
  if (requirements.empty()) return paths;

  std::vector<fs::path> at_hand = wheels;
  append(at_hand, paths);
  const auto name_of = [](const fs::path& path) { return packaging::WheelName::try_parse(path.filename().string()); };
  const FetchOptions options{.cache = folder_for_downloads()};
  const packaging::IndexSettings indexes = packaging::user_index_settings();
  for (const fs::path& wheel : wheels) {
    const auto name = name_of(wheel);
    if (!name) continue;  // the command reports that
    lock::WheelsRequest request{{}, {}, *name, indexes};
    for (const Requirement& requirement : requirements) request.requirements.push_back(completed(requirement, wheel));
    for (const fs::path& path : at_hand) {
      const auto other = name_of(path);
      if (other && audit::install_together(*name, *other)) add_unique(request.at_hand, other->project());
    }
    for (const fs::path& path : lock::fetch_required_wheels(request, options)) {
      if (!contains(paths, path)) paths.push_back(path);
    }
  }
  return paths;
}

std::shared_ptr<const zip::ContentCache> user_content_cache() {
  try {
    return std::make_shared<zip::ContentCache>(cache::cache_folder());
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace wheelyard::cli
