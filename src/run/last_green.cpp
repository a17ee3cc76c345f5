#include "run/last_green.hpp"

#include <algorithm>
#include <map>
#include <type_traits>

#include "base/io/console.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "ci_host/ci_host.hpp"
#include "publish/index/green_wheel.hpp"
#include "publish/layout.hpp"
#include "publish/publish.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {
namespace {

// S3 and CloudFront answer 403 for a missing key, if the reader may not list the bucket.
template <class Read>
std::invoke_result_t<Read, store::Store&> read_public_index(const std::string& url, const Read& read) {
  try {
    return read(*store::open_store(url));
  } catch (const Error&) {
    const std::string state = url + (url.ends_with('/') ? "" : "/") + publish::layout::state;
    if (!is_web_url(url) || http::send({.url = state, .retries = 0}).status != 403) throw;
    console::warning(redact_url(state) + " answered 403, which is taken to mean that nothing is published there yet");
    return {};
  }
}

template <class Read>
auto read_destination(const stack::Stack& stack, const stack::Destination& destination, const stack::Cell& cell,
                      const Read& read) {
  try {
    return read(*store::open_store(stack.destination_of(destination, cell), {destination.endpoint}));
  } catch (const Error&) {
    // A pull request has no credentials for the bucket, but can read the index at its public URL.
    if (destination.url.empty()) throw;
    return read_public_index(destination.url.text(stack.placeholders(cell)), read);
  }
}

bool keeps_locks(const stack::Stack& stack, const stack::Destination& destination, const stack::Cell& cell,
                 bool only_folders) {
  const publish::Service service = publish::service_of(stack.destination_of(destination, cell));
  const bool is_index = service == publish::Service::folder || (service == publish::Service::s3 && !only_folders);
  return is_index && destination.kind != "conda" && destination.select.matches(cell);
}

fs::path green_wheels_folder(const stack::Stack& stack, const stack::Lock& lock) {
  return stack::Workspace(stack).last_green_wheels() / stack::lock_id(lock).substr(0, 16);
}

// The lock in this folder, else the latest that these cells have all published with, from the first destination that
// has one. With `only_folders`, nothing is asked of the network.
std::optional<std::string> find_last_green(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                           bool only_folders) {
  if (const fs::path local = stack::Workspace(stack).last_green(); fs::exists(local)) return read_file(local);
  for (const stack::Destination& destination : stack.destinations) {
    std::map<std::string, std::pair<const stack::Cell*, Strings>> indexes;
    for (const stack::Cell& cell : cells) {
      if (!keeps_locks(stack, destination, cell, only_folders)) continue;
      const std::string to = stack.destination_of(destination, cell);
      indexes[to].first = &cell;
      indexes[to].second.push_back(cell.id);
    }
    // Each variant has its own index. The oldest of their locks is the last one that was green in all.
    std::optional<publish::GreenLock> oldest;
    for (const auto& [to, of_index] : indexes) {
      const Strings& ids = of_index.second;
      const auto lock = read_destination(stack, destination, *of_index.first,
                                         [&](store::Store& store) { return publish::last_published_lock(store, ids); });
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

void save_last_green(const stack::Stack& stack, const stack::Lock& lock, const plan::Plan& plan,
                     const plan::WheelsByCell& wheels) {
  const stack::Workspace workspace(stack);
  write_file_atomic(workspace.last_green(), stack::format_lock(lock));
  const fs::path folder = green_wheels_folder(stack, lock);
  try {
    if (!fs::exists(folder)) remove_tree(workspace.last_green_wheels());
    for (const plan::PlannedCell& planned : plan.cells) {
      const stack::ResolvedCell& cell = planned.resolved;
      if (!wheels.contains(cell.cell.id)) continue;
      Strings kept;
      for (const stack::Settings& package : cell.packages) {
        for (const std::string& need : cell.all_needs(package.name)) {
          if (!lock.sources.contains(stack::source_key(cell.at(need), cell.cell))) continue;
          for (const std::string& name : {package.name, need}) add_unique(kept, name);
        }
      }
      // A link that is right stays. A new one would change the wheel's stamp, and the next run would read it again.
      std::vector<fs::path> others = files_matching(folder / cell.cell.id, "*");
      for (const auto& [name, wheel] : wheels.at(cell.cell.id)) {
        if (!contains(kept, name)) continue;
        const fs::path link = folder / cell.cell.id / name / wheel.path.filename();
        link_or_copy(wheel.path, link);
        std::erase(others, link);
      }
      for (const fs::path& other : others) remove_tree(other);
    }
  } catch (const Error& error) {
    console::warning(std::string("cannot keep the wheels of this run for later comparisons: ") + error.what());
  }
}

// Outside CI, a run that does not publish should not contact a bucket just because a step failed.
bool UpstreamHistory::stays_off_buckets() const {
  return !request_.publish && ci_host::CiHost::detect().trigger().event.empty();
}

const std::optional<stack::Lock>& UpstreamHistory::green_lock() {
  return last_green_.get("", [&]() -> std::optional<stack::Lock> {
    try {
      const auto lock = find_last_green(request_.stack, request_.cells, stays_off_buckets());
      return lock ? std::optional(stack::parse_lock(*lock, "the last green lock")) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  });
}

fs::path UpstreamHistory::green_wheel(const stack::PackageInCell& package, const std::string& project,
                                      const fs::path& scratch) {
  const stack::Stack& stack = request_.stack;
  const stack::Lock& green = green_lock().value();
  const stack::Cell& cell = package.cell();
  std::error_code error;
  const fs::directory_iterator kept(green_wheels_folder(stack, green) / cell.id / package.name(), error);
  if (kept != fs::directory_iterator()) return kept->path();

  const auto locked = source_in_lock(green, package);
  const auto name = packaging::WheelName::try_parse(locked ? locked->filename : "");
  // An entry under another key may be that of another cell.
  if (name && std::ranges::any_of(name->tags(), [&](const packaging::Tag& tag) {
        return lock::interpreter_of(package).accepts(tag);
      })) {
    return source::fetch_distribution({locked->url, locked->filename, locked->version, locked->sha256},
                                      resolver_.sources().query(package).indexes, resolver_.sources().fetch_options());
  }
  for (const stack::Destination& destination : stack.destinations) {
    if (!keeps_locks(stack, destination, cell, stays_off_buckets())) continue;
    fs::path found = read_destination(stack, destination, cell, [&](store::Store& store) {
      const auto key = publish::find_green_wheel(store, {stack::lock_id(green), cell.id, project});
      return key ? store.fetch(*key, scratch) : fs::path();
    });
    if (!found.empty()) return found;
  }
  return {};
}

std::vector<report::UpstreamRange> UpstreamHistory::changes_for(const stack::PackageInCell& package) {
  const Strings needs = package.resolved->all_needs(package.name());
  if (needs.empty()) return {};
  const auto& green = green_lock();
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
