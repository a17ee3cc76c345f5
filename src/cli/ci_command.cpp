#include "base/error.hpp"
#include "base/io/console.hpp"
#include "ci/github/matrix.hpp"
#include "ci/github/workflows.hpp"
#include "cli/stack_flags.hpp"
#include "plan/host.hpp"

namespace wheelyard::cli {
namespace {

struct WorkflowFlags {
  std::string file = "wheelyard.toml";
  bool check = false;
};

struct MatrixFlags {
  StackFlags stack;
  bool images = false;
  std::optional<std::string> expected;
};

void write_workflows(const WorkflowFlags& flags) {
  const ci::github::Project project = ci::github::load_project(flags.file);
  for (const std::string& warning : project.stack.warnings) console::warning(warning);
  const ci::github::WorkflowChanges changes = ci::github::workflow_changes(project);
  if (changes.empty()) return console::message("the workflows are up to date");
  Strings written = mapped(changes.writes, [](const auto& file) { return file.first; });
  if (flags.check) {
    if (ci::github::has_current_files_of_old_layout(project)) {
      return console::warning("the workflows agree with the stack file, but an earlier wheelyard wrote them; run `" +
                              project.command("ci github") + "` and commit the result");
    }
    append(written, changes.removals);
    throw Error("out of date: " + join(written, ", "),
                "run `" + project.command("ci github") + "` and commit the result");
  }
  ci::github::apply_changes(project, changes);
  for (const std::string& path : written) console::print("wrote " + path + "\n");
  for (const std::string& path : changes.removals) console::print("removed " + path + "\n");
  if (project.ci().install.empty() && project.ci().wheelyard_wheels.empty()) {
    console::message(
        "Unless the runners have wheelyard, set ci.wheelyard-wheels to the address of a page "
        "that lists its wheels. docs/github-actions.md has the other ways.");
  }
}

// Without a lock nothing is fetched, so remote sources are not looked into.
std::vector<ci::JobGroup> groups_of(const stack::Request& request, const ci::DueJobs& due, const ci::Service& service) {
  using Mode = lock::LookUpOptions::Mode;
  lock::Sources sources(request.stack, request.lock.value_or(stack::Lock()).sources,
                        plan::look_up_options(request.stack, request.lock ? Mode::online : Mode::offline));
  return ci::group_jobs(request.stack, due.cells, service,
                        [&](const stack::PackageInCell& package) { return ci::guess_wheel_reach(sources, package); });
}

void print_matrix(const MatrixFlags& flags) {
  if (flags.images && flags.expected) throw UsageError("--expected does nothing with --images", "leave it out");
  if (flags.stack.lock == "last-green") throw UsageError("this command cannot look up last-green", "name a lock file");
  const stack::Request request = make_request(flags.stack);
  const ci::Service& service = ci::github::service_for(ci::github::committed_layout(request.stack));
  if (flags.images) {
    return console::print(ci::github::image_matrix_output(ci::due_image_jobs(request.stack, request.cells, service)));
  }
  const ci::DueJobs due = ci::due_jobs(request.stack, request.cells, ci_host::CiHost::detect().trigger(), service);
  const std::string lines = ci::github::matrix_outputs(groups_of(request, due, service), due.shared_publish_jobs,
                                                       ci::load_pipeline(flags.stack.file, service));
  if (flags.expected) write_file_atomic(*flags.expected, to_json_text(ci::expected_record(request.stack, due)));
  console::print(lines);
}

}  // namespace

void add_ci_command(Command& program) {
  Command group = program.subcommand("ci", "Spread the matrix over a CI system");
  group.examples({"wheelyard ci github"});

  Command github = group.subcommand("github", "Write the workflows for GitHub Actions");
  WorkflowFlags& workflow_flags = github.action(write_workflows);
  add_file_flag(github, workflow_flags.file);
  github.flag("--check", workflow_flags.check, "Write nothing, and fail if the workflows are out of date");
  github.examples({"wheelyard ci github", "wheelyard ci github --check"});

  Command matrix = group.subcommand("matrix", "Print each cell's jobs, as the workflows' first job does");
  MatrixFlags& flags = matrix.action(print_matrix);
  add_file_flag(matrix, flags.stack.file);
  matrix.option("--lock FILE", flags.stack.lock, "Use this lock's channel, settings and sources");
  matrix.option("--only GLOB", flags.stack.only, "Only the cells that match");
  matrix.flag("--images", flags.images, "Print the jobs of the images' workflow instead");
  matrix.option("--expected FILE", flags.expected, "Also write the list of jobs for `report --expected`");
  matrix.examples({"wheelyard ci matrix --lock wheelyard.lock >> \"$GITHUB_OUTPUT\""});
}

}  // namespace wheelyard::cli
