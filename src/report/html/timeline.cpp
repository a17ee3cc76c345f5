// The Timeline section: a row of bars for each cell, the critical path, and what the caches saved.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/html/sections.hpp"
#include "report/terminal.hpp"

namespace wheelyard::report::html {
namespace {

using Steps = std::vector<const StepRecord*>;

constexpr size_t rows_shown_at_first = 12;

std::string tick_label(double seconds) {
  std::string label = seconds == 0 ? "0" : human_duration(seconds);
  if (label.ends_with(" 00s") || label.ends_with(" 00m")) label.resize(label.size() - 4);
  return replace_all(label, ".0s", "s");
}

class Chart {
 public:
  explicit Chart(const RunRecord& run) : path_(critical_path(run)), critical_(path_.begin(), path_.end()) {
    if (path_.empty()) return;
    start_ms_ = static_cast<double>(path_.front()->started_ms);
    for (const StepRecord& step : run.steps) {
      if (step.started_ms != 0) start_ms_ = std::min(start_ms_, static_cast<double>(step.started_ms));
    }
    span_ms_ = std::max(end_ms(*path_.back()) - start_ms_, 1.0);
  }

  const Steps& path() const { return path_; }
  double start_ms() const { return start_ms_; }

  Html axis() const {
    double tick = 86400;
    for (const double seconds :
         {43200., 21600., 7200., 3600., 1800., 900., 600., 300., 120., 60., 30., 15., 10., 5., 2., 1., .5, .2, .1}) {
      if (span_ms_ / 1000 / seconds <= 8) tick = seconds;
    }
    tick = std::max(tick, span_ms_ / 8000);
    Html marks;
    for (int i = 0; i * tick * 1000 < span_ms_ * 0.96; ++i) {
      marks += tag("span", Attribute{"style", "left:" + percent(i * tick * 1000)}, tick_label(i * tick));
    }
    return tag("div.row.axis", tag("span"), tag("div.track", marks));
  }

  // Steps that overlap in time go in separate lanes.
  Html row(const Html& label, const std::string& cell, Steps steps) const {
    std::ranges::stable_sort(steps, {}, &StepRecord::started_ms);
    std::vector<std::pair<double, Html>> lanes;
    for (const StepRecord* step : steps) {
      const double slack = span_ms_ / 500 + 1;
      auto* lane = find_first(
          lanes, [&](const auto& each) { return each.first <= static_cast<double>(step->started_ms) + slack; });
      if (!lane) lane = &lanes.emplace_back();
      lane->first = end_ms(*step);
      lane->second += bar(*step);
    }
    Html track;
    for (const auto& [end, bars] : lanes) track += tag("div.lane", bars);
    return tag("div.row", Attribute{"data-cell", cell}, label, tag("div.track", track));
  }

 private:
  std::string percent(double milliseconds) const { return fmt::format("{:.2f}%", milliseconds / span_ms_ * 100); }

  Html bar(const StepRecord& step) const {
    const bool has_colour =
        !contains(std::vector{Stage::image, Stage::sdist, Stage::conda, Stage::workflow}, step.stage);
    const std::string kind = step.state == State::failed  ? "broke"
                             : step.reused != Reuse::none ? "reused"
                             : has_colour                 ? std::string(name_of(step.stage))
                                                          : "other";
    const bool has_room = step.seconds * 1000 > span_ms_ / 14;
    return tag(
        "span.bar." + kind + (critical_.contains(&step) ? ".critical" : ""),
        Attribute{"style", fmt::format("left:{};width:{}", percent(static_cast<double>(step.started_ms) - start_ms_),
                                       percent(step.seconds * 1000))},
        Attribute{"title", fmt::format("{}: {}", step_label(step), human_duration(step.seconds))},
        has_room ? step.package.empty() ? step.title() : step.package : "");
  }

  Steps path_;
  std::set<const StepRecord*> critical_;
  double start_ms_ = 0;
  double span_ms_ = 1;
};

// The cells that ended last come first, because they decide how long the run takes.
Html chart_rows(const RunRecord& run, const Chart& chart) {
  std::map<std::string, Steps> by_cell;
  std::map<std::string, double> ends;
  for (const StepRecord& step : run.steps) {
    if (step.started_ms == 0) continue;
    by_cell[step.cell].push_back(&step);
    ends[step.cell] = std::max(ends[step.cell], end_ms(step));
  }
  std::vector<std::pair<std::string, double>> order(ends.begin(), ends.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.second; });
  Html shown;
  Html folded;
  for (size_t i = 0; i < order.size(); ++i) {
    const std::string& cell = order[i].first;
    const Html label =
        tag("code", cell.empty() ? link_or_text("", "images") : link_or_text("#" + cell_anchor(cell), cell));
    (i < rows_shown_at_first ? shown : folded) += chart.row(label, cell, by_cell[cell]);
  }
  if (folded.empty()) return shown;
  return shown += fold("details.rest", tag("span", count_of(order.size() - rows_shown_at_first, "more cell")), folded);
}

Html chart_legend() {
  Html items;
  for (const std::string kind :
       {"build", "repair", "check", "test", "publish", "other", "reused", "broke", "critical"}) {
    items += tag("li", tag("span.swatch." + kind),
                 kind == "broke"      ? "failed"
                 : kind == "critical" ? "critical path"
                                      : kind);
  }
  return tag("ul.legend", items);
}

Html critical_table(const Chart& chart) {
  Html rows;
  double previous_end_ms = chart.start_ms();
  double work = 0;
  double waiting = 0;
  for (const StepRecord* step : chart.path()) {
    const double wait = std::max(0.0, (static_cast<double>(step->started_ms) - previous_end_ms) / 1000);
    previous_end_ms = end_ms(*step);
    work += step->seconds;
    waiting += wait;
    rows += tag("tr", tag("td", step_name(*step)), tag("td", tag("code.dim", step->cell)),
                tag("td.number.dim", wait < 0.05 ? "" : human_duration(wait)),
                tag("td.number", human_duration(step->seconds)));
  }
  const std::string totals =
      fmt::format("{} of work, {} of waiting for a core or a runner", human_duration(work), human_duration(waiting));
  return tag("div.card", Attribute{"id", "critical-path"}, tag("h3", "Critical path", tag("span.where", totals)),
             table_of("table.rows", {"Step", "Cell", "Waited", "Time"}, rows));
}

Html cache_card(const RunRecord& run) {
  Strings lines = cache_lines(run);
  size_t built = 0;
  double seconds = 0;
  std::map<std::string, size_t> reasons;
  for (const StepRecord& step : run.steps) {
    if (step.stage != Stage::build || step.started_ms == 0 || step.reused != Reuse::none) continue;
    ++built;
    seconds += step.seconds;
    if (!step.reasons.empty()) {
      // The old and the new value are cut off, because they differ from cell to cell.
      ++reasons[step.package + ": " + step.reasons.front().substr(0, step.reasons.front().find(": "))];
    }
  }
  if (built > 0)
    lines.push_back(fmt::format("{} ran, which took {}", count_of(built, "build"), human_duration(seconds)));
  if (lines.empty()) return {};
  std::vector<std::pair<std::string, size_t>> most_common(reasons.begin(), reasons.end());
  std::ranges::stable_sort(most_common, std::greater(), [](const auto& entry) { return entry.second; });
  most_common.resize(std::min<size_t>(most_common.size(), 5));
  Strings why;
  for (const auto& [reason, count] : most_common)
    why.push_back(count > 1 ? fmt::format("{} (×{})", reason, count) : reason);
  return tag("div.card", Attribute{"id", "caches"}, tag("h3", "Caches"), list_of("ul.plain.spaced", lines),
             list_of("ul.dim.reasons", why));
}

}  // namespace

Html timeline_section(const Page& page) {
  const Chart chart(page.run);
  if (chart.path().empty()) return {};
  Html section = chart_legend();
  section += tag("div.card.scroll", tag("div.chart", chart.axis(), chart_rows(page.run, chart)));
  return section += tag("div.pair", critical_table(chart), cache_card(page.run));
}

}  // namespace wheelyard::report::html
