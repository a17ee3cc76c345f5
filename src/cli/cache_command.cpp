#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "cache/cache_folder.hpp"
#include "cli/command.hpp"
#include "stack/units.hpp"

namespace wheelyard::cli {
namespace {

struct CacheFlags {
  bool json = false;
  Strings packages;
  std::optional<std::string> max_size;
};

void list_cache(const CacheFlags& flags) {
  console::print(cache::describe_cache(cache::cache_folder(), flags.json));
}

void clean_cache(const CacheFlags& flags) {
  cache::CacheCleaning cleaning{flags.packages};
  if (flags.max_size) cleaning.max_size = stack::parse_size(*flags.max_size);
  if (flags.max_size && !cleaning.max_size) {
    throw UsageError(fmt::format("--max-size: '{}' is not a size", *flags.max_size), "write it like 500MB or 20GB");
  }
  const cache::CacheCleaned cleaned = cache::clean_cache(cache::cache_folder(), cleaning);
  console::message(fmt::format("removed {}; freed {}", count_of(cleaned.wheels, "wheel"), human_size(cleaned.bytes)));
}

}  // namespace

void add_cache_command(Command& program) {
  Command cache = program.subcommand("cache", "List or clean the cache of wheels, sources and SDKs");
  cache.examples({"wheelyard cache list", "wheelyard cache clean --max-size 5GB", "wheelyard cache clean torch"});
  cache.action(list_cache);

  Command listing = cache.subcommand("list", "Print the cached wheels, and the size of each part of the cache");
  CacheFlags& list_flags = listing.action(list_cache);
  listing.flag("--json", list_flags.json, "Print JSON");
  listing.examples({"wheelyard cache list", "wheelyard cache list --json"});

  Command clean = cache.subcommand("clean", "Empty the cache, or remove a part of it");
  CacheFlags& clean_flags = clean.action(clean_cache);
  clean.option("PACKAGE", clean_flags.packages, "Remove only the wheels of these packages");
  clean.option("--max-size SIZE", clean_flags.max_size,
               "Remove what was least recently used, until the cache fits this size");
  clean.examples({"wheelyard cache clean", "wheelyard cache clean --max-size 5GB", "wheelyard cache clean torch"});
}

}  // namespace wheelyard::cli
