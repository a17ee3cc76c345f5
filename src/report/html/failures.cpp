// The Failures section: one card for each cause.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "report/html/sections.hpp"
#include "report/log_digest.hpp"
#include "report/upstream_text.hpp"

namespace wheelyard::report::html {
namespace {

// The page must stay small enough to mail, however long the logs and however many the failures.
constexpr uint64_t max_bytes_per_log = 64 << 10;
constexpr uint64_t max_bytes_of_all_logs = 4 << 20;
constexpr size_t max_upstream_changes = 20;

bool looks_like_error(const std::string& line) {
  const std::string lower = to_lower(line);
  return mentions_any(lower, {"error:", "error c", "error lnk", "undefined reference", "undefined symbol"}) ||
         line.starts_with("FAILED") || line.starts_with("E   ");
}

Html log_block(const Strings& lines) {
  Html block;
  for (const std::string& raw : lines) {
    const std::string line = plain_line(raw) + "\n";
    if (looks_like_error(line)) {
      block += tag("mark", line);
    } else {
      block += line;
    }
  }
  return tag("pre.log", tag("code", block));
}

Html log_ending(const Page& page, const StepRecord& step, uint64_t max_bytes) {
  const auto path = page.report.logs.find(step.id);
  if (path == page.report.logs.end()) return {};
  try {
    const InputFile log(path->second);
    const uint64_t length = std::min(log.size(), max_bytes);
    Strings lines = split_lines(log.read(log.size() - length, length, "the log"));
    const bool is_whole = length == log.size();
    if (!is_whole && lines.size() > 1) lines.erase(lines.begin());
    const std::string title =
        is_whole ? "The whole log"
                 : fmt::format("The last {} of the log's {}", human_size(length), human_size(log.size()));
    return fold("details.ending", tag("span", title), log_block(lines));
  } catch (const Error& error) {
    return tag("p.dim", error.what());
  }
}

Html upstream_list(const StepRecord& step) {
  Html items;
  for (const UpstreamRange& range : step.upstream) {
    const std::string span = short_revision(range.good) + ".." + short_revision(range.bad);
    Html details;
    for (const UpstreamPart& part : upstream_parts(range, max_upstream_changes))
      details += fold("details.ending", tag("span", part.heading), tag("pre", join(part.lines, "\n")), true);
    items +=
        tag("li", range.package, " ", tag("code", link_or_text(compare_url(range.url, range.good, range.bad), span)),
            details, list_of("ul.plain.dim", range.notes));
  }
  return items.empty() ? items : tag("ul.plain", items);
}

Strings bisect_commands(const StepRecord& step) {
  if (!step.makes_wheel() && step.stage != Stage::check && step.stage != Stage::test) return {};
  return mapped(step.upstream, [&](const UpstreamRange& range) {
    return fmt::format("wheelyard bisect {} --good {} --bad {} --only {}", shell_quote(range.package),
                       shell_quote(range.good), shell_quote(range.bad), shell_quote(step.cell));
  });
}

Html failure_body(const Page& page, const StepRecord& step, uint64_t max_log_bytes) {
  Html parts;
  const auto add = [&](const char* name, const Html& content) { parts += definition(name, content); };
  Html findings;
  for (const Finding& finding : step.findings) {
    findings += tag(finding.severity == "error" ? "pre.finding.failed" : "pre.finding.allowed", finding.text);
  }
  add("Findings", findings);
  add("Compiler errors", list_of("ul.plain.mono.errors", step.compiler_errors));
  Html log = step.excerpt.empty() ? Html() : log_block(step.excerpt);
  log += log_ending(page, step, max_log_bytes);
  add("Log", log += log_link(page, step, step.log));
  add("Kept", list_of("ul.plain.mono", step.artifacts));
  add("Since last green", upstream_list(step));
  if (!step.replay.empty()) add("Replay", command_box(step.replay));
  for (const std::string& command : bisect_commands(step)) add("Bisect", command_box(command));
  if (!step.hint.empty()) add("Hint", tag("span.dim", step.hint));
  return tag("p.error", step.error) += tag("dl.parts", parts);
}

Html failure_card(const Page& page, const std::vector<const StepRecord*>& group, uint64_t max_log_bytes) {
  const StepRecord& first = *group.front();
  const Status status = status_of(first.state, first.allowed_failure);
  const Strings cells = mapped(group, &StepRecord::cell);
  Html others;
  for (const StepRecord* step : group) {
    if (step == &first) continue;
    others += tag("div", Attribute{"data-cell", step->cell},
                  fold("details.entry", tag("code", step->cell), failure_body(page, *step, max_log_bytes), false,
                       step_anchor(*step)));
  }
  const std::string more = count_of(group.size() - 1, "more cell");
  const bool is_new =
      std::ranges::all_of(cells, [&](const std::string& cell) { return page.changes.broken.contains(cell); });
  return tag(
      with_status("article.card.failure", status), Attribute{"id", step_anchor(first)},
      Attribute{"data-cell", join(cells, " ")},
      tag("h3", status_mark(status), step_name(first), first.allowed_failure ? " failed, which is allowed" : " failed",
          is_new ? tag("span.badge", "new") : Html(),
          tag("span.where", tag("code", first.cell), others.empty() ? "" : " and " + more)),
      failure_body(page, first, max_log_bytes),
      others.empty() ? others : fold("details.others", tag("span", "The same failure in ", more), others));
}

}  // namespace

Html failures_section(const Page& page) {
  size_t count = 0;
  for (const auto& group : page.overview.failures) count += group.size();
  Html cards;
  for (const auto& group : page.overview.failures) {
    cards += failure_card(page, group, std::min(max_bytes_per_log, max_bytes_of_all_logs / count));
  }
  return cards;
}

}  // namespace wheelyard::report::html
