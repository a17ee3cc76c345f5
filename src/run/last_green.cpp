#include "run/last_green.hpp"

#include <map>

#include "base/io/console.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "ci_host/ci_host.hpp"
#include "publish/layout.hpp"
#include "publish/publish.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {
namespace {

// S3 and CloudFront answer 403 for a missing key, if the reader may not list the bucket.
std::optional<publish::GreenLock> lock_of_public_index(const std::string& url, const Strings& cell_ids) {
  try {
    return publish::last_published_lock(*store::open_store(url), cell_ids);
  } catch (const Error&) {
    const std::string state = url + (url.ends_with('/') ? "" : "/") + publish::layout::state;
    if (!is_web_url(url) || http::send({.url = state, .retries = 0}).status != 403) throw;
    console::warning(redact_url(state) + " answered 403, which is taken to mean that nothing is published there yet");
    return std::nullopt;
  }
}

std::optional<publish::GreenLock> lock_of_index(const stack::Stack& stack, const stack::Destination& destination,
                                                const stack::Cell& cell, const Strings& cell_ids) {
  try {
    return publish::last_published_lock(
        *store::open_store(stack.destination_of(destination, cell), {destination.endpoint}), cell_ids);
  } catch (const Error&) {
    // A pull request has no credentials for the bucket, but can read the index at its public URL.
    if (destination.url.empty()) throw;
    return lock_of_public_index(destination.url.text(stack.placeholders(cell)), cell_ids);
  }
}

// The lock in this folder, else the latest that these cells have all published with, from the first destination that
// has one. With `only_folders`, nothing is asked of the network.
std::optional<std::string> find_last_green(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                           bool only_folders) {
  if (const fs::path local = stack::Workspace(stack).last_green(); fs::exists(local)) return read_file(local);
  for (const stack::Destination& destination : stack.destinations) {
    std::map<std::string, std::pair<const stack::Cell*, Strings>> indexes;
    for (const stack::Cell& cell : cells) {
      const std::string to = stack.destination_of(destination, cell);
      const publish::Service service = publish::service_of(to);
      const bool keeps_locks =
          service == publish::Service::folder || (service == publish::Service::s3 && !only_folders);
      if (!keeps_locks || destination.kind == "conda" || !destination.select.matches(cell)) continue;
      indexes[to].first = &cell;
      indexes[to].second.push_back(cell.id);
    }
    // Each variant has its own index. The oldest of their locks is the last one that was green in all.
    std::optional<publish::GreenLock> oldest;
    for (const auto& [to, of_index] : indexes) {
      const auto lock = lock_of_index(stack, destination, *of_index.first, of_index.second);
      if (lock && (!oldest || lock->time < oldest->time)) oldest = lock;
    }
    if (oldest) return oldest->text;
  }
  return std::nullopt;
}

}  // namespace

std::optional<stack::LockedSource> source_in_lock(const stack::Lock& green, const stack::PackageInCell& package) {
  const std::string key = stack::source_key(*package.settings, package.cell());
  if (green.sources.contains(key)) return green.sources.at(key);
  const auto* other =
      find_first(green.sources, [&](const auto& entry) { return entry.first.starts_with(package.name() + ":"); });
  return other ? std::optional(other->second) : std::nullopt;
}

std::string last_green_lock(const stack::Stack& stack, const std::vector<stack::Cell>& cells) {
  const auto lock =
      with_context("cannot read the last green lock", [&] { return find_last_green(stack, cells, false); });
  if (lock) return *lock;
  throw Error("there is no last green lock: no run of the whole stack has passed here, and none was published",
              "run the stack once without --lock");
}

std::vector<report::UpstreamRange> UpstreamHistory::changes_for(const stack::PackageInCell& package) {
  const Strings needs = package.resolved->all_needs(package.name());
  if (needs.empty()) return {};
  const auto& green = last_green_.get("", [&]() -> std::optional<stack::Lock> {
    try {
      // Outside CI, a run that does not publish should not contact a bucket just because a step failed.
      const auto lock = find_last_green(request_.stack, request_.cells,
                                        !request_.publish && ci_host::CiHost::detect().trigger().event.empty());
      return lock ? std::optional(stack::parse_lock(*lock, "the last green lock")) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  });
  std::vector<report::UpstreamRange> ranges;
  for (const std::string& name : green ? needs : Strings{}) {
    const stack::PackageInCell need = package.sibling(name);
    const auto good = source_in_lock(*green, need);
    const auto now = resolver_.sources().locked(need);
    if (!good || !now) continue;
    const bool by_commit = !good->commit.empty() && !now->commit.empty();
    const report::UpstreamRange range{name, without_credentials(need.settings->source.repository),
                                      by_commit ? good->commit : good->version, by_commit ? now->commit : now->version};
    if (range.good != range.bad && !range.good.empty() && !range.bad.empty()) ranges.push_back(range);
  }
  return ranges;
}

}  // namespace wheelyard::run
