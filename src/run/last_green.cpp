#include "run/last_green.hpp"

namespace wheelyard::run {
namespace {

// The package's entry, even if the lock asked for it by another ref.
std::optional<stack::LockedSource> green_entry(const stack::Lock& green, const Unit& unit) {
  const auto exact = green.sources.find(stack::source_key(*unit.settings, unit.cell()));
  if (exact != green.sources.end()) return exact->second;
  for (const auto& [key, source] : green.sources) {
    if (key.starts_with(unit.name() + ":")) return source;
  }
  return std::nullopt;
}

}  // namespace

std::string last_green_lock(const stack::Stack& stack, const std::vector<stack::Cell>& /*cells*/) {
  const fs::path local = Workspace(stack).last_green();
  if (fs::exists(local)) return read_file(local);
  throw Error("there is no last green lock: no run of the whole stack has passed here, and none was published",
              "run the stack once without --lock");
}

std::vector<report::UpstreamRange> upstream_changes(StepContext& step) {
  RunContext& run = step.run;
  const Strings needs = step.unit.resolved->all_needs(step.unit.name());
  if (needs.empty()) return {};
  const auto& green = run.last_green.get("", [&]() -> std::optional<stack::Lock> {
    try {
      return stack::parse_lock(last_green_lock(run.request.stack, run.request.cells), "the last green lock");
    } catch (const Error&) {
      return std::nullopt;
    }
  });
  std::vector<report::UpstreamRange> ranges;
  for (const std::string& name : green ? needs : Strings{}) {
    const Unit need = step.unit.sibling(name);
    const auto good = green_entry(*green, need);
    const auto now = run.resolver.sources().locked(need);
    if (!good || !now) continue;
    const bool by_commit = !good->commit.empty() && !now->commit.empty();
    const report::UpstreamRange range{name, without_credentials(need.settings->source.repository),
                                      by_commit ? good->commit : good->version, by_commit ? now->commit : now->version};
    if (range.good != range.bad && !range.good.empty() && !range.bad.empty()) ranges.push_back(range);
  }
  return ranges;
}

}  // namespace wheelyard::run
