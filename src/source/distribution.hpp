#pragma once

// Finds and downloads the sdists and wheels that a stack uses as sources.

#include <optional>
#include <string>
#include <vector>

#include "base/net/download.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/version.hpp"

namespace wheelyard::source {

struct Distribution {
  std::string url;  // without credentials
  std::string filename;
  std::string version;  // empty if the name does not tell
  std::string sha256;
};

struct DistributionQuery {
  enum class Kind { sdist, wheel };

  Kind kind = Kind::sdist;
  std::string location;  // a requirement, an absolute path or a URL
  std::string sha256;    // the checksum that the file must have; may be empty
  packaging::Interpreter target;
  packaging::IndexSettings indexes;
  bool prerelease = false;  // whether a pre-release may win over a final one
};

// The file that an installer would pick. It is downloaded only if that is the one way to learn its checksum.
Distribution find_distribution(const DistributionQuery& query, const FetchOptions& options);

struct BestWheel {
  Distribution file;             // empty if the releases that match have no wheel for the target
  bool has_newer_sdist = false;  // which an installer would build instead
};

// The same for a requirement with no URL, but nothing if no release matches.
std::optional<BestWheel> find_best_wheel(const DistributionQuery& query, const FetchOptions& options);
// The METADATA that an index keeps beside a wheel; nothing if it has none.
std::optional<std::string> fetch_metadata(const Distribution& wheel, const packaging::IndexSettings& indexes,
                                          const FetchOptions& options);

// The best file of each version that matches a requirement, oldest first. A checksum may be empty.
std::vector<Distribution> list_distributions(const DistributionQuery& query, const FetchOptions& options);
// Downloads the file unless it is cached, verifies its checksum, and returns its path. If it is on the host of one of
// the indexes, that index's credentials are used.
fs::path fetch_distribution(const Distribution& distribution, const packaging::IndexSettings& indexes,
                            const FetchOptions& options);

// Nothing unless it is the name of a wheel or an sdist of the project.
std::optional<packaging::Version> version_of_file(const std::string& filename, const std::string& project);

// The commit that a wheel says it was built from, perhaps abbreviated: `git_version` in a package's version.py, as in
// PyTorch's, setuptools-scm's `commit_id`, or a "git<sha>" or "g<sha>" label.
std::optional<std::string> wheel_commit(const fs::path& wheel);

}  // namespace wheelyard::source
