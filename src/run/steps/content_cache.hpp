#pragma once

// The cache of what check and repair learn of binaries, as a step uses it.

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "run/steps/step.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::run {

// A run links its wheels anew, which changes their stamps. So the cache is told their digests.
inline std::shared_ptr<const zip::ContentCache> content_cache_for(const StepArgs& step) {
  std::map<fs::path, std::string> sha256s;
  for (const auto& [name, wheel] : step.wheels) sha256s[wheel.path] = wheel.record.sha256;
  return std::make_shared<zip::ContentCache>(step.resolver.sources().fetch_options().cache, !step.request.fresh,
                                             std::move(sha256s));
}

}  // namespace wheelyard::run
