#include "ci_host/ci_host.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/io/console.hpp"
#include "base/io/log.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"

namespace wheelyard::ci_host {
namespace {

std::string variable(const char* name) {
  return get_env(name).value_or("");
}

Trigger github_trigger() {
  Trigger trigger{.event = variable("GITHUB_EVENT_NAME"), .owner = variable("GITHUB_REPOSITORY_OWNER")};
  // For pull_request_target, the ref is that of the base branch.
  const std::string ref = trigger.is_pull_request() ? "" : variable("GITHUB_REF");
  if (ref.starts_with("refs/heads/")) trigger.branch = ref.substr(11);
  if (ref.starts_with("refs/tags/")) trigger.tag = ref.substr(10);
  return trigger;
}

// GitHub's name for the event that GitLab calls `source`. The two agree on "push" and "schedule".
std::string event_of_gitlab(const std::string& source) {
  if (source == "merge_request_event" || source == "external_pull_request_event") return "pull_request";
  return source == "web" || source == "api" || source == "trigger" ? "workflow_dispatch" : source;
}

// GitLab checks out a detached HEAD, so only its variables know the branch.
Trigger gitlab_trigger() {
  // A child pipeline of a merge request has the source "parent_pipeline", but keeps the request's number.
  const bool has_request = get_env("CI_MERGE_REQUEST_IID") || get_env("CI_EXTERNAL_PULL_REQUEST_IID");
  Trigger trigger{.event = has_request ? "pull_request" : event_of_gitlab(variable("CI_PIPELINE_SOURCE")),
                  .owner = variable("CI_PROJECT_ROOT_NAMESPACE")};
  if (trigger.is_pull_request()) return trigger;
  trigger.branch = variable("CI_COMMIT_BRANCH");
  trigger.tag = variable("CI_COMMIT_TAG");
  return trigger;
}

// The escapes of GitHub's workflow commands.
std::string command_data(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A");
}

std::string command_property(std::string_view text) {
  return replace_all(replace_all(command_data(text), ":", "%3A"), ",", "%2C");
}

}  // namespace

CiHost CiHost::detect() {
  CiHost host;
  const Trigger gitlab = gitlab_trigger();
  const bool is_gitlab = gitlab.is_pull_request() || (variable("GITLAB_CI") == "true" && !get_env("GITHUB_EVENT_NAME"));
  host.trigger_ = is_gitlab ? gitlab : github_trigger();
  host.shows_annotations_ = variable("GITHUB_ACTIONS") == "true";
  if (host.shows_annotations_) host.summary_file_ = variable("GITHUB_STEP_SUMMARY");
  const auto url = get_env("ACTIONS_ID_TOKEN_REQUEST_URL");
  const auto token = get_env("ACTIONS_ID_TOKEN_REQUEST_TOKEN");
  if (url && token) host.identity_request_ = IdentityRequest{*url, *token};
  return host;
}

void CiHost::annotate(Severity severity, std::string_view title, std::string_view text) const {
  if (!shows_annotations_) return;
  console::message(fmt::format("::{} title={}::{}", severity == Severity::error ? "error" : "warning",
                               command_property(title), command_data(mask_secrets(text))));
}

// The runner obeys lines such as "::add-mask::" in whatever a step prints, unless told to stop until a token.
std::string CiHost::quoted(std::string_view text) const {
  if (!shows_annotations_) return std::string(text);
  const std::string token = random_hex(32);
  return fmt::format("::stop-commands::{}\n{}{}::{}::", token, text, text.ends_with('\n') ? "" : "\n", token);
}

std::string CiHost::folded(std::string_view title, std::string_view text) const {
  if (!shows_annotations_) return fmt::format("{}\n{}", title, text);
  return fmt::format("::group::{}\n{}\n::endgroup::", command_data(title), quoted(text));
}

void CiHost::append_summary(std::string_view markdown) const {
  if (!has_summary()) return;
  std::ofstream file(summary_file_, std::ios::app);
  if (!(file << markdown << std::flush)) console::warning("cannot write the job summary " + summary_file_);
}

}  // namespace wheelyard::ci_host
