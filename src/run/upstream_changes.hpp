#pragma once

// For a package whose step failed: what changed in each of its needs since the last green lock, and touches it.

#include <string>

#include "run/last_green.hpp"

namespace wheelyard::run {

// Safe to share among threads.
class UpstreamChanges {
 public:
  UpstreamChanges(UpstreamHistory& history, lock::InputResolver& resolver) : history_(history), resolver_(resolver) {}

  // Adds the commits, symbols and layouts to the range. What cannot be found out becomes a note. `wheels` are those
  // that this run has finished in the package's cell.
  void describe(const stack::PackageInCell& package, const plan::CellWheels& wheels, report::UpstreamRange& range);

 private:
  report::UpstreamRange compare(const stack::PackageInCell& package, const plan::CellWheels& wheels,
                                report::UpstreamRange range);

  UpstreamHistory& history_;
  lock::InputResolver& resolver_;
  Memo<report::UpstreamRange> ranges_;
};

}  // namespace wheelyard::run
