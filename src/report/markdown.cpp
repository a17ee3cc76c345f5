#include "report/markdown.hpp"

#include <fmt/core.h>

#include "report/terminal.hpp"

namespace wheelyard::report {
namespace {

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("\\`*_[]<>|&~#!$@").find(character) != std::string_view::npos) escaped += '\\';
    escaped += character == '\n' || character == '\r' ? ' ' : character;
  }
  return escaped;
}

std::string markdown_row(const Strings& fields) {
  std::string row = "|";
  for (const std::string& field : fields) row += " " + markdown_text(field) + " |";
  return row + "\n";
}

// The fence is longer than any run of backticks inside.
std::string code_block(std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("\n{}text\n{}\n{}\n", fence, text, fence);
}

}  // namespace

std::string markdown_report(const RunRecord& record) {
  std::string page = fmt::format("### wheelyard: {}\n", record.interrupted   ? "interrupted"
                                                        : record.succeeded() ? "passed"
                                                                             : "failed");
  const Strings packages = packages_of(record);
  if (!record.cells.empty()) {
    Strings heading{"cell"};
    heading.insert(heading.end(), packages.begin(), packages.end());
    heading.emplace_back("result");
    page += "\n" + markdown_row(heading) + markdown_row(Strings(heading.size(), "---"));
  }
  for (const CellRecord& cell : record.cells) {
    Strings row{cell.id};
    for (const std::string& package : packages) row.push_back(package_state(record, cell.id, package));
    row.push_back(std::string(name_of(outcome_of(record, cell).state)) +
                  (cell.skipped.empty() ? "" : ": " + cell.skipped));
    page += markdown_row(row);
  }
  for (const StepRecord& step : record.steps) {
    if (step.state == State::failed) page += code_block(failure_text(step, console::Stream::out));
  }
  for (const std::string& line : cache_lines(record)) page += "\n" + markdown_text(line) + "\n";
  for (const ImageRecord& image : record.images) page += code_block(image.pull.empty() ? image.name : image.pull);
  for (const InstallLine& line : record.install) page += code_block(line.command);
  return page;
}

}  // namespace wheelyard::report
