#pragma once

// The points that a bisection searches: the commits of a git source, or the versions on an index.

#include <memory>
#include <string>
#include <vector>

#include "source/git.hpp"
#include "stack/request.hpp"

namespace wheelyard::bisect {

// Of a version only `id` is set, to that version.
using Point = source::Commit;

// The history of the package in the first of the request's cells. The request must outlive it.
class History {
 public:
  // Throws a UsageError if the package's source is one folder or file.
  static std::unique_ptr<History> open(const stack::Request& request, const std::string& package);
  virtual ~History() = default;

  // "commit" or "version".
  virtual std::string noun() const = 0;
  // The id of the point that a ref or a version names.
  virtual std::string find(const std::string& name) = 0;
  // The id of the point that a lock's entry holds; empty if it is of another kind of source.
  virtual std::string id_in(const stack::LockedSource& entry) const = 0;
  // Both ends and what lies between, oldest first. Throws unless `good` comes before `bad`.
  virtual std::vector<Point> between(const std::string& good, const std::string& bad) = 0;
  // Makes a request, whose lock has no entry for the package, take it from this point.
  virtual void move_to(const std::string& id, stack::Request& trial) = 0;
};

}  // namespace wheelyard::bisect
