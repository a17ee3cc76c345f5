#include "run/step_cache.hpp"

#include <algorithm>

#include "base/io/hash.hpp"
#include "packaging/tag.hpp"
#include "run/shared_cache.hpp"

namespace wheelyard::run {
namespace {

template <class Write>
void write_to_cache(StepContext& step, Write&& write) {
  if (step.run.request.incremental) return;
  try {
    write();
  } catch (const Error& error) {
    step.warn(std::string("the wheel is not cached: ") + error.what());
  }
}

}  // namespace

std::optional<cache::CacheEntry> fetch_cached(StepContext& step, const cache::Inputs& inputs, const fs::path& folder) {
  auto entry = step.run.cache.fetch(inputs.key(), folder);
  if (entry) {
    step.record.reused = report::Reuse::cache;
  } else if (entry = fetch_shared(step, inputs.key(), folder); entry) {
    step.record.reused = report::Reuse::shared_cache;
    write_to_cache(step, [&] { step.run.cache.store(*entry, folder / entry->file); });
  }
  if (entry) step.record.saved_seconds = entry->seconds;
  return entry;
}

void forgo_reuse(StepContext& step) {
  step.record.reused = report::Reuse::none;
  step.record.saved_seconds = std::min(step.record.saved_seconds, 0.0);
}

cache::CacheEntry describe_wheel(const StepContext& step, cache::Inputs inputs, const fs::path& wheel) {
  const std::string file = wheel.filename().string();
  return {.slot = plan::slot_of(step.unit, step.planned.stage),
          .inputs = std::move(inputs),
          .file = file,
          .sha256 = file_sha256_hex(wheel),
          .size = fs::file_size(wheel),
          .seconds = step.elapsed(),
          .version = packaging::WheelName::parse(file).version.to_string(),
          .warnings = step.record.warnings};
}

void store_cached(StepContext& step, const cache::CacheEntry& entry, const fs::path& wheel) {
  write_to_cache(step, [&] {
    step.run.cache.store(entry, wheel);
    step.run.cache.remember(entry.slot, entry);
  });
  store_shared(step, entry, wheel);
}

void remember_use(StepContext& step, const cache::CacheEntry& entry) {
  if (step.run.request.incremental) return;
  try {
    step.run.cache.remember(plan::slot_of(step.unit, step.planned.stage), entry);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only cache serves its wheels all the same
  }
}

}  // namespace wheelyard::run
