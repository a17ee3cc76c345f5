#pragma once

// The types whose layout differs between two versions of a provider, narrowed to those that a wheel can reach. Symbols
// do not show all that inline code uses, so this can say that the wheel may break, and never that it will not.

#include <map>
#include <string>
#include <vector>

#include "audit/providers/package.hpp"
#include "base/text/json_fwd.hpp"
#include "check/layout/type_changes.hpp"

namespace wheelyard::check {

struct LayoutOptions {
  fs::path cache;  // wheelyard's cache folder; with none, nothing is kept
  fs::path probe;  // the user's, if there is one
};

// A binary of the downstream wheel, read with all its symbols.
struct LayoutUser {
  std::string file;
  const binary::Binary* binary = nullptr;
};

struct ReachedChange {
  TypeChange type;
  // The way from a symbol to the type: a type that the symbol names, and then one link after another.
  std::string symbol;
  Strings path;
  bool is_behind_pointer = false;
  Strings used_by;
};

struct LayoutDiff {
  std::string not_compared;  // the reason; all else is then empty
  // What the layouts were read from. Empty if the wheel can reach none of the provider's types, so that none was read.
  std::string source;
  std::vector<ReachedChange> changes;  // the nearest first
  Strings unreached;                   // the other types that changed
  Strings unknown;                     // the provider's types that the wheel's imports name, and that a side lacks
  std::map<std::string, std::string> headers;  // by imported symbol: the file that declares it, if that is known
};

// Throws only for a bad probe file. Whatever else keeps it from comparing becomes `not_compared`.
LayoutDiff diff_layouts(const audit::Package& before, const audit::Package& after, const std::vector<LayoutUser>& users,
                        const LayoutOptions& options);

// The type's name, and an indented line for each kind of change. Long lists are cut short unless `complete`.
Strings layout_change_lines(const ReachedChange& change, bool complete);
// Sentences on what was and was not compared.
Strings layout_notes(const LayoutDiff& diff, bool complete);
Json layout_json(const LayoutDiff& diff);

}  // namespace wheelyard::check
