#pragma once

// A stack file, loaded and checked, and the packages that it gives each cell of its matrix.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stack/cell.hpp"
#include "stack/destination.hpp"
#include "stack/settings.hpp"

namespace wheelyard::stack {

// What the command line adds to the stack file. A lock records it, so that other machines repeat it.
struct Choices {
  std::string channel = "dev";  // dev, nightly, release
  Strings sets;                 // KEY=VALUE
  Strings sources;              // NAME=SPEC; a later one for the same package wins
  std::string python;           // for a matrix that lists none; empty to ask `python3`

  bool operator==(const Choices&) const = default;
};

// The packages of one cell.
struct ResolvedCell {
  Cell cell;
  // Each package comes after all that it needs, and otherwise in the file's order.
  std::vector<Settings> packages;

  const Settings* find(std::string_view name) const;
  const Settings& at(std::string_view name) const;

  // The lists below are transitive, in the order of `packages`, and never include `name` itself.
  //
  // The wheels in its build environment: its build needs, and all that they need to run.
  Strings build_closure(std::string_view name) const;
  // The wheels that it needs to run. It is repaired, checked and tested against them.
  Strings run_closure(std::string_view name) const;
  // All packages that must be built before it can be finished.
  Strings all_needs(std::string_view name) const;
  // The source-only packages that are placed in its tree.
  Strings placed_in(std::string_view name) const;
  // The other packages whose sources it reads directly: through its pin, its version file, {source:NAME},
  // {version:NAME} or `placed_in`.
  Strings source_needs(std::string_view name) const;
  // Every package, each after the one whose source holds its pin.
  Strings fetch_order() const;
};

struct CacheSettings {
  uint64_t max_size = uint64_t{20} * 1000 * 1000 * 1000;
  std::string shared;            // an absolute folder or s3://bucket/prefix; empty for none
  std::string endpoint;          // of an S3 server
  uint64_t shared_max_size = 0;  // 0: no limit
  bool read_only = false;
};

struct FetchSettings {
  StringMap mirrors;  // a URL's prefix to what replaces it
  uint64_t retries = 3;
};

struct CiSettings;
struct Layers;

// Every error from a Stack is a UsageError that names the file and line, or the flag.
struct Stack {
  fs::path file;    // absolute
  fs::path root;    // its folder
  Choices choices;  // with `python` filled in if it was needed
  std::vector<Cell> cells;
  Strings packages;  // in the file's order
  std::vector<Destination> destinations;
  CacheSettings cache;
  FetchSettings fetch;
  std::string container_engine;  // docker, podman, none; empty for whichever is there
  Strings warnings;              // about settings that are allowed, but are probably mistakes
  std::shared_ptr<const CiSettings> ci;
  std::shared_ptr<const Layers> layers;

  // Takes microseconds per package, and is safe to call from several threads.
  ResolvedCell resolve(const Cell& cell) const;
  // The cells that match any of the selectors of --only, or all if there are none. Throws if one matches nothing.
  std::vector<Cell> select(const Strings& only) const;
  // Throws unless the stack has this package. The hint gives the nearest name.
  void require_package(std::string_view name) const;

  // The values of the placeholders that are known before a step runs.
  Placeholders placeholders(const Cell& cell, std::string_view package = {}) const;
  // A destination's `to` for a cell, with a folder made absolute.
  std::string destination_of(const Destination& destination, const Cell& cell) const;
};

// The file that -f PATH means: wheelyard.toml if PATH is a folder.
fs::path stack_file_at(const fs::path& path);
// The Python of a matrix that lists none, such as "3.12": that of python3 on PATH. Throws if there is none.
std::string default_python();

Stack load_stack(const fs::path& path, const Choices& choices = {});
// `file` need not exist: it names the text in errors, and paths are relative to it.
Stack parse_stack(std::string_view text, const fs::path& file, const Choices& choices = {});

}  // namespace wheelyard::stack
