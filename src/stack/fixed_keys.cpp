// The keys that are not settings. Each has one fixed place in the stack file, so no variant or override changes it.
// A key's description is also its row in docs/stack-file.md, and its description in the JSON Schema.

#include "stack/assign.hpp"
#include "stack/channel.hpp"

namespace wheelyard::stack {
namespace {

// clang-format off
std::vector<Key> stack_keys() {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    required({"format", integer, "The version of the stack file's format, which is 1."}),
    {"container-engine", string, "The program that runs containers. With `none`, every step runs on the host. Default: docker if it works, else podman.",
     WHEELYARD_SETS(stack->container_engine), fixed, Fill::none, Form::any, {"docker", "podman", "none"}},

    {"matrix.platform", words, "The platforms to build for, with cibuildwheel's names. Default: this machine's.",
     WHEELYARD_SETS(matrix->platform), fixed, Fill::none, Form::platform},
    {"matrix.python", words, "The Pythons to build for, such as `\"3.12\"`, `\"3.13t\"` or `\"pypy3.11\"`. Default: the `python3` on `PATH`.",
     WHEELYARD_SETS(matrix->python), fixed, Fill::none, Form::python},
    {"matrix.variant", words, "The variants to build, such as accelerators. Default: no variants.",
     WHEELYARD_SETS(matrix->variant), fixed, Fill::none, Form::name},
    {"matrix.exclude", list, "Selectors of the cells to leave out of the matrix.",
     WHEELYARD_SETS(matrix->exclude), fixed, Fill::none, Form::selector},

    {"override[].select", list, "Selectors of the cells that the override applies to. Default: all.",
     WHEELYARD_SETS(filter->select), fixed, Fill::none, Form::selector},
    {"override[].package", words, "The packages that the override applies to. Default: all.",
     WHEELYARD_SETS(filter->packages), fixed, Fill::none, Form::package},
    {"override[].channel", words, "The channels that the override applies to. Default: all.",
     WHEELYARD_SETS(filter->channels), fixed, Fill::none, Form::any, channel_names()},

    required({"image.*.dockerfile", string, "The path of the Dockerfile.",
     WHEELYARD_SETS(image->dockerfile), fixed, Fill::cell}),
    {"image.*.context", string, "The folder of the build context. Default: the Dockerfile's folder.",
     WHEELYARD_SETS(image->context), fixed, Fill::cell},
    {"image.*.args", table, "The values of the Dockerfile's build arguments.",
     WHEELYARD_SETS(image->args), fixed, Fill::cell, Form::variable},
    {"image.*.repository", string, "The image's name, without a tag. Default: `wheelyard/NAME`.",
     WHEELYARD_SETS(image->repository), fixed, Fill::cell},
    {"image.*.push", boolean, "Push the image in a run with `--publish`. Default: `false`.",
     WHEELYARD_SETS(image->push)},

    {"fetch.mirrors", table, "URL prefixes, each with the prefix to fetch from instead.",
     WHEELYARD_SETS(stack->fetch.mirrors)},
    {"fetch.retries", integer, "How many times a failed fetch is retried. Default: 3.",
     WHEELYARD_SETS(stack->fetch.retries), fixed, Fill::none, Form::any, {}, 100},

    {"cache.max-size", size, "The size limit of the cached wheels, and another of what is unpacked or derived. Default: `\"20GB\"`.",
     WHEELYARD_SETS(stack->cache.max_size)},
    {"cache.shared", string, "A wheel cache that several machines use: a folder or `s3://bucket/prefix`.",
     WHEELYARD_SETS(stack->cache.shared)},
    {"cache.shared-max-size", size, "The size limit of the shared cache. Default: no limit.",
     WHEELYARD_SETS(stack->cache.shared_max_size)},
    {"cache.endpoint", string, "The URL of the shared cache's S3 server, if that is not AWS.",
     WHEELYARD_SETS(stack->cache.endpoint)},
    {"cache.read-only", boolean, "Never write to the shared cache. Pull requests never write to it in any case. Default: `false`.",
     WHEELYARD_SETS(stack->cache.read_only)},
  };
}

std::vector<Key> publish_keys() {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    required({"publish.*.to", string, "Where to publish: a folder, `s3://bucket/prefix`, `pypi`, `pypi+URL` or `anaconda://owner/label`.",
     WHEELYARD_SETS(destination->to), fixed, Fill::cell}),
    {"publish.*.url", string, "The public URL of the index. It is printed in the install command, and read by runs that have no credentials.",
     WHEELYARD_SETS(destination->url), fixed, Fill::cell},
    {"publish.*.when.channel", words, "Publish only in these channels.",
     WHEELYARD_SETS(destination->when.channel), fixed, Fill::none, Form::any, channel_names()},
    {"publish.*.when.branch", words, "Publish only from a branch that matches one of these globs.",
     WHEELYARD_SETS(destination->when.branch)},
    {"publish.*.when.tag", words, "Publish only from a tag that matches one of these globs. If `branch` is also set, either may match.",
     WHEELYARD_SETS(destination->when.tag)},
    {"publish.*.when.event", words, "Publish only for these CI events, with GitHub's names: `push`, `schedule`, `workflow_dispatch`.",
     WHEELYARD_SETS(destination->when.event)},
    {"publish.*.when.owner", words, "Publish only from a repository that one of these users or organisations owns.",
     WHEELYARD_SETS(destination->when.owner)},
    {"publish.*.select", list, "Selectors of the cells to publish. Default: all.",
     WHEELYARD_SETS(destination->select), fixed, Fill::none, Form::selector},
    {"publish.*.package", words, "The packages to publish. Default: all.",
     WHEELYARD_SETS(destination->packages), fixed, Fill::none, Form::package},
    {"publish.*.kind", string, "Whether to publish wheels or conda packages. Default: `conda` for `anaconda://`, else `wheel`.",
     WHEELYARD_SETS(destination->kind), fixed, Fill::none, Form::any, {"wheel", "conda"}},
    {"publish.*.keep", integer, "After publishing, prune the index to this many versions of each project. Default: 0, which never prunes.",
     WHEELYARD_SETS(destination->keep)},
    {"publish.*.grace", duration, "How long a pruned file stays before it is deleted. Default: `\"7d\"`.",
     WHEELYARD_SETS(destination->grace)},
    {"publish.*.max-size", size, "The project's limit on the size of a file, if PyPI has raised it above 100 MiB.",
     WHEELYARD_SETS(destination->max_size)},
    {"publish.*.on-existing", string, "What to do if a file of the same name was published from other inputs. Default: `skip` for nightlies, else `refuse`.",
     WHEELYARD_SETS(destination->on_existing), fixed, Fill::none, Form::any, {"refuse", "skip", "overwrite"}},
    {"publish.*.allow-skipped-tests", boolean, "Publish a cell even if one of its tests was skipped. Default: `false`.",
     WHEELYARD_SETS(destination->allow_skipped_tests)},
    {"publish.*.allow-failures", boolean, "Publish a cell even if a step with `allow-failure` failed. Default: `false`.",
     WHEELYARD_SETS(destination->allow_failures)},
    {"publish.*.allow-partial", boolean, "Let a release go to PyPI without the cells that failed or are missing. Default: `false`.",
     WHEELYARD_SETS(destination->allow_partial)},
    {"publish.*.attestations", boolean, "Sign each file for PyPI, with pypi-attestations. It implies `trusted-publishing`. Default: `false`.",
     WHEELYARD_SETS(destination->attestations)},
    {"publish.*.acl", string, "The canned ACL for S3 objects, such as `public-read`.",
     WHEELYARD_SETS(destination->acl)},
    {"publish.*.endpoint", string, "The URL of the S3 server, if that is not AWS.",
     WHEELYARD_SETS(destination->endpoint)},
    {"publish.*.secrets", words, "GitHub Actions: the secrets for the job that publishes to this destination.",
     WHEELYARD_SETS(destination->secrets), fixed, Fill::none, Form::variable},
    {"publish.*.trusted-publishing", boolean, "GitHub Actions: let the publish job log in to PyPI with an identity token. Default: `false`.",
     WHEELYARD_SETS(destination->trusted_publishing)},
    {"publish.*.environment", string, "GitHub Actions: the deployment environment of the publish job.",
     WHEELYARD_SETS(destination->environment)},
  };
}

std::vector<Key> ci_keys() {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  const auto channel = [](const std::string& event, const std::string& summary, decltype(Key::apply) apply) {
    return Key{"ci.channel." + event, string, summary, apply, fixed, Fill::none, Form::any, channel_names()};
  };
  return {
    {"ci.name", string, "The name of the workflow and its files. Default: `wheels`.",
     WHEELYARD_SETS(ci->name), fixed, Fill::none, Form::name},
    {"ci.install", string, "A script that puts `wheelyard` on `PATH` in each job. Default: see [GitHub Actions](github-actions.md).",
     WHEELYARD_SETS(ci->install)},
    {"ci.wheelyard-wheels", string, "The page or folder that lists wheelyard's own wheels. The repository variable `WHEELYARD_WHEELS` overrides it.",
     WHEELYARD_SETS(ci->wheelyard_wheels)},
    {"ci.on", words, "The events that start a run. Default: all except `workflow_call`.",
     WHEELYARD_SETS(ci->on), fixed, Fill::none, Form::any, {"push", "pull_request", "workflow_dispatch", "workflow_call"}},
    {"ci.branches", words, "A push to one of these branches starts a run. Default: `main`.",
     WHEELYARD_SETS(ci->branches)},
    {"ci.tags", words, "Pushing one of these tags starts a run. Default: `v*`.",
     WHEELYARD_SETS(ci->tags)},
    {"ci.paths", words, "A push or pull request starts a run only if it changes one of these paths, or the stack file.",
     WHEELYARD_SETS(ci->paths)},
    {"ci.schedule", list, "The times at which a run starts, as cron expressions in UTC.",
     WHEELYARD_SETS(ci->schedule), fixed, Fill::none, Form::cron},
    channel("push", "The channel of a push to a branch. Default: `dev`.", WHEELYARD_SETS(ci->push_channel)),
    channel("tag", "The channel of a pushed tag. Default: `release`.", WHEELYARD_SETS(ci->tag_channel)),
    channel("pull-request", "The channel of a pull request. Default: `dev`.", WHEELYARD_SETS(ci->pull_request_channel)),
    channel("schedule", "The channel of a scheduled run. Default: `nightly`.", WHEELYARD_SETS(ci->schedule_channel)),
    channel("manual", "The channel of a manual run, unless its `channel` input is set. Default: `dev`.", WHEELYARD_SETS(ci->manual_channel)),
    {"ci.pull-request-lock", string, "The lock that pull requests use: `last-green` or a file. Default: none.",
     WHEELYARD_SETS(ci->pull_request_lock)},
    required({"ci.inputs.*.set", words, "The keys of the stack file that this workflow input sets, as `--set` does.",
     WHEELYARD_SETS(input->keys)}),
    {"ci.inputs.*.description", string, "The input's description in GitHub's form for a manual run.",
     WHEELYARD_SETS(input->description)},
    {"ci.inputs.*.choices", list, "The values that the form offers. The first is preselected. Default: any text.",
     WHEELYARD_SETS(input->choices)},
    {"ci.runner", list, "The runner labels for the lock, publish and report jobs. Default: `ubuntu-24.04`.",
     WHEELYARD_SETS(ci->runner)},
    {"ci.secrets", words, "The secrets that every job gets, such as those for a private source or the shared cache.",
     WHEELYARD_SETS(ci->secrets), fixed, Fill::none, Form::variable},
    {"ci.owner", string, "Run only in repositories of this owner, so that forks run nothing.",
     WHEELYARD_SETS(ci->owner), fixed, Fill::none, Form::name},
    {"ci.max-parallel", integer, "The maximum number of cells that run at the same time. Default: 0, for no limit.",
     WHEELYARD_SETS(ci->max_parallel)},
    {"ci.retention-days", integer, "How many days artifacts are kept. With 0, the repository's setting applies. Default: 14.",
     WHEELYARD_SETS(ci->retention_days), fixed, Fill::none, Form::any, {}, 400},
    {"ci.timeout", duration, "The time limit of a job in which some step has no `timeout`. Default: `\"6h\"`.",
     WHEELYARD_SETS(ci->timeout)},
    {"ci.cancel-in-progress", boolean, "Whether a new run cancels an older one that is still running. Default: only for pull requests.",
     WHEELYARD_SETS(ci->cancel_in_progress)},
    {"ci.group", string, "What gets a job: each `cell`, or each `platform` with all its Pythons. With `platform`, `build.setup` runs once, in a local run too. Default: `cell`.",
     WHEELYARD_SETS(ci->group), fixed, Fill::none, Form::any, {"cell", "platform"}},
    {"ci.job-per-package", boolean, "Build each package in a separate job. Default: `false`.",
     WHEELYARD_SETS(ci->job_per_package)},
    {"ci.submodules", boolean, "Check out the submodules of the repository that holds the stack file. Default: `false`.",
     WHEELYARD_SETS(ci->submodules)},
    {"ci.fetch-depth", integer, "How many commits a job checks out; 0 for all. Default: all if a build may ask git for its version, else 1.",
     WHEELYARD_SETS(ci->fetch_depth)},
    {"ci.setup-python", boolean, "Install the cell's Python with `actions/setup-python`. Turn it off for runners that have their own. Default: `true`.",
     WHEELYARD_SETS(ci->setup_python)},
    {"ci.before[].before-checkout", boolean, "Run the step before the checkout instead of after it. Not allowed in `ci.after`. Default: `false`.",
     WHEELYARD_SETS(ci_step->before_checkout)},
  };
}

std::vector<Key> ci_step_keys(const std::string& step) {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    {step + ".jobs", words, "The kinds of job that get the step. Default: `build` and `test`.",
     WHEELYARD_SETS(ci_step->jobs), fixed, Fill::none, Form::any, {"lock", "image", "build", "test", "publish", "report"}},
    {step + ".select", list, "Selectors of the cells whose jobs get the step. Default: all.",
     WHEELYARD_SETS(ci_step->select), fixed, Fill::none, Form::selector},
    {step + ".name", string, "The step's name in GitHub's log.", WHEELYARD_SETS(ci_step->name)},
    {step + ".id", string, "An id by which later steps can refer to the step.", WHEELYARD_SETS(ci_step->id)},
    {step + ".if", string, "The condition under which the step runs, as a GitHub expression.", WHEELYARD_SETS(ci_step->condition)},
    {step + ".uses", string, "The action to run. A step has either `uses` or `run`.", WHEELYARD_SETS(ci_step->uses)},
    {step + ".with", table, "The inputs of the action.", WHEELYARD_SETS(ci_step->with)},
    {step + ".run", string, "The script to run. It may not contain `${{ }}` expressions: pass their values in `env`.", WHEELYARD_SETS(ci_step->run)},
    {step + ".shell", string, "The shell that runs the script. Default: `bash`.", WHEELYARD_SETS(ci_step->shell)},
    {step + ".working-directory", string, "The folder in which the script runs.", WHEELYARD_SETS(ci_step->working_directory)},
    {step + ".env", table, "Environment variables for the step.", WHEELYARD_SETS(ci_step->env), fixed, Fill::none, Form::variable},
    {step + ".continue-on-error", boolean, "Let the job continue if the step fails.", WHEELYARD_SETS(ci_step->continue_on_error)},
    {step + ".timeout-minutes", integer, "The step's time limit in minutes.", WHEELYARD_SETS(ci_step->timeout_minutes)},
  };
}
// clang-format on

}  // namespace

KeyGroups fixed_keys() {
  return {stack_keys(), publish_keys(), ci_keys(), ci_step_keys("ci.before[]"), ci_step_keys("ci.after[]")};
}

}  // namespace wheelyard::stack
