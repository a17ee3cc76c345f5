#include <memory>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "cli/command.hpp"
#include "report/html/page.hpp"
#include "report/markdown.hpp"

namespace wheelyard::cli {
namespace {

struct ReportFlags {
  Strings paths;
  Strings previous;
  std::optional<std::string> output;
  std::optional<std::string> expected;
  bool workflow_failed = false;
  bool markdown = false;
  bool json = false;
};

int write_report(const ReportFlags& flags) {
  if (flags.markdown && flags.json)
    throw UsageError("--markdown and --json do not go together", "run it once for each");
  const Strings paths = flags.paths.empty() ? Strings{".wheelyard"} : flags.paths;
  if (flags.json && !flags.previous.empty()) throw UsageError("--previous does nothing with --json", "leave it out");
  report::Expectation expected{.workflow_failed = flags.workflow_failed};
  if (flags.expected) expected.jobs = with_context("--expected", [&] { return report::read_record(*flags.expected); });
  const report::Report loaded =
      report::load_report({paths.begin(), paths.end()}, {flags.previous.begin(), flags.previous.end()}, expected);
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
  return 0;
}

}  // namespace

void add_report_command(Command& program) {
  const auto flags = std::make_shared<ReportFlags>();
  Command command = program.subcommand("report", "Render a run as HTML or Markdown");
  command.option("PATH", flags->paths, "Run records, or folders to search for them (default: .wheelyard)");
  command
      .option("-o,--output", flags->output,
              "Where to write; - is standard output (default for a page: .wheelyard/report.html)")
      .value_name("FILE");
  command.flag("--markdown", flags->markdown, "Print a job summary in place of the page");
  command.flag("--json", flags->json, "Print the merged run record in place of the page");
  command.option("--previous", flags->previous, "The records of an earlier run, to show what changed")
      .value_name("PATH");
  command.option("--expected", flags->expected, "The jobs that must have left a record, from `ci matrix --expected`")
      .value_name("FILE");
  command.flag("--workflow-failed", flags->workflow_failed, "Show a failure even if no record has one");
  command.examples({"wheelyard report", "wheelyard report records/ --previous yesterday.json -o report.html",
                    "wheelyard report records/ --markdown >> \"$GITHUB_STEP_SUMMARY\""});
  command.action([flags] { return write_report(*flags); });
}

}  // namespace wheelyard::cli
