#pragma once

// What the user asks of a check. The rules see it as `JudgedWheel::options`.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::zip {
class ContentCache;
}

namespace wheelyard::check {

struct CheckOptions {
  // Wheels, folders of wheels, environments and folders of libraries. They provide, and are not judged.
  std::vector<fs::path> against;
  Strings provided;       // patterns of libraries that users have and this machine may not
  unsigned threads = 0;   // one per core
  Strings allow;          // the findings to accept, each as RULE or RULE:GLOB
  bool strict = false;    // whether a warning fails the check
  Strings targets;        // the GPUs that each wheel must run on; see binary::device::parse_gpus
  uint64_t max_size = 0;  // of a wheel's file; 0 is no limit
  std::shared_ptr<const zip::ContentCache> cache = nullptr;  // of what is learnt of binaries

  std::map<std::string, fs::path> layout_probes;  // by normalised project
  fs::path layout_cache;                          // see LayoutOptions
};

}  // namespace wheelyard::check
