#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/memo.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/pyproject.hpp"
#include "report/record.hpp"
#include "run/package_in_cell.hpp"
#include "source/distribution.hpp"
#include "source/tree.hpp"
#include "stack/lock.hpp"

namespace wheelyard::run {

// What a look-up may use besides the given lock.
struct Access {
  // For `plan`: nothing is fetched, and an answer that would need it is std::nullopt.
  bool offline = false;
  std::optional<stack::Lock> last_run;  // stands in for the network when offline
  bool fresh = false;                   // no recent answer of an index is reused
};

// The Python and platform that a unit's wheels and requirements are chosen for.
packaging::Interpreter target_of(const PackageInCell& unit);

// Turns the sources that a stack asks for into fixed ones. Each look-up is made once; safe to share among threads.
// Results are empty only when offline.
class Sources {
 public:
  Sources(const stack::Stack& stack, std::map<std::string, stack::LockedSource> given, const Access& access);

  std::optional<stack::LockedSource> locked(const PackageInCell& unit);
  // With its patches and the sources placed in it.
  std::optional<std::string> content_id(const PackageInCell& unit);
  std::optional<packaging::PyProject> project(const PackageInCell& unit);
  // The outer value is whether the answer is known, the inner whether the file exists.
  using FileText = std::optional<std::optional<std::string>>;
  FileText read(const PackageInCell& unit, const std::string& path);
  // Empty if the source has none.
  std::optional<std::string> commit(const PackageInCell& unit);
  // Where a `path` source stands relative to its git tags, for back ends that take the version from there.
  std::string description(const PackageInCell& unit);
  report::SourceRecord describe(const PackageInCell& unit);

  // These fetch what they need.
  fs::path fetch_file(const PackageInCell& unit);  // of an sdist or wheel
  fs::path materialize(const PackageInCell& unit, const fs::path& folder, source::Reuse reuse, Log* log);
  fs::path root_in(const PackageInCell& unit, const fs::path& folder);

  const packaging::IndexSettings& indexes(const stack::Settings& settings);
  source::DistributionQuery query(const PackageInCell& unit);
  FetchOptions fetch_options(Log* log = nullptr) const;
  const std::vector<fs::path>& left_out() const { return left_out_; }
  // Those given, and those found so far.
  std::map<std::string, stack::LockedSource> entries() const;

 private:
  std::string tree_key(const PackageInCell& unit) const;
  // With `fetched`, an sdist is on this machine. The first leaves out the sources that are placed in it.
  std::optional<source::Tree> own_tree(const PackageInCell& unit, bool fetched);
  std::optional<source::Tree> tree(const PackageInCell& unit, bool fetched);
  FileText read_own_file(const PackageInCell& unit, const std::string& path);
  std::optional<stack::LockedSource> look_up(const PackageInCell& unit);
  std::optional<std::string> pinned_ref(const PackageInCell& unit);
  // The repository of a package that is taken as a wheel, at the commit that the wheel was built from.
  source::Tree tree_behind_wheel(const PackageInCell& unit);

  const stack::Stack& stack_;
  const Access& access_;
  fs::path cache_;
  std::vector<fs::path> left_out_;
  mutable std::mutex mutex_;
  std::map<std::string, stack::LockedSource> entries_;
  Memo<std::optional<stack::LockedSource>> locked_;
  Memo<std::optional<std::string>> content_ids_;
  Memo<std::optional<packaging::PyProject>> projects_;
  Memo<FileText> files_;
  Memo<std::string> git_answers_;
  Memo<fs::path> downloads_;
  Memo<packaging::IndexSettings> indexes_;
};

}  // namespace wheelyard::run
