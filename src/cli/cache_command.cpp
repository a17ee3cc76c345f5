#include <fmt/core.h>

#include <memory>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "cache/cache_report.hpp"
#include "cache/wheel_cache.hpp"
#include "cli/command.hpp"
#include "stack/assign.hpp"

namespace wheelyard::cli {

void add_cache_command(Command& program) {
  struct Flags {
    bool json = false;
    Strings packages;
    std::optional<std::string> max_size;
  };
  const auto flags = std::make_shared<Flags>();
  const auto list = [flags] {
    console::print(cache::describe_cache(cache::cache_folder(), flags->json));
    return 0;
  };
  Command cache = program.subcommand("cache", "List or clean the cache of wheels, sources and SDKs");
  cache.examples({"wheelyard cache list", "wheelyard cache clean --max-size 5GB", "wheelyard cache clean torch"});
  cache.action(list);

  Command listing = cache.subcommand("list", "Print the cached wheels, and the size of each part of the cache");
  listing.flag("--json", flags->json, "Print JSON");
  listing.examples({"wheelyard cache list", "wheelyard cache list --json"});
  listing.action(list);

  Command clean = cache.subcommand("clean", "Empty the cache, or remove some of its wheels");
  clean.option("PACKAGE", flags->packages, "Remove only the wheels of these packages");
  clean.option("--max-size", flags->max_size, "Remove only the least recently used wheels beyond this size")
      .value_name("SIZE");
  clean.examples({"wheelyard cache clean", "wheelyard cache clean --max-size 5GB", "wheelyard cache clean torch"});
  clean.action([flags] {
    cache::CacheCleaning cleaning{flags->packages};
    if (flags->max_size) cleaning.max_size = stack::parse_size(*flags->max_size);
    if (flags->max_size && !cleaning.max_size) {
      throw UsageError(fmt::format("--max-size: '{}' is not a size", *flags->max_size), "write it like 500MB or 20GB");
    }
    const cache::CacheCleaned cleaned = cache::clean_cache(cache::cache_folder(), cleaning);
    console::message(fmt::format("removed {}; freed {}", count_of(cleaned.wheels, "wheel"), human_size(cleaned.bytes)));
    return 0;
  });
}

}  // namespace wheelyard::cli
