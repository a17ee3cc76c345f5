#include "report/upstream_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "report/log_digest.hpp"
#include "report/overview.hpp"

namespace wheelyard::report {
namespace {

UpstreamPart commits_part(const UpstreamRange& range, size_t most) {
  auto shown = filtered(range.commits, [](const UpstreamCommit& commit) { return !commit.files.empty(); });
  UpstreamPart part{count_of(range.commit_count, "commit")};
  if (!shown.empty()) {
    part.heading += "; these change the headers of what follows";
  } else {
    shown = range.commits;
    if (range.commit_count > std::min(most, shown.size())) part.heading += "; the newest";
  }
  for (size_t i = 0; i < shown.size() && i < most; ++i) {
    const std::string files = shown[i].files.empty() ? "" : " (" + join(shown[i].files, ", ") + ")";
    part.lines.push_back(plain_line(short_revision(shown[i].id) + " " + shown[i].subject + files));
  }
  if (shown.size() > most && !shown.front().files.empty())
    part.lines.push_back(fmt::format("and {} more", shown.size() - most));
  return part;
}

UpstreamPart changes_part(std::string heading, const std::vector<UpstreamChange>& changes, uint64_t count,
                          size_t most) {
  UpstreamPart part{std::move(heading)};
  const size_t shown = std::min(changes.size(), most);
  for (size_t i = 0; i < shown; ++i) append(part.lines, split_lines(changes[i].text));
  if (count > shown) part.lines.push_back(fmt::format("and {} more", count - shown));
  return part;
}

}  // namespace

std::vector<UpstreamPart> upstream_parts(const UpstreamRange& range, size_t most) {
  std::vector<UpstreamPart> parts;
  if (!range.commits.empty()) parts.push_back(commits_part(range, most));
  if (!range.symbols.empty()) {
    parts.push_back(
        changes_part(count_of(range.symbol_count, "symbol") + " that it uses, now removed, changed or moved",
                     range.symbols, range.symbol_count, most));
  }
  if (!range.layouts.empty()) {
    parts.push_back(changes_part(count_of(range.layout_count, "layout") + " that may break it, the nearest first",
                                 range.layouts, range.layout_count, most));
  }
  return parts;
}

}  // namespace wheelyard::report
