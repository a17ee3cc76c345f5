#pragma once

// Finds the files of all that an installer would put beside the stack's wheels, by following their requirements. It
// never goes back on a choice: where that would take a resolver, the result says so.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/memo.hpp"
#include "environment/install/resolver.hpp"
#include "lock/sources.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::lock {

struct SetQuery {
  // A project that the stack supplies, whatever version a line of `requirements` asks for.
  struct Supplied {
    std::string project;
    std::string version;  // empty if it is not known
    Strings requirements;
    Strings extras;
  };

  packaging::Interpreter target;
  Strings requirements;  // lines of a requirements file
  std::vector<Supplied> supplied;
  Strings pins;
  // Whether a project with no pin that fits gets its newest release. Otherwise it is left out.
  bool takes_newest = false;
  // Whether an index's answer of the last ten minutes will do.
  bool takes_recent_answers = false;
  bool announces_downloads = false;
};

struct IndexWheel {
  std::string project;
  std::string version;
  fs::path path;
  std::string sha256;
  Strings requirements;
  bool is_disputed = false;  // an installer may take another file: an sdist, or one of the same version from elsewhere
};

struct InstalledSet {
  std::vector<IndexWheel> wheels;  // without the supplied ones
  Strings asked;                   // what the indexes were asked for: "NAME===VERSION" for a pin
  Strings gaps;                    // why an installer may need more than these
  Strings conflicts;               // why it may not want these at all
  Strings missing;                 // the gaps that are requirements for which no index has a wheel
  Strings failures;                // the gaps that come from an index that could not be read

  bool is_whole() const { return gaps.empty() && conflicts.empty(); }
};

// Downloads the wheels. Safe to share among threads.
class InstalledSets {
 public:
  // With `fresh`, it takes no answer of an earlier run.
  InstalledSets(FetchOptions options, bool fresh) : options_(std::move(options)), fresh_(fresh) {}

  InstalledSet find(const SetQuery& query, const packaging::IndexSettings& indexes);
  // For environment::ResolveRequest::shortcut: the newest release of each project, if those fit together.
  std::optional<Strings> plain_pins(const environment::ResolveRequest& request);
  // The requirements of a package that is taken as a wheel. Nothing if that would need a fetch while offline.
  std::optional<Strings> requirements_of_source(Sources& sources, const stack::PackageInCell& package);

 private:
  class Walk;

  // Nothing if no index has a wheel for it.
  const std::optional<IndexWheel>& best_wheel(const std::string& requirement, const SetQuery& query,
                                              const packaging::IndexSettings& indexes);
  std::optional<source::BestWheel> ask(const source::DistributionQuery& query, bool takes_recent_answer);
  Strings requirements_in(const std::string& sha256, const std::function<std::string()>& read_metadata);

  FetchOptions options_;
  bool fresh_;
  Memo<std::optional<IndexWheel>> wheels_;
  Memo<std::optional<source::BestWheel>> answers_;
  Memo<fs::path> files_;
};

}  // namespace wheelyard::lock
