#include "stack/source_spec.hpp"

#include <algorithm>

#include "base/net/url.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::stack {
namespace {

bool starts_as_path(std::string_view text) {
  return is_absolute_on_any_system(text) || matches_any({".", "..", ".[/\\]*", "..[/\\]*", "~/*"}, text);
}

// Git's "user@host:path". A ref cannot have a colon.
bool is_scp_like(std::string_view text) {
  return text.find(':') < text.find('/') && !starts_as_path(text);
}

bool names_an_archive(std::string_view text) {
  return matches_any({"*.whl", "*.zip", "*.tgz", "*.tar", "*.tar.gz", "*.tar.bz2", "*.tar.xz", "*.tar.zst"}, text);
}

bool is_local(const Source& source) {
  if (source.kind == Source::Kind::path) return true;
  if (has_scheme(source.location)) return false;
  if (source.kind == Source::Kind::git) return !is_scp_like(source.location);
  return starts_as_path(source.location) || names_an_archive(source.location);
}

// The position of the "@" in URL@REF. One that follows a user name in the URL does not count.
size_t ref_separator(std::string_view spec) {
  if (has_scheme(spec)) return spec.find('@', spec.find('/', spec.find("://") + 3));
  return spec.find('@', is_scp_like(spec) ? spec.find(':') : 0);
}

// The URL of OWNER/NAME on the same host as `repository`.
std::string sibling_repository(const std::string& repository, std::string_view owner_and_name) {
  const size_t name = repository.find_last_of('/', repository.size() - 2);
  const size_t owner = name == repository.npos || name == 0 ? repository.npos : repository.find_last_of("/:", name - 1);
  if (owner == repository.npos || std::ranges::count(owner_and_name, '/') != 1) {
    throw UsageError("cannot tell which repository '" + std::string(owner_and_name) + "' is",
                     "give its whole URL, or start a path with ./");
  }
  return repository.substr(0, owner + 1) + std::string(owner_and_name);
}

void replace_source(Source& source, Source::Kind kind, std::string_view location) {
  source.kind = kind;
  source.location = location;
  source.sha256.clear();
}

void use_git(Source& source, std::string_view url, std::string_view ref) {
  if (url.empty()) {
    throw UsageError("the package has no `git` key, so it has no ref '" + std::string(ref) + "'",
                     "write URL@REF, wheel, or a path that starts with ./");
  }
  source.repository = url;
  replace_source(source, Source::Kind::git, source.repository);
  source.ref = ref;
  source.pin = {};
}

void apply_spec(Draft& draft, std::string_view spec, const fs::path& root) {
  Source& source = draft.source;
  const size_t at = ref_separator(spec);
  if (spec == "pinned") {
    if (source.pin.empty() || source.repository.empty()) {
      throw UsageError("the package has no pin", "give it `git` and `pin` in the stack file, or name a ref");
    }
    replace_source(source, Source::Kind::git, source.repository);
    source.ref.clear();
  } else if (spec == "wheel") {
    if (source.kind == Source::Kind::wheel) return;
    const std::string& project = draft.rename.empty() ? draft.name : draft.rename;
    replace_source(source, Source::Kind::wheel, draft.wheel_requirement.empty() ? project : draft.wheel_requirement);
  } else if (spec.starts_with("wheel:")) {
    replace_source(source, Source::Kind::wheel, spec.substr(6));
  } else if (names_an_archive(spec)) {
    replace_source(source, spec.ends_with(".whl") ? Source::Kind::wheel : Source::Kind::sdist, spec);
  } else if (starts_as_path(spec) && (at == spec.npos || fs::exists(path_from(root, spec)))) {
    replace_source(source, Source::Kind::path, spec);
  } else if (const std::string_view url = spec.substr(0, at);
             starts_as_path(url) || has_scheme(url) || is_scp_like(url)) {
    use_git(source, url, at == spec.npos ? "" : spec.substr(at + 1));
  } else if (at != spec.npos) {
    use_git(source, sibling_repository(source.repository, url), spec.substr(at + 1));
  } else {
    use_git(source, std::string(source.repository), spec);
  }
}

std::string request_of(const Source& source) {
  const std::string location = without_credentials(source.location);
  if (source.kind == Source::Kind::path) return "path " + location;
  if (source.kind == Source::Kind::git) {
    if (source.pin.empty()) return "git " + location + "@" + (source.ref.empty() ? "HEAD" : source.ref);
    return "git " + location + " pinned by " + source.pin.package + (source.pin.package.empty() ? "" : ":") +
           source.pin.path;
  }
  std::string request = (source.kind == Source::Kind::sdist ? "sdist " : "wheel ") + location;
  if (source.local || has_scheme(location)) return request;
  if (source.prerelease) request += " or its pre-release";
  if (!source.index.empty()) request += " from " + without_credentials(source.index);
  return request;
}

}  // namespace

void resolve_source(Draft& draft, std::string_view spec, const fs::path& root) {
  Source& source = draft.source;
  if (!spec.empty()) {
    with_context("--source " + draft.name + "=" + without_credentials(spec), [&] { apply_spec(draft, spec, root); });
  }
  if (source.location.empty()) throw UsageError("the source is empty", "give a path, a URL or a requirement");
  const bool is_git = source.kind == Source::Kind::git;
  if (!is_git || !source.ref.empty()) source.pin = {};
  if (!is_git) source.ref.clear();
  if (source.kind == Source::Kind::wheel) {
    source.patches.clear();
    source.subdirectory.clear();
  }
  source.sha256 = to_lower(source.sha256);
  source.local = is_local(source);
  source.request = request_of(source);

  if (source.local) source.location = path_from(root, source.location).string();
  if (!source.pin.empty() && source.pin.package.empty()) source.pin.path = path_from(root, source.pin.path).string();
  if (!source.repository.empty() && !has_scheme(source.repository) && !is_scp_like(source.repository)) {
    source.repository = path_from(root, source.repository).string();
  }
}

std::string rebase_source_choice(const std::string& choice, const fs::path& folder, const fs::path& root) {
  size_t start = choice.find('=');
  if (start == choice.npos) return choice;
  start += choice.substr(start).starts_with("=wheel:") ? 7 : 1;
  const std::string spec = choice.substr(start);
  if (has_scheme(spec) || !(starts_as_path(spec) || names_an_archive(spec))) return choice;
  const size_t at = fs::exists(path_from(folder, spec)) ? spec.npos : spec.find('@');
  const fs::path path = path_from(folder, spec.substr(0, at));
  // An absolute path stays absolute. A relative one is taken to move with the stack file.
  const std::string rebased = fs::path(spec).has_root_path() || spec.starts_with('~')
                                  ? path.string()
                                  : "./" + path.lexically_relative(root).generic_string();
  return choice.substr(0, start) + rebased + (at == spec.npos ? "" : spec.substr(at));
}

}  // namespace wheelyard::stack
