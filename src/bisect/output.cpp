#include "bisect/output.hpp"

#include <fmt/core.h>

#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "report/log_digest.hpp"
#include "report/overview.hpp"
#include "report/terminal.hpp"
#include "run/progress.hpp"

namespace wheelyard::bisect {
namespace {

using console::Stream;
using console::Style;
using report::plain_line;

std::string culprit_text(const Answer& answer) {
  const Point& point = answer.suspects.back();
  const std::string heading = fmt::format("first bad {} of {}: {}", answer.noun, answer.package, point.id);
  std::string text = console::styled(heading, Style::bold, Stream::out) + "\n";
  if (point.time == 0) return text;
  return text + fmt::format("  {}\n  {}, {}\n", plain_line(point.subject), plain_line(point.author),
                            format_utc(point.time, "%Y-%m-%d %H:%M UTC"));
}

std::string suspects_text(const Answer& answer) {
  std::string text = fmt::format("the first bad {} of {} is one of these {}; all but the last were skipped:\n",
                                 answer.noun, answer.package, answer.suspects.size());
  for (const Point& point : answer.suspects) {
    const Trial& trial = *find_by(answer.trials, &Trial::point, point.id);
    text += fmt::format("  {} ({})\n", point_line(point), plain_line(trial.reason));
  }
  return text;
}

// The difference between the wheels, without the list of files and the added symbols, which cannot break a dependant.
std::string changes_text(const Answer& answer) {
  if (!answer.not_compared.empty()) return "\nSymbols and layouts were not compared: " + answer.not_compared + ".\n";
  if (!answer.diff) return {};
  check::WheelDiff diff = *answer.diff;
  diff.files.clear();
  diff.new_symbols.clear();
  const std::string none = fmt::format("{} lost no symbol that {} uses.\n", answer.package, answer.failure.package);
  const check::LayoutDiff& layouts = diff.layouts.value();
  if (diff.lost_symbols.empty() && diff.needed.empty() && diff.requirements.empty() && layouts.changes.empty())
    return "\n" + none + join(check::layout_notes(layouts, false), "\n") + "\n";
  return fmt::format("\nwhat changed in {}, of all that {} uses:", answer.package, answer.failure.package) +
         check::diff_sections(diff, console::verbosity() > 0) + (diff.lost_symbols.empty() ? none : "");
}

Json point_json(const Point& point) {
  if (point.time == 0) return {{"id", point.id}};
  return {{"id", point.id}, {"subject", point.subject}, {"author", point.author}, {"date", format_utc(point.time)}};
}

Json step_json(const report::StepRecord& step) {
  Json json = parse_json(to_json_text(step), "a step");
  json.erase("format");
  return json;
}

}  // namespace

std::string point_line(const Point& point) {
  return report::short_revision(point.id) + (point.subject.empty() ? "" : " " + plain_line(point.subject));
}

std::string trial_line(const Trial& trial) {
  const Style style = trial.mark == Mark::good ? Style::green : trial.mark == Mark::bad ? Style::red : Style::yellow;
  return fmt::format("  {} in {}{}", console::styled(name_of(trial.mark), style), report::human_duration(trial.seconds),
                     trial.reason.empty() ? "" : ": " + plain_line(trial.reason));
}

std::string failure_for_user(report::StepRecord step, const fs::path& root, Stream stream) {
  return report::failure_text(run::with_paths_for_user(std::move(step), root), stream);
}

std::string answer_text(const Answer& answer) {
  std::string text = answer.is_exact() ? culprit_text(answer) : suspects_text(answer);
  text += fmt::format("last good {}: {}\n", answer.noun, point_line(answer.last_good));
  text += fmt::format("failing stage: {} of {}, in {}\n", answer.failure.title(), answer.failure.package,
                      answer.failure.cell);
  text += "\n" + failure_for_user(answer.failure, answer.root, Stream::out) + "\n";
  if (answer.failure.id != answer.failure_at_end.id) {
    text += fmt::format("\nAt the bad end it is {} that fails, so a later {} may hold a second break.\n",
                        report::step_name(answer.failure_at_end), answer.noun);
  }
  return text + changes_text(answer);
}

std::string answer_json(const Answer& answer) {
  const auto suspects = mapped(answer.suspects, point_json);
  const auto trials = mapped(answer.trials, [](const Trial& trial) {
    return Json{
        {"id", trial.point}, {"result", name_of(trial.mark)}, {"reason", trial.reason}, {"seconds", trial.seconds}};
  });
  return dump_json({{"format", 1},
                    {"package", answer.package},
                    {"kind", answer.noun},
                    {"points", answer.points},
                    {"first_bad", answer.is_exact() ? suspects.back() : Json()},
                    {"suspects", suspects},
                    {"last_good", point_json(answer.last_good)},
                    {"failure", step_json(answer.failure)},
                    {"failure_at_bad_end", step_json(answer.failure_at_end)},
                    {"diff", answer.diff ? check::diff_json(*answer.diff) : Json()},
                    {"trials", trials}});
}

}  // namespace wheelyard::bisect
