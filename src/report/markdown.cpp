#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/log_digest.hpp"
#include "report/overview.hpp"
#include "report/report.hpp"
#include "report/terminal.hpp"

namespace wheelyard::report {
namespace {

// GitHub drops a step's whole summary if it is over 1 MiB. These leave room for what the user's own commands add.
constexpr size_t max_summary_size = 900 << 10;
constexpr size_t max_block_size = 32 << 10;
// Up to this many cells, each gets a row with a column for each package. More are shown as a grid.
constexpr size_t max_cells_as_rows = 12;

// Removes colours and control characters. Only a coloured line may be cut short, because a command must stay whole.
std::string printable_line(std::string line) {
  if (line.find('\x1b') != std::string::npos) return plain_line(line);
  std::erase_if(line, [](unsigned char byte) { return byte < ' ' && byte != '\t'; });
  return line;
}

// A code span is the only place where GitHub does not turn text into links, mentions or emoji. In a table, "|" ends the
// field even there.
std::string code_span(std::string_view text, bool in_table = false) {
  std::string line = printable_line(replace_all(replace_all(text, "\r", " "), "\n", " "));
  if (in_table) line = replace_all(line, "|", "\\|");
  std::string ticks = "`";
  while (line.find(ticks) != std::string::npos) ticks += '`';
  return line.empty() ? line : ticks.size() == 1 ? ticks + line + ticks : fmt::format("{0} {1} {0}", ticks, line);
}

// Puts the text in a code span, unless it is plain words.
std::string markdown_text(std::string_view text, bool in_table = false) {
  const auto is_plain = [](char byte) {
    return is_letter_or_digit(byte) || contains(std::string_view(" -.,;()%/+'"), byte);
  };
  const bool is_safe = std::ranges::all_of(replace_all(text, ": ", ""), is_plain) && text.find("www.") == text.npos &&
                       (text.empty() || is_letter_or_digit(text.front()));
  return is_safe ? std::string(text) : code_span(text, in_table);
}

std::string table_field(std::string_view text) {
  return markdown_text(text, true);
}

std::string markdown_table(const Strings& heading, const std::vector<Strings>& rows) {
  std::string table = "| " + join(heading, " | ") + " |\n| " + join(Strings(heading.size(), "---"), " | ") + " |\n";
  for (const Strings& row : rows) table += "| " + join(row, " | ") + " |\n";
  return table;
}

// The fence is longer than any run of backticks inside. Of a long text, both ends are kept: the replay command is last.
std::string code_block(std::string_view text) {
  std::string body = join(mapped(split_lines(text), printable_line), "\n");
  if (body.size() > max_block_size) {
    size_t head = max_block_size / 2;
    size_t tail = body.size() - head;
    while (head > 0 && (body[head] & 0xC0) == 0x80) --head;
    while (tail < body.size() && (body[tail] & 0xC0) == 0x80) ++tail;
    body.replace(head, tail - head, "\n...\n");
  }
  std::string fence = "```";
  while (body.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{}text\n{}\n{}\n", fence, body, fence);
}

std::string folded(const std::string& title, const std::string& content) {
  return fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n", title, content);
}

std::string emoji_of(Status status) {
  constexpr std::array<const char*, 5> marks{"❌", "⚠️", "⏸️", "➖", "✅"};
  return marks.at(static_cast<size_t>(status));
}

std::string cell_rows(const RunRecord& run, const Overview& overview) {
  const Strings packages = packages_of(run);
  Strings heading{"cell"};
  for (const std::string& package : packages) heading.push_back(table_field(package));
  heading.emplace_back("result");
  std::vector<Strings> rows;
  for (const CellView& view : overview.cells) {
    Strings& row = rows.emplace_back(Strings{table_field(view.cell->id)});
    for (const std::string& package : packages) row.push_back(table_field(package_state(view.steps, package)));
    const std::string why = view.has_failure() ? " failed" : view.why.empty() ? "" : ": " + table_field(view.why);
    row.push_back(emoji_of(view.status) + " " + table_field(view.label) + why);
  }
  return markdown_table(heading, rows);
}

std::string cell_grid(const Overview& overview) {
  Strings heading = overview.has_variants ? Strings{"variant", "platform"} : Strings{"platform"};
  for (const std::string& python : overview.pythons) heading.push_back(table_field(python));
  std::vector<Strings> rows;
  for (const GridRow& line : overview.rows) {
    Strings& row = rows.emplace_back();
    if (overview.has_variants) row.push_back(table_field(line.variant));
    row.push_back(table_field(line.platform));
    for (const int index : line.cells) {
      const CellView* view = index < 0 ? nullptr : &overview.cells[index];
      row.push_back(
          !view ? "" : emoji_of(view->status) + (view->status == Status::passed ? "" : " " + table_field(view->label)));
    }
  }
  return markdown_table(heading, rows);
}

std::string change_list(const Comparison& changes) {
  Strings items;
  if (!changes.broken.empty()) items.push_back(count_of(changes.broken.size(), "cell") + " newly failing");
  if (!changes.fixed.empty()) items.push_back(count_of(changes.fixed.size(), "cell") + " fixed");
  for (const SourceMove& move : changes.sources) {
    const std::string span = code_span(move.from + " → " + move.to);
    items.push_back(markdown_text(move.package) + " " +
                    (move.url.empty() ? span : fmt::format("[{}]({})", span, move.url)));
  }
  if (!changes.wheels.empty()) items.push_back(count_of(changes.wheels.size(), "wheel") + " changed");
  return "Since the last run: " + (items.empty() ? "nothing changed" : join(items, "; ")) + "\n";
}

std::string failure_part(const std::vector<const StepRecord*>& group) {
  const StepRecord& first = *group.front();
  std::string text =
      fmt::format("#### {} {} failed{}\n\n", emoji_of(status_of(first.state, first.allowed_failure)),
                  markdown_text(step_name(first)), group.size() > 1 ? " in " + count_of(group.size(), "cell") : "");
  text += code_block(failure_text(first, console::Stream::out));
  Strings replays;
  for (size_t i = 1; i < group.size(); ++i)
    replays.push_back(group[i]->replay.empty() ? group[i]->cell : group[i]->replay);
  return replays.empty() ? text : text + "\n" + folded("The other cells", code_block(join(replays, "\n")));
}

std::string time_list(const RunRecord& run) {
  const Strings chain = mapped(critical_path(run), [](const StepRecord* step) {
    return fmt::format("{} ({})", markdown_text(step_name(*step)), human_duration(step->seconds));
  });
  std::string list = chain.empty() ? "" : "- critical path: " + join(chain, " → ") + "\n";
  for (const std::string& line : cache_lines(run)) list += "- " + markdown_text(line) + "\n";
  return list;
}

std::string wheel_table(const RunRecord& run, const Comparison& changes) {
  std::vector<Strings> rows;
  for (size_t i = 0; i < run.wheels.size(); ++i) {
    const WheelRecord& wheel = run.wheels[i];
    Strings libraries;
    for (const BundledLibrary& library : wheel.bundled) libraries.push_back(fs::path(library.name).filename().string());
    const auto change = changes.wheels.find(i);
    const Strings notes = change == changes.wheels.end() ? wheel.changes
                          : change->second.is_new        ? Strings{"new"}
                                                         : change->second.notes;
    rows.push_back({code_span(wheel.file, true), human_size(wheel.size), table_field(join(libraries, ", ")),
                    code_span(short_revision(wheel.commit), true), table_field(join(notes, "; "))});
  }
  return rows.empty() ? ""
                      : folded(count_of(rows.size(), "wheel"),
                               markdown_table({"wheel", "size", "bundled", "commit", "changed"}, rows));
}

}  // namespace

std::string markdown_report(const Report& report) {
  const RunRecord& run = report.run;
  const Overview overview(run);
  std::string page;
  size_t left_out = 0;
  const auto add = [&](const std::string& part) {
    if (page.size() + part.size() > max_summary_size) {
      ++left_out;
    } else if (!part.empty()) {
      page += part + "\n";
    }
  };
  add(fmt::format("### {} wheelyard: {}\n", emoji_of(overview.status), markdown_text(overview.headline)));
  for (const std::string& note : report.notes) add("> " + markdown_text(note) + "\n");
  if (report.previous) add(change_list(report.changes));
  if (!overview.cells.empty())
    add(overview.cells.size() <= max_cells_as_rows ? cell_rows(run, overview) : cell_grid(overview));
  for (const auto& group : overview.failures) add(failure_part(group));
  add(time_list(run));
  for (const ImageRecord& image : run.images) add(code_block(image.pull.empty() ? image.name : image.pull));
  for (const InstallLine& line : run.install) add(code_block(line.command));
  add(wheel_table(run, report.changes));
  if (left_out > 0)
    page += fmt::format("Left out for size: {}. The HTML report has everything.\n", count_of(left_out, "part"));
  return page;
}

}  // namespace wheelyard::report
