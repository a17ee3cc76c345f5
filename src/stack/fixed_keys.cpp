// The keys that have one place in the file.

#include "stack/assign.hpp"
#include "stack/channel.hpp"

namespace wheelyard::stack {
namespace {

// clang-format off
std::vector<Key> stack_keys() {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    {"format", integer, "The version of this file's format: 1. Required."},
    {"container-engine", string, "The program that runs containers. With `none`, every step runs on the host. Default: whichever is there.",
     WHEELYARD_SETS(stack->container_engine), fixed, Fill::none, Form::any, {"docker", "podman", "none"}},

    {"matrix.platform", words, "Platforms, as cibuildwheel names them. Default: this machine's.",
     WHEELYARD_SETS(matrix->platform), fixed, Fill::none, Form::platform},
    {"matrix.python", words, "Pythons, as in `\"3.12\"`, `\"3.13t\"` or `\"pypy3.11\"`. Default: the `python3` on `PATH`.",
     WHEELYARD_SETS(matrix->python), fixed, Fill::none, Form::python},
    {"matrix.variant", words, "Variants, such as accelerators. Default: no such axis.",
     WHEELYARD_SETS(matrix->variant), fixed, Fill::none, Form::name},
    {"matrix.exclude", list, "Selectors of cells to leave out.",
     WHEELYARD_SETS(matrix->exclude), fixed, Fill::none, Form::selector},

    {"override[].select", list, "The cells that it applies to. Default: all.",
     WHEELYARD_SETS(match->select), fixed, Fill::none, Form::selector},
    {"override[].package", words, "The packages that it applies to. Default: all.",
     WHEELYARD_SETS(match->packages), fixed, Fill::none, Form::package},
    {"override[].channel", words, "The channels that it applies in. Default: all.",
     WHEELYARD_SETS(match->channels), fixed, Fill::none, Form::any, channel_names()},

    {"image.*.dockerfile", string, "The Dockerfile. Required.",
     WHEELYARD_SETS(image->dockerfile), fixed, Fill::cell},
    {"image.*.context", string, "The build context. Default: the Dockerfile's folder.",
     WHEELYARD_SETS(image->context), fixed, Fill::cell},
    {"image.*.args", table, "Build arguments.",
     WHEELYARD_SETS(image->args), fixed, Fill::cell, Form::variable},
    {"image.*.repository", string, "The image's name, without a tag. Default: `wheelyard/NAME`.",
     WHEELYARD_SETS(image->repository), fixed, Fill::cell},
    {"image.*.push", boolean, "Push it in a run that publishes. Default: `false`.",
     WHEELYARD_SETS(image->push)},

    {"fetch.mirrors", table, "Prefixes of URLs, and what replaces each when fetching.",
     WHEELYARD_SETS(stack->fetch.mirrors)},
    {"fetch.retries", integer, "How often a failed fetch is tried again. Default: 3.",
     WHEELYARD_SETS(stack->fetch.retries), fixed, Fill::none, Form::any, {}, 100},

    {"cache.max-size", size, "The limit of the local wheel cache. Default: `\"20GB\"`.",
     WHEELYARD_SETS(stack->cache.max_size)},
    {"cache.shared", string, "A wheel cache that machines share: a folder or `s3://bucket/prefix`.",
     WHEELYARD_SETS(stack->cache.shared)},
    {"cache.shared-max-size", size, "The limit of the shared cache. Default: none.",
     WHEELYARD_SETS(stack->cache.shared_max_size)},
    {"cache.endpoint", string, "The URL of its S3 server, if that is not AWS.",
     WHEELYARD_SETS(stack->cache.endpoint)},
    {"cache.read-only", boolean, "Never write to the shared cache; pull requests never do. Default: `false`.",
     WHEELYARD_SETS(stack->cache.read_only)},
  };
}

std::vector<Key> publish_keys() {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    {"publish.*.to", string, "A folder, `s3://bucket/prefix`, `pypi`, `pypi+URL` or `anaconda://owner/label`. Required.",
     WHEELYARD_SETS(destination->to), fixed, Fill::cell},
    {"publish.*.url", string, "Where users read the index, for the `pip install` line.",
     WHEELYARD_SETS(destination->url), fixed, Fill::cell},
    {"publish.*.when.channel", words, "Only in these channels.",
     WHEELYARD_SETS(destination->when.channel), fixed, Fill::none, Form::any, channel_names()},
    {"publish.*.when.branch", words, "Only on a branch that matches one of these globs.",
     WHEELYARD_SETS(destination->when.branch)},
    {"publish.*.when.tag", words, "Only on a tag that matches one. With `branch` too, either will do.",
     WHEELYARD_SETS(destination->when.tag)},
    {"publish.*.when.event", words, "Only for these events, as GitHub names them: `push`, `schedule`, `workflow_dispatch`.",
     WHEELYARD_SETS(destination->when.event)},
    {"publish.*.when.owner", words, "Only in a repository of these owners.",
     WHEELYARD_SETS(destination->when.owner)},
    {"publish.*.select", list, "The cells to publish. Default: all.",
     WHEELYARD_SETS(destination->select), fixed, Fill::none, Form::selector},
    {"publish.*.package", words, "The packages to publish. Default: all.",
     WHEELYARD_SETS(destination->packages), fixed, Fill::none, Form::package},
    {"publish.*.kind", string, "Which files go there. Default: `conda` for `anaconda://`, else `wheel`.",
     WHEELYARD_SETS(destination->kind), fixed, Fill::none, Form::any, {"wheel", "conda"}},
    {"publish.*.keep", integer, "Prune to this many versions of each project. Default: 0, for never.",
     WHEELYARD_SETS(destination->keep)},
    {"publish.*.grace", duration, "How long a pruned file stays before it is deleted. Default: `\"7d\"`.",
     WHEELYARD_SETS(destination->grace)},
    {"publish.*.max-size", size, "The project's limit on a file's size, if PyPI has raised it.",
     WHEELYARD_SETS(destination->max_size)},
    {"publish.*.on-existing", string, "What to do about a file from other inputs. Default: `skip` for nightlies, else `refuse`.",
     WHEELYARD_SETS(destination->on_existing), fixed, Fill::none, Form::any, {"refuse", "skip", "overwrite"}},
    {"publish.*.allow-skipped-tests", boolean, "Publish a cell although a test was skipped. Default: `false`.",
     WHEELYARD_SETS(destination->allow_skipped_tests)},
    {"publish.*.allow-failures", boolean, "Publish a cell although it had an allowed failure. Default: `false`.",
     WHEELYARD_SETS(destination->allow_failures)},
    {"publish.*.acl", string, "The canned ACL of S3 objects, such as `public-read`.",
     WHEELYARD_SETS(destination->acl)},
    {"publish.*.endpoint", string, "The URL of the S3 server, if that is not AWS.",
     WHEELYARD_SETS(destination->endpoint)},
    {"publish.*.secrets", words, "In a workflow: the secrets that this destination's job gets.",
     WHEELYARD_SETS(destination->secrets), fixed, Fill::none, Form::variable},
    {"publish.*.trusted-publishing", boolean, "In a workflow: let that job ask for an identity token. Default: `false`.",
     WHEELYARD_SETS(destination->trusted_publishing)},
    {"publish.*.environment", string, "In a workflow: that job's deployment environment.",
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
    {"ci.install", string, "The script that puts `wheelyard` on `PATH`. Default: see [GitHub Actions](github-actions.md).",
     WHEELYARD_SETS(ci->install)},
    {"ci.on", words, "The events that start a run. Default: all but `workflow_call`.",
     WHEELYARD_SETS(ci->on), fixed, Fill::none, Form::any, {"push", "pull_request", "workflow_dispatch", "workflow_call"}},
    {"ci.branches", words, "The branches whose pushes start a run. Default: `main`.",
     WHEELYARD_SETS(ci->branches)},
    {"ci.tags", words, "The tags whose pushes start a run. Default: `v*`.",
     WHEELYARD_SETS(ci->tags)},
    {"ci.paths", words, "Pushes and pull requests start a run only if they change one of these, or the stack file.",
     WHEELYARD_SETS(ci->paths)},
    {"ci.schedule", list, "Times that start a run, in cron's notation and UTC.",
     WHEELYARD_SETS(ci->schedule), fixed, Fill::none, Form::cron},
    channel("push", "The channel of a push to a branch. Default: `dev`.", WHEELYARD_SETS(ci->push_channel)),
    channel("tag", "The channel of a pushed tag. Default: `release`.", WHEELYARD_SETS(ci->tag_channel)),
    channel("pull-request", "The channel of a pull request. Default: `dev`.", WHEELYARD_SETS(ci->pull_request_channel)),
    channel("schedule", "The channel of a scheduled run. Default: `nightly`.", WHEELYARD_SETS(ci->schedule_channel)),
    channel("manual", "The channel of a manual run that names none. Default: `dev`.", WHEELYARD_SETS(ci->manual_channel)),
    {"ci.pull-request-lock", string, "The lock that pull requests start from: `last-green` or a file. Default: none.",
     WHEELYARD_SETS(ci->pull_request_lock)},
    {"ci.inputs.*.set", words, "The keys that this input of manual and called runs sets, as `--set` does. Required.",
     WHEELYARD_SETS(input->keys)},
    {"ci.inputs.*.description", string, "What the form says about it.",
     WHEELYARD_SETS(input->description)},
    {"ci.inputs.*.choices", list, "The values that the form offers, the first by default. Default: any text.",
     WHEELYARD_SETS(input->choices)},
    {"ci.runner", list, "The labels of the machine that locks and publishes. Default: `ubuntu-24.04`.",
     WHEELYARD_SETS(ci->runner)},
    {"ci.secrets", words, "Secrets for every job, such as those of a private source or the shared cache.",
     WHEELYARD_SETS(ci->secrets), fixed, Fill::none, Form::variable},
    {"ci.owner", string, "Run only in this owner's repositories, and so not in forks.",
     WHEELYARD_SETS(ci->owner), fixed, Fill::none, Form::name},
    {"ci.max-parallel", integer, "The most cells at a time. Default: 0, for no limit.",
     WHEELYARD_SETS(ci->max_parallel)},
    {"ci.retention-days", integer, "How long artifacts are kept. Default: 14; 0 is the repository's setting.",
     WHEELYARD_SETS(ci->retention_days), fixed, Fill::none, Form::any, {}, 400},
    {"ci.timeout", duration, "The time limit of a job whose steps do not all have one. Default: `\"6h\"`.",
     WHEELYARD_SETS(ci->timeout)},
    {"ci.cancel-in-progress", boolean, "Whether a newer run cancels an older one. Default: for pull requests only.",
     WHEELYARD_SETS(ci->cancel_in_progress)},
    {"ci.job-per-package", boolean, "Build each package in a job of its own. Default: `false`.",
     WHEELYARD_SETS(ci->job_per_package)},
    {"ci.submodules", boolean, "Check out this repository's submodules. Default: `false`.",
     WHEELYARD_SETS(ci->submodules)},
    {"ci.before[].before-checkout", boolean, "Run the step before the checkout, not after. Not in `ci.after`. Default: `false`.",
     WHEELYARD_SETS(ci_step->before_checkout)},
  };
}

std::vector<Key> ci_step_keys(const std::string& step) {
  using enum Type;
  constexpr Scope fixed = Scope::fixed;
  return {
    {step + ".jobs", words, "The jobs that get the step. Default: `build` and `test`.",
     WHEELYARD_SETS(ci_step->jobs), fixed, Fill::none, Form::any, {"lock", "image", "build", "test", "publish", "report"}},
    {step + ".select", list, "The cells whose jobs get it. Default: all.",
     WHEELYARD_SETS(ci_step->select), fixed, Fill::none, Form::selector},
    {step + ".name", string, "As in a workflow.", WHEELYARD_SETS(ci_step->name)},
    {step + ".id", string, "As in a workflow.", WHEELYARD_SETS(ci_step->id)},
    {step + ".if", string, "As in a workflow.", WHEELYARD_SETS(ci_step->condition)},
    {step + ".uses", string, "As in a workflow. A step has this or `run`.", WHEELYARD_SETS(ci_step->uses)},
    {step + ".with", table, "As in a workflow.", WHEELYARD_SETS(ci_step->with)},
    {step + ".run", string, "As in a workflow, but expressions go in `env`.", WHEELYARD_SETS(ci_step->run)},
    {step + ".shell", string, "As in a workflow. Default: `bash`.", WHEELYARD_SETS(ci_step->shell)},
    {step + ".working-directory", string, "As in a workflow.", WHEELYARD_SETS(ci_step->working_directory)},
    {step + ".env", table, "As in a workflow.", WHEELYARD_SETS(ci_step->env), fixed, Fill::none, Form::variable},
    {step + ".continue-on-error", boolean, "As in a workflow.", WHEELYARD_SETS(ci_step->continue_on_error)},
    {step + ".timeout-minutes", integer, "As in a workflow.", WHEELYARD_SETS(ci_step->timeout_minutes)},
  };
}
// clang-format on

}  // namespace

std::vector<Key> fixed_keys() {
  std::vector<Key> keys;
  for (const auto& part :
       {stack_keys(), publish_keys(), ci_keys(), ci_step_keys("ci.before[]"), ci_step_keys("ci.after[]")}) {
    append(keys, part);
  }
  return keys;
}

}  // namespace wheelyard::stack
