#pragma once

// The CI system that wheelyard runs under, if any: what started the job, and the services that it offers a job. No
// other file reads a CI system's variables.

#include <optional>
#include <string>
#include <string_view>

namespace wheelyard::ci_host {

// What started a job. A field that is not known is empty.
struct Trigger {
  std::string event;   // in GitHub's terms: push, pull_request, schedule, workflow_dispatch...
  std::string branch;  // empty for a tag and for a pull request
  std::string tag;
  std::string owner;  // of the repository

  // A pull request's code is not trusted, so its run neither publishes nor writes the shared cache.
  bool is_pull_request() const { return event.starts_with("pull_request"); }
};

enum class Severity { warning, error };

// A request for a token that proves the job's identity to a service (OpenID Connect).
struct IdentityRequest {
  std::string url;
  std::string bearer_token;
};

class CiHost {
 public:
  // Reads the variables of GitHub Actions or GitLab CI.
  static CiHost detect();

  // Empty outside CI.
  const Trigger& trigger() const { return trigger_; }

  // Whether the job's page shows annotations and folded logs, as on GitHub Actions.
  bool shows_annotations() const { return shows_annotations_; }
  // Does nothing unless the host shows annotations.
  void annotate(Severity severity, std::string_view title, std::string_view text) const;
  // `text` in a form that the runner prints, and does not search for commands.
  std::string quoted(std::string_view text) const;
  // `text` as a section of the log that opens with a click on `title`.
  std::string folded(std::string_view title, std::string_view text) const;

  bool has_summary() const { return !summary_file_.empty(); }
  // Adds Markdown to the job's summary page. A failure is a warning.
  void append_summary(std::string_view markdown) const;

  // Nothing if the job has no permission to ask for a token.
  std::optional<IdentityRequest> identity_request() const { return identity_request_; }

 private:
  Trigger trigger_;
  bool shows_annotations_ = false;
  std::string summary_file_;
  std::optional<IdentityRequest> identity_request_;
};

}  // namespace wheelyard::ci_host
