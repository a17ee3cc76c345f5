#include <memory>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "ci/github/matrix.hpp"
#include "ci/github/workflows.hpp"
#include "cli/stack_options.hpp"

namespace wheelyard::cli {
namespace {

int write_workflows(const std::string& file, bool check) {
  const ci::github::Project project = ci::github::load_project(file);
  for (const std::string& warning : project.stack.warnings) console::warning(warning);
  const ci::github::WorkflowChanges changes = ci::github::workflow_changes(project);
  if (changes.empty()) {
    console::message("the workflows are up to date");
    return 0;
  }
  Strings written;
  for (const auto& [path, text] : changes.writes) written.push_back(path);
  if (check) {
    append(written, changes.removals);
    throw Error("out of date: " + join(written, ", "),
                "run `" + project.command("ci github") + "` and commit the result");
  }
  ci::github::apply_changes(project, changes);
  for (const std::string& path : written) console::print("wrote " + path + "\n");
  for (const std::string& path : changes.removals) console::print("removed " + path + "\n");
  if (project.ci().install.empty()) {
    console::message(
        "Unless the runners have wheelyard, set the repository variable WHEELYARD_WHEELS to the address of a page "
        "that lists its wheels. docs/github-actions.md has the other ways.");
  }
  return 0;
}

int print_matrix(const StackOptions& options, bool images, const std::optional<std::string>& expected) {
  if (images && expected) throw UsageError("--expected does nothing with --images", "leave it out");
  const OpenedStack opened = open_stack(options);
  if (images) {
    console::print(
        ci::github::image_matrix_output(ci::due_image_jobs(opened.stack, opened.cells, ci::github::service)));
    return 0;
  }
  const ci_host::Trigger trigger = ci_host::CiHost::detect().trigger();
  const ci::DueJobs due = ci::due_jobs(opened.stack, opened.cells, trigger, ci::github::service);
  const std::string lines = ci::github::matrix_outputs(due, ci::load_pipeline(options.file, ci::github::service));
  if (expected) write_file_atomic(*expected, to_json_text(ci::expected_record(opened.stack, due)));
  console::print(lines);
  return 0;
}

}  // namespace

void add_ci_command(Command& program) {
  struct Flags {
    StackOptions stack;
    bool check = false;
    bool images = false;
    std::optional<std::string> expected;
  };
  const auto flags = std::make_shared<Flags>();
  Command group = program.subcommand("ci", "Spread the matrix over a CI system");
  group.examples({"wheelyard ci github"});

  Command github = group.subcommand("github", "Write the workflows for GitHub Actions");
  add_file_option(github, flags->stack.file);
  github.flag("--check", flags->check, "Write nothing, and fail if the workflows are out of date");
  github.examples({"wheelyard ci github", "wheelyard ci github --check"});
  github.action([flags] { return write_workflows(flags->stack.file, flags->check); });

  Command matrix = group.subcommand("matrix", "Print each cell's jobs, as the workflows' first job does");
  add_file_option(matrix, flags->stack.file);
  matrix.option("--lock", flags->stack.lock, "Use this lock's channel, settings and sources").value_name("FILE");
  matrix.option("--only", flags->stack.only, "Only the cells that match").value_name("GLOB");
  matrix.flag("--images", flags->images, "Print the jobs of the images' workflow instead");
  matrix.option("--expected", flags->expected, "Also write the list of jobs for `report --expected`")
      .value_name("FILE");
  matrix.examples({"wheelyard ci matrix --lock wheelyard.lock >> \"$GITHUB_OUTPUT\""});
  matrix.action([flags] { return print_matrix(flags->stack, flags->images, flags->expected); });
}

}  // namespace wheelyard::cli
