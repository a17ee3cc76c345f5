#pragma once

// All that the run of one stage leaves for the run of the next, which may be on another machine.
//
//   handover/locks/<id>.lock
//   handover/<cell>/skipped                 why the cell was not built
//   handover/<cell>/<package>/*.whl
//   handover/<cell>/<package>/wheel.json    what the wheel is and what it was made from
//   handover/<cell>/<package>/<step>.json   a step's record, and the wheels that it is about
//
// Only plain files, under names that no two jobs write differently, so that CI artifacts merge by copying.

#include <map>
#include <optional>
#include <string>

#include "report/record.hpp"
#include "stack/lock.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::plan {

// A finished wheel.
struct FinishedWheel {
  report::WheelRecord record;
  fs::path path;
  std::string identity;                      // its SHA-256 before any --respin
  std::map<std::string, std::string> needs;  // the identities of the wheels that it was made with
  std::string lock;                          // the id of the lock that it was made from
  // A digest of that lock and of the local sources, which no lock holds. Equal in all cells of a run.
  std::string origin;
  std::string recipe;  // see recipe_digest
  bool incremental = false;
};

class Handover {
 public:
  explicit Handover(fs::path folder) : folder_(std::move(folder)) {}

  fs::path folder_of(const stack::PackageInCell& unit) const { return folder_ / unit.cell().id / unit.name(); }
  void clear(const stack::PackageInCell& unit) const;

  // Puts the wheel into the unit's folder, in place of any other, and returns the product with that path.
  FinishedWheel put_product(const stack::PackageInCell& unit, FinishedWheel product) const;
  // Does not read the wheel: see `verify`.
  std::optional<FinishedWheel> product(const stack::PackageInCell& unit) const;
  // Throws unless the wheel is there with the right bytes.
  static void verify(const FinishedWheel& product);

  // `subject` stands for the wheels that the step judged. A result about others is not found.
  void put_result(const stack::PackageInCell& unit, const report::StepRecord& step, const std::string& subject) const;
  std::optional<report::StepRecord> result(const stack::PackageInCell& unit, const std::string& title,
                                           const std::string& subject) const;

  void put_lock(const stack::Lock& lock) const;
  stack::Lock lock(const std::string& id) const;
  // Removes the locks that no wheel here was made from.
  void drop_unused_locks() const;

  // An empty reason says that the cell is not skipped.
  void put_skipped(const stack::Cell& cell, const std::string& reason) const;
  std::string skipped(const stack::Cell& cell) const;

 private:
  fs::path result_file(const stack::PackageInCell& unit, const std::string& title) const;

  fs::path folder_;
};

// What two locks say differently, as in "the date"; empty if they agree on all that both hold.
std::string disagreement(const stack::Lock& a, const stack::Lock& b);

}  // namespace wheelyard::plan
