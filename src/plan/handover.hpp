#pragma once

// What the run of one stage leaves for the run of the next, which may be on another machine.
//
//   handover/locks/<id>.lock
//   handover/<cell>/skipped                 why the cell was not built
//   handover/<cell>/<package>/*.whl
//   handover/<cell>/<package>/fetchable     the wheel may be left out, because the lock says where to get it
//   handover/<cell>/<package>/wheel.json    what the wheel is and what it was made from
//   handover/<cell>/<package>/sdist/        in the cell that makes it: the sdist, and file.json, which says what it is
//   handover/<cell>/<package>/<step>.json   a step's record, and digests of the wheels and settings that it ran with
//
// These are all plain files, and jobs that write the same name write the same content. So the artifacts of several CI
// jobs can be merged by copying.

#include <map>
#include <optional>
#include <string>

#include "plan/step_inputs.hpp"
#include "plan/step_settings.hpp"
#include "report/record.hpp"
#include "stack/lock.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::plan {

// A wheel that is ready to be checked, tested and published.
struct FinishedWheel {
  report::WheelRecord record;
  fs::path path;
  std::string identity;                      // its SHA-256 before any --respin
  std::map<std::string, std::string> needs;  // the identities of the wheels that it was made with
  std::string lock;                          // the id of the lock that it was made from
  // A digest of that lock and of the local sources, which no lock holds. Equal in all cells of a run.
  std::string locked_sources;
  cache::Inputs recipe;    // see Use::recipe; empty in a handover of wheelyard 0.1.0
  std::string old_recipe;  // see Use::old_recipe
  bool incremental = false;
  std::optional<StepSettings> settings;  // nothing in a handover of wheelyard 0.1.0
  cache::Inputs surroundings;            // Surroundings::on_machine where it was built, and the libraries from there
  cache::Inputs tools;                   // its compilers, its build requirements and other bundled libraries

  bool was_made_from(const WheelInputs& inputs) const;
};

// An sdist that has been proved.
struct FinishedSdist {
  report::WheelRecord record;
  fs::path path;
  std::string contents;  // a digest of its files, without their times
  std::string source;    // and one of the source that it was made from
};

// The finished wheels of one cell, by package.
using CellWheels = std::map<std::string, FinishedWheel>;
using WheelsByCell = std::map<std::string, CellWheels>;

// Identifies the package's wheel and those that are installed with it.
std::string digest_of_wheels(const stack::PackageInCell& package, const CellWheels& wheels);

// How the check and the tests of a wheel went. Each list holds titles of steps, such as "test:a100".
struct Verdict {
  Strings missing;  // not run, or run on other wheels or under other settings; "build" if the wheel itself was
  Strings failed;
  Strings allowed_failures;
  Strings skipped;
  // These two hold sentences.
  Strings outdated;    // for each missing step that ran under other settings than today's, what differs
  Strings unverified;  // the steps whose settings wheelyard 0.1.0 did not record
};

// A sentence for Verdict::outdated.
std::string describe_outdated(const std::string& title, const stack::PackageInCell& package, const Strings& changes);

class Handover {
 public:
  explicit Handover(fs::path folder) : folder_(std::move(folder)) {}

  fs::path folder_of(const stack::PackageInCell& package) const { return folder_ / package.cell().id / package.name(); }
  void clear(const stack::PackageInCell& package) const { remove_tree(folder_of(package)); }

  // Puts the wheel into the package's folder, in place of any other, and returns it with that path.
  FinishedWheel put_wheel(const stack::PackageInCell& package, FinishedWheel wheel) const;
  // Does not read the wheel: see `verify`.
  std::optional<FinishedWheel> wheel(const stack::PackageInCell& package) const;
  // Throws unless the wheel is there with the right bytes.
  static void verify(const FinishedWheel& wheel);

  // Returns the sdist's path in the handover.
  fs::path put_sdist(const stack::PackageInCell& package, const FinishedSdist& sdist) const;
  // Nothing unless the package makes one in this cell, and that step passed beside these wheels. Does not read it.
  std::optional<FinishedSdist> sdist(const stack::PackageInCell& package, const CellWheels& wheels) const;

  // `wheels_digest` identifies the wheels that the step ran on. A result for other wheels is not found.
  void put_result(const stack::PackageInCell& package, const report::StepRecord& step, const std::string& wheels_digest,
                  const std::optional<StepSettings>& settings) const;
  std::optional<report::StepRecord> result(const stack::PackageInCell& package, const std::string& title,
                                           const std::string& wheels_digest) const;
  // Of a result that exists.
  std::optional<StepSettings> settings_of_result(const stack::PackageInCell& package, const std::string& title) const;
  Verdict verdict(const stack::PackageInCell& package, const CellWheels& wheels, lock::InputResolver& resolver) const;

  void put_lock(const stack::Lock& lock) const;
  stack::Lock lock(const std::string& id) const;
  // Removes the locks that no wheel here was made from.
  void drop_unused_locks() const;

  // An empty reason says that the cell is not skipped.
  void put_skipped(const stack::Cell& cell, const std::string& reason) const;
  std::string skipped(const stack::Cell& cell) const;

 private:
  fs::path result_file(const stack::PackageInCell& package, const std::string& title) const;

  fs::path folder_;
};

// What two locks say differently, as in "the date"; empty if they agree on all that both hold.
std::string difference_between(const stack::Lock& a, const stack::Lock& b);

}  // namespace wheelyard::plan
