#include "run/upstream_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/io/console.hpp"
#include "base/io/log.hpp"
#include "check/diff/diff.hpp"
#include "packaging/name.hpp"
#include "source/git.hpp"

namespace wheelyard::run {
namespace {

// Of each kind, so that the record stays small however far upstream has moved.
constexpr size_t max_upstream_items = 50;

// Returns the headers that declare what changed.
Strings record_wheel_diff(const check::WheelDiff& diff, report::UpstreamRange& range) {
  const check::LayoutDiff& layouts = diff.layouts.value();
  Strings headers;
  range.compared = {diff.old_wheel, diff.new_wheel, diff.used_by.value()};
  // A provider may export parts of the standard library, which the system's then supplies. Those come last.
  std::vector<check::WheelDiff::LostSymbol> symbols = diff.lost_symbols;
  std::ranges::stable_partition(symbols,
                                [](const auto& lost) { return !lost.diagnosis.readable.starts_with("std::"); });
  for (const check::WheelDiff::LostSymbol& lost : symbols) {
    if (range.symbols.size() < max_upstream_items)
      range.symbols.push_back({lost.diagnosis.readable, join(check::lost_symbol_lines(lost), "\n")});
    if (layouts.headers.contains(lost.diagnosis.symbol)) add_unique(headers, layouts.headers.at(lost.diagnosis.symbol));
  }
  for (const check::ReachedChange& change : layouts.changes) {
    if (range.layouts.size() < max_upstream_items)
      range.layouts.push_back({change.type.name, join(check::layout_change_lines(change, false), "\n")});
    add_unique(headers, change.type.header);
  }
  range.symbol_count = diff.lost_symbols.size();
  range.layout_count = layouts.changes.size();
  if (diff.lost_symbols.empty()) range.notes.push_back("No symbol that " + *diff.used_by + " uses was lost.");
  append(range.notes, check::layout_notes(layouts, false));
  return headers;
}

// Those that change one of the headers come first, and then the newest.
void record_commits(const std::string& url, const std::string& good, const std::string& bad, const Strings& headers,
                    const FetchOptions& options, report::UpstreamRange& range) {
  const std::vector<source::Commit> commits = source::list_commits(url, good, bad, options);
  range.commit_count = commits.size();
  std::map<std::string, Strings> changed;
  try {
    changed = source::commits_changing(url, bad, commits.size(), headers, options);
  } catch (const Error& error) {
    range.notes.push_back(mask_secrets(fmt::format("The files of the commits were not read: {}.", error.what())));
  }
  for (const bool changes_header : {true, false}) {
    for (auto commit = commits.rbegin(); commit != commits.rend(); ++commit) {
      if (changed.contains(commit->id) != changes_header || range.commits.size() == max_upstream_items) continue;
      range.commits.push_back({commit->id, commit->subject, commit->author, value_or(changed, commit->id)});
    }
  }
}

}  // namespace

void UpstreamChanges::describe(const stack::PackageInCell& package, const plan::CellWheels& wheels,
                               report::UpstreamRange& range) {
  // The cells of several Pythons use a library in the same way, and one comparison takes seconds.
  const stack::Cell& cell = package.cell();
  const std::string has_wheels = fmt::format("{} {}", wheels.contains(package.name()), wheels.contains(range.package));
  const Strings key{package.name(), cell.platform, cell.variant, range.package, range.good, range.bad, has_wheels};
  range = ranges_.get(join(key, "\n"), [&] { return compare(package, wheels, range); });
}

report::UpstreamRange UpstreamChanges::compare(const stack::PackageInCell& package, const plan::CellWheels& wheels,
                                               report::UpstreamRange range) {
  const stack::PackageInCell need = package.sibling(range.package);
  const FetchOptions fetch = resolver_.sources().fetch_options();
  const TempDir downloads;
  const auto wheel_now = [&](const stack::PackageInCell& of) {
    return wheels.contains(of.name()) ? wheels.at(of.name()).path : fs::path();
  };
  const auto green_wheel = [&](const stack::PackageInCell& of) {
    std::string project = of.settings->rename;
    if (wheels.contains(of.name())) project = wheels.at(of.name()).record.distribution;
    if (project.empty() && of.settings->is_built()) project = resolver_.sources().project(of).value().name;
    return history_.green_wheel(of, packaging::normalize_name(project.empty() ? of.name() : project), downloads.path());
  };
  const fs::path after = wheel_now(need);
  fs::path before;
  Strings headers;
  try {
    if (after.empty()) throw Error("this run has no wheel of " + need.name());
    before = green_wheel(need);
    if (before.empty()) throw Error("the last green wheel of " + need.name() + " is not here, nor in a destination");
    // The wheel that worked shows what the package used, even if it no longer builds.
    fs::path user = green_wheel(package);
    if (user.empty()) user = wheel_now(package);
    if (user.empty()) throw Error("there is no wheel of " + package.name() + " to show what it uses");
    console::message(fmt::format("comparing {} with that of the last green lock, for {}", need.name(), package.name()));
    headers =
        record_wheel_diff(check::diff_wheels(before, after, user, {fetch.cache, need.settings->layout_probe}), range);
  } catch (const Error& error) {
    range.notes.push_back(mask_secrets(fmt::format("Symbols and layouts were not compared: {}.", error.what())));
  }

  const std::string& url = need.settings->source.repository;
  try {
    const auto commit_of = [&](const std::string& revision, const fs::path& wheel) -> std::string {
      if (source::is_full_commit(revision)) return revision;
      const auto stated = wheel.empty() ? std::nullopt : source::wheel_commit(wheel);
      return stated ? source::resolve_ref(url, *stated, fetch) : "";
    };
    const std::string good = url.empty() ? "" : commit_of(range.good, before);
    const std::string bad = good.empty() ? "" : commit_of(range.bad, after);
    if (!bad.empty()) record_commits(url, good, bad, headers, fetch, range);
  } catch (const Error& error) {
    range.notes.push_back(mask_secrets(fmt::format("The commits were not listed: {}.", error.what())));
  }
  return range;
}

}  // namespace wheelyard::run
