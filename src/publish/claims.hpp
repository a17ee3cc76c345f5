#pragma once

// A claim is a note, written before a package, of what that was built from. If the publish dies, a later one that has
// built other bytes from the same origin can tell by it that the package left behind is as good as its own.
//
// There is one for each digest of the origin, at <store::layout::claims><digest>-<the package's SHA-256>. It holds the
// package's key.

#include <set>

#include "base/text/text.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

struct Claim {
  std::string origin;  // see is_same_origin; an empty one claims nothing
  std::string sha256;

  void write(store::Store& store, const std::string& package_key) const;
  bool is_in(store::Store& store) const;
  void remove(store::Store& store) const;
};

// By the package's SHA-256.
std::map<std::string, std::string> claimed_origins(store::Store& store);

// The keys of the claims from before `time` whose package never arrived, or is one of the `known`.
Strings spent_claims(store::Store& store, const std::set<std::string>& known, int64_t time);

}  // namespace wheelyard::publish
