#pragma once

// An origin note is written to the store before a package, and says what that was built from. If the publish dies, a
// later one may have built other bytes from the same inputs. The note tells it that it can list the package that was
// left behind.
//
// There is one note for each digest of the origin, at <layout::origin_notes><digest>-<the package's SHA-256>. It holds
// the package's key.

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "base/text/text.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

struct OriginNote {
  std::string origin;  // see is_same_origin; with an empty one, nothing is written
  std::string sha256;

  Strings keys() const;
  void write(store::Store& store, const std::string& package_key) const;
  bool is_in(store::Store& store) const;
  void remove(store::Store& store) const;
};

// The origins that the store's notes give, by the package's SHA-256.
std::map<std::string, std::string> noted_origins(store::Store& store);

// The keys of the notes from before `time` that are no longer needed: their package never arrived, or is in `known`.
Strings unneeded_origin_notes(store::Store& store, const std::set<std::string>& known, int64_t time);

}  // namespace wheelyard::publish
