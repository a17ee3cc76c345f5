#include "base/error.hpp"
#include "base/io/console.hpp"
#include "cli/command.hpp"
#include "report/report.hpp"

namespace wheelyard::cli {
namespace {

struct ReportFlags {
  std::vector<fs::path> paths = {".wheelyard"};
  std::vector<fs::path> previous;
  std::optional<std::string> output;
  std::optional<std::string> expected;
  bool workflow_failed = false;
  bool markdown = false;
  bool json = false;
};

void write_report(const ReportFlags& flags) {
  if (flags.markdown && flags.json)
    throw UsageError("--markdown and --json do not go together", "run it once for each");
  if (flags.json && !flags.previous.empty()) throw UsageError("--previous does nothing with --json", "leave it out");
  report::Expectation expected{.workflow_failed = flags.workflow_failed};
  if (flags.expected) expected.jobs = with_context("--expected", [&] { return report::read_record(*flags.expected); });
  const report::Report loaded = report::load_report(flags.paths, flags.previous, expected);
  for (const std::string& note : loaded.notes) console::warning(note);

  const bool is_page = !flags.markdown && !flags.json;
  const std::string output = flags.output.value_or(is_page ? ".wheelyard/report.html" : "-");
  if (output.empty()) throw UsageError("--output is empty", "name a file, or - for standard output");
  const std::string text =
      flags.markdown ? report::markdown_report(loaded)
      : flags.json   ? report::to_json_text(loaded.run)
                     : report::html_report(loaded, output == "-" ? fs::path() : fs::absolute(output).parent_path());
  if (output == "-") {
    console::print(text);
  } else {
    write_file_atomic(output, text);
    console::message("wrote " + output);
  }
}

}  // namespace

void add_report_command(Command& program) {
  Command command = program.subcommand("report", "Render a run as HTML or Markdown");
  ReportFlags& flags = command.action(write_report);
  command.option("PATH", flags.paths, "Run records, or folders to search for them (default: .wheelyard)");
  command.option("-o,--output FILE", flags.output,
                 "Where to write; - is standard output (default for a page: .wheelyard/report.html)");
  command.flag("--markdown", flags.markdown, "Print a job summary in place of the page");
  command.flag("--json", flags.json, "Print the merged run record in place of the page");
  command.option("--previous PATH", flags.previous, "The records of an earlier run, to show what changed");
  command.option("--expected FILE", flags.expected,
                 "The jobs that must have left a record, from `ci matrix --expected`");
  command.flag("--workflow-failed", flags.workflow_failed, "Show a failure even if no record has one");
  command.examples({"wheelyard report", "wheelyard report records/ --previous yesterday.json -o report.html",
                    "wheelyard report records/ --markdown >> \"$GITHUB_STEP_SUMMARY\""});
}

}  // namespace wheelyard::cli
