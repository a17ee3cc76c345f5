#pragma once

// Turns the sources that a stack asks for into fixed commits and files, and reads and fetches them.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/memo.hpp"
#include "lock/git_histories.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/pyproject.hpp"
#include "report/record.hpp"
#include "source/distribution.hpp"
#include "source/tree.hpp"
#include "stack/lock.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::lock {

// How look-ups are answered where the given lock has no answer.
struct LookUpOptions {
  enum class Mode {
    online,
    fresh,    // no recent answer of an index is reused
    offline,  // for `plan`: nothing is fetched, and an answer that would need a fetch is std::nullopt
  };

  Mode mode = Mode::online;
  fs::path fetch_folder;            // where downloads and git objects are kept
  std::vector<fs::path> own_files;  // wheelyard's files, which are left out of a source that contains them
  stack::Lock last_run;             // answers in place of the network when offline
  source::SnapshotStore snapshots;

  bool offline() const { return mode == Mode::offline; }
  bool fresh() const { return mode == Mode::fresh; }
};

template <class Value>
std::optional<Value> find_entry(const std::map<std::string, Value>& table, const std::string& key) {
  return table.contains(key) ? std::optional(table.at(key)) : std::nullopt;
}

// Whether this machine builds the package with a cross compiler, and runs its Python in an emulator.
bool is_cross_built(const stack::PackageInCell& package);
// The Python and platform that a package's wheels and requirements are chosen for.
packaging::Interpreter interpreter_of(const stack::PackageInCell& package);

// Each look-up is made once. Safe to share among threads. Results are empty only when offline.
class Sources {
 public:
  Sources(const stack::Stack& stack, std::map<std::string, stack::LockedSource> given, LookUpOptions options);

  std::optional<stack::LockedSource> locked(const stack::PackageInCell& package);
  // A digest of the source, with its patches and the sources placed in it.
  std::optional<std::string> content_id(const stack::PackageInCell& package);
  std::optional<packaging::PyProject> project(const stack::PackageInCell& package);
  // The outer value is whether the answer is known, the inner whether the file exists.
  using FileText = std::optional<std::optional<std::string>>;
  FileText read(const stack::PackageInCell& package, const std::string& path);
  // Empty if the source has none.
  std::optional<std::string> commit(const stack::PackageInCell& package);
  GitHistories& histories() { return histories_; }
  const GitHistories& histories() const { return histories_; }
  report::SourceRecord describe(const stack::PackageInCell& package);

  // These fetch what they need.
  fs::path fetch_file(const stack::PackageInCell& package);  // of an sdist or wheel
  fs::path write_out(const stack::PackageInCell& package, const fs::path& folder, source::Reuse reuse, Log* log);
  fs::path root_in(const stack::PackageInCell& package, const fs::path& folder);

  // Like `content_id` and `write_out`, for the part of the source that the package's build is given.
  std::optional<std::string> build_id(const stack::PackageInCell& package);
  fs::path write_for_build(const stack::PackageInCell& package, const fs::path& folder, source::Reuse reuse, Log* log);
  // What the build is given as {root}. Null without `build.inputs`: it then gets the stack's folder itself.
  std::shared_ptr<const source::Snapshot> root_inputs(const stack::PackageInCell& package);
  // The targets of the absolute links among those files. For a remote source, only once it has been written out.
  Strings outside_links(const stack::PackageInCell& package);
  // A digest of what git would tell in a copy of the source, and the work trees of a copy in `folder`.
  std::optional<std::string> history_id(const stack::PackageInCell& package);
  std::vector<fs::path> repositories_in(const stack::PackageInCell& package, const fs::path& folder);

  // A file of this machine, as it was when it was first asked for.
  const std::optional<std::string>& local_file(const fs::path& path);
  const packaging::IndexSettings& indexes(const stack::Settings& settings);
  source::DistributionQuery query(const stack::PackageInCell& package);
  FetchOptions fetch_options(Log* log = nullptr) const;
  const LookUpOptions& options() const { return options_; }
  // See lock/answers.hpp.
  FileText remembered(const std::string& question) const;
  void remember(const std::string& question, const std::optional<std::string>& answer) const;
  // Those given, and those found so far.
  std::map<std::string, stack::LockedSource> entries() const;

 private:
  std::string tree_key(const stack::PackageInCell& package) const;
  // With `fetched`, an sdist is downloaded first. `own_tree` leaves out the sources that are placed in the tree.
  std::optional<source::Tree> own_tree(const stack::PackageInCell& package, bool fetched, bool with_snapshot);
  std::optional<source::Tree> tree(const stack::PackageInCell& package, bool fetched);
  std::optional<source::Tree> build_tree(const stack::PackageInCell& package, bool fetched);
  std::string build_tree_key(const stack::PackageInCell& package) const;
  // Each folder's is taken once, so all steps of a run see the same files.
  std::shared_ptr<const source::Snapshot> snapshot(const fs::path& folder, const PathGlobs* only = nullptr);
  FileText read_own_file(const stack::PackageInCell& package, const std::string& path);
  std::optional<stack::LockedSource> look_up(const stack::PackageInCell& package);
  std::optional<std::string> pinned_ref(const stack::PackageInCell& package);
  // The repository of a package that is taken as a wheel, at the commit that the wheel was built from.
  source::Tree tree_behind_wheel(const stack::PackageInCell& package);

  const stack::Stack& stack_;
  LookUpOptions options_;
  mutable std::mutex mutex_;
  std::map<std::string, stack::LockedSource> entries_;
  Memo<std::optional<stack::LockedSource>> locked_;
  Memo<std::optional<std::string>> content_ids_;
  Memo<std::optional<packaging::PyProject>> projects_;
  Memo<FileText> files_;
  Memo<std::optional<std::string>> local_files_;
  Memo<std::shared_ptr<const source::Snapshot>> snapshots_;
  Memo<Strings> links_;
  Memo<std::string> git_answers_;
  Memo<fs::path> downloads_;
  Memo<packaging::IndexSettings> indexes_;
  GitHistories histories_{*this, stack_};
};

}  // namespace wheelyard::lock
