#include "report/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/log_digest.hpp"
#include "report/overview.hpp"
#include "report/upstream_text.hpp"

namespace wheelyard::report {
namespace {

using console::Stream;
using console::Style;

size_t visible_width(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return text.size();
  return std::ranges::count_if(plain_line(text), [](char byte) { return (byte & 0xC0) != 0x80; });
}

Style style_of(State state, bool allowed) {
  if (state == State::passed) return Style::green;
  return state == State::failed && !allowed ? Style::red : Style::yellow;
}

std::string reuse_label(Reuse reused) {
  if (reused == Reuse::cache) return "cached";
  if (reused == Reuse::shared_cache) return "fetched";
  return reused == Reuse::source ? "taken" : "reused";
}

void append_block(std::string& text, const std::string& heading, const Strings& lines, std::string_view indent) {
  if (lines.empty()) return;
  if (!heading.empty()) text += fmt::format("\n  {}", heading);
  for (const std::string& entry : lines) {
    for (const std::string& line : split_lines(entry)) text += fmt::format("\n{}{}", indent, line);
  }
}

std::string upstream_range_text(const UpstreamRange& range) {
  constexpr size_t most_shown = 5;
  std::string text = fmt::format("{} {}..{} {}", range.package, range.good, range.bad, range.url);
  for (const UpstreamPart& part : upstream_parts(range, most_shown))
    append_block(text, part.heading + ":", part.lines, "    ");
  append_block(text, "", range.notes, "  ");
  return text;
}

std::string cell_table(const RunRecord& record) {
  std::map<std::string_view, std::vector<const StepRecord*>> steps;
  for (const StepRecord& step : record.steps) steps[step.cell].push_back(&step);
  const Strings packages = packages_of(record);
  Strings heading{"cell"};
  append(heading, packages);
  heading.emplace_back("result");
  for (std::string& word : heading) word = console::styled(word, Style::bold, Stream::out);

  std::vector<Strings> rows{heading};
  for (const CellRecord& cell : record.cells) {
    Strings& row = rows.emplace_back(Strings{cell.id});
    for (const std::string& package : packages) {
      const std::string state = package_state(steps[cell.id], package);
      row.push_back(state.empty() ? "-" : state);
    }
    const auto [state, step] = outcome_of(record, cell);
    const bool allowed = step && step->allowed_failure;
    const std::string why = state != State::skipped ? "" : step ? join(step->reasons, "; ") : cell.skipped;
    row.push_back(console::styled(state_words(state, allowed), style_of(state, allowed), Stream::out) +
                  (step && step->package.empty() && state == State::failed ? " at " + step->title() : "") +
                  (why.empty() ? "" : ": " + why));
  }
  return format_table(rows);
}

}  // namespace

std::string human_duration(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (seconds < 10) return fmt::format("{:.1f}s", seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], visible_width(row[i]));
  }
  std::string table;
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) table += row[i] + std::string(widths[i] - visible_width(row[i]) + 2, ' ');
    while (table.ends_with(' ')) table.pop_back();
    table += '\n';
  }
  return table;
}

std::string step_label(const StepRecord& step) {
  return step.cell.empty() ? step_name(step) : step.cell + " " + step_name(step);
}

std::string step_line(const StepRecord& step) {
  const bool reused = step.state == State::passed && step.reused != Reuse::none;
  const std::string word = reused ? reuse_label(step.reused) : state_words(step.state, false);
  std::string line =
      fmt::format("{} {}", console::styled(fmt::format("{:>7}", word), style_of(step.state, step.allowed_failure)),
                  step_label(step));
  if (step.started_ms != 0 && !reused) line += " in " + human_duration(step.seconds);
  if (step.stage == Stage::test && step.environment.contains("emulator")) line += ", emulated";
  if (!step.reasons.empty()) line += console::styled(" (" + join(step.reasons, "; ") + ")", Style::dim);
  return line;
}

std::string failure_text(const StepRecord& step, Stream stream) {
  const std::string label = step.allowed_failure ? console::styled("allowed failure:", Style::yellow, stream)
                                                 : console::styled("error:", Style::red, stream);
  std::string text = fmt::format("{} {}: {}", label, step_label(step), step.error);
  append_block(text, "", step.excerpt, "  | ");
  append_block(text, count_of(step.compiler_errors.size(), "distinct compiler error") + ":", step.compiler_errors,
               "    ");
  for (const Finding& finding : step.findings) append_block(text, "", {finding.severity + ": " + finding.text}, "  ");
  const Strings ranges = mapped(step.upstream, upstream_range_text);
  append_block(text, "upstream changes since the last green lock:", ranges, "    ");
  for (const std::string& artifact : step.artifacts) text += "\n  kept: " + artifact;
  if (!step.log.empty()) text += "\n  log: " + step.log;
  if (!step.replay.empty()) text += "\n  replay: " + step.replay;
  if (!step.hint.empty()) text += fmt::format("\n{} {}", console::styled("hint:", Style::cyan, stream), step.hint);
  return text;
}

std::string package_state(const std::vector<const StepRecord*>& steps, const std::string& package) {
  const StepRecord* build = nullptr;
  const StepRecord* worst = nullptr;  // the first that failed, or else the first that did not pass
  for (const StepRecord* step : steps) {
    if (step->package != package) continue;
    if (step->stage == Stage::build) build = step;
    const bool is_worse = !worst || (step->state == State::failed && worst->state != State::failed);
    if (step->state != State::passed && is_worse) worst = step;
  }
  if (!find_by(steps, &StepRecord::package, package)) return "";
  if (!worst) return !build ? "passed" : build->reused == Reuse::none ? "built" : reuse_label(build->reused);
  const std::string words = state_words(worst->state, false);
  return worst == build && worst->state != State::failed ? words : worst->title() + " " + words;
}

Strings packages_of(const RunRecord& record) {
  Strings packages;
  for (const StepRecord& step : record.steps) {
    if (!step.package.empty()) add_unique(packages, step.package);
  }
  return packages;
}

Strings cache_lines(const RunRecord& record) {
  struct Savings {
    uint64_t builds = 0;
    double seconds = 0;
  };
  std::map<Reuse, Savings> reuse;
  std::map<std::string, CompilerCacheUse> compilers;
  uint64_t tests = 0;
  for (const StepRecord& step : record.steps) {
    if (step.is_cached()) {
      reuse[step.reused].builds += step.stage == Stage::build ? 1 : 0;
      if (step.stage == Stage::test) ++tests;
      reuse[step.reused].seconds += step.saved_seconds;
    }
    // A step that did its own work may still have spent time on the shared cache: on a miss, and on storing its result.
    if (step.reused == Reuse::none && step.saved_seconds < 0) reuse[Reuse::shared_cache].seconds += step.saved_seconds;
    if (step.compiler_cache) {
      compilers[step.compiler_cache->tool].hits += step.compiler_cache->hits;
      compilers[step.compiler_cache->tool].misses += step.compiler_cache->misses;
    }
  }
  Strings lines;
  for (const auto& [cache, use] : reuse) {
    const bool has_tests = cache == Reuse::cache && tests > 0;
    // An image or a repair alone is not worth a line.
    if (cache == Reuse::cache && use.builds == 0 && !has_tests) continue;
    const std::string what = count_of(use.builds, "build") + (has_tests ? " and " + count_of(tests, "test") : "");
    lines.push_back(fmt::format("{}: {} reused, which {} {}", replace_all(name_of(cache), "-", " "), what,
                                use.seconds < 0 ? "cost" : "saved", human_duration(std::abs(use.seconds))));
  }
  for (const auto& [tool, use] : compilers) {
    const uint64_t total = use.hits + use.misses;
    lines.push_back(total == 0 ? tool + ": no compilation went through it"
                               : fmt::format("{}: {} of {} hit ({}%)", tool, use.hits, count_of(total, "compilation"),
                                             use.hits * 100 / total));
  }
  return lines;
}

std::string summary_text(const RunRecord& record) {
  std::string text = record.cells.empty() ? "" : cell_table(record);
  Strings notes = cache_lines(record);
  for (const ImageRecord& image : record.images)
    notes.push_back("image: " + (image.pull.empty() ? image.name : image.pull));
  for (const WheelRecord& sdist : record.sdists)
    notes.push_back("sdist: " + (sdist.listed.empty() ? sdist.file : sdist.listed.front()));
  if (!notes.empty()) text += "\n" + join(notes, "\n") + "\n";
  if (!record.install.empty()) text += "\n";
  for (const InstallLine& line : record.install) text += line.command + "\n";
  return text;
}

}  // namespace wheelyard::report
