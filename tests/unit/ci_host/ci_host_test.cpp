#include "ci_host/ci_host.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "base/io/log.hpp"
#include "base/process/process.hpp"

namespace wheelyard::ci_host {
namespace {

// The host with only these CI variables, each as NAME=VALUE. The tests may themselves run in CI.
CiHost host_with(const Strings& variables) {
  for (const auto& [name, value] : current_variables()) {
    if (matches_any({"GITHUB_*", "GITLAB_*", "CI_*", "ACTIONS_*"}, name)) unsetenv(name.c_str());
  }
  for (const std::string& each : variables) {
    setenv(each.substr(0, each.find('=')).c_str(), each.substr(each.find('=') + 1).c_str(), 1);
  }
  return CiHost::detect();
}

struct TriggerCase {
  std::string variables;
  Trigger expected;
};

void expect_triggers(const std::string& common, const std::vector<TriggerCase>& table) {
  const auto fields = [](const Trigger& of) { return std::tuple(of.event, of.branch, of.tag, of.owner); };
  for (const auto& [variables, expected] : table) {
    EXPECT_EQ(fields(host_with(split(common + variables, ' ')).trigger()), fields(expected)) << variables;
  }
}

TEST(CiHost, ReadsGitHubsTrigger) {
  expect_triggers(
      "GITHUB_ACTIONS=true GITHUB_EVENT_NAME=",
      {
          {"push GITHUB_REF=refs/heads/release/2.9 GITHUB_REPOSITORY_OWNER=acme", {"push", "release/2.9", "", "acme"}},
          {"push GITHUB_REF=refs/tags/v1.0", {"push", "", "v1.0"}},
          {"schedule GITHUB_REF=refs/heads/main", {"schedule", "main"}},
          {"pull_request GITHUB_REF=refs/pull/7/merge", {"pull_request"}},
          {"pull_request_target GITHUB_REF=refs/heads/main", {"pull_request_target"}},
      });
}

TEST(CiHost, ReadsGitLabsTriggerInGitHubsTerms) {
  expect_triggers("GITLAB_CI=true CI_PIPELINE_SOURCE=",
                  {
                      {"push CI_COMMIT_BRANCH=main CI_PROJECT_ROOT_NAMESPACE=acme", {"push", "main", "", "acme"}},
                      {"push CI_COMMIT_TAG=v1.0", {"push", "", "v1.0"}},
                      {"schedule CI_COMMIT_BRANCH=main", {"schedule", "main"}},
                      {"web CI_COMMIT_BRANCH=main", {"workflow_dispatch", "main"}},
                      {"api", {"workflow_dispatch"}},
                      {"trigger", {"workflow_dispatch"}},
                      {"merge_request_event", {"pull_request"}},
                      {"external_pull_request_event CI_COMMIT_BRANCH=main", {"pull_request"}},
                      {"parent_pipeline CI_MERGE_REQUEST_IID=7", {"pull_request"}},
                      {"parent_pipeline CI_EXTERNAL_PULL_REQUEST_IID=7 CI_COMMIT_BRANCH=main", {"pull_request"}},
                      {"parent_pipeline CI_COMMIT_BRANCH=main", {"parent_pipeline", "main"}},
                  });
}

TEST(CiHost, ASignOfAPullRequestWinsOverAllOtherVariables) {
  expect_triggers("",
                  {
                      {"", {}},
                      {"CI_COMMIT_BRANCH=main", {}},
                      {"CI_MERGE_REQUEST_IID=7", {"pull_request"}},
                      {"CI_MERGE_REQUEST_IID=7 GITHUB_EVENT_NAME=push GITHUB_REF=refs/heads/main", {"pull_request"}},
                      {"GITLAB_CI=true CI_PIPELINE_SOURCE=push CI_COMMIT_BRANCH=main GITHUB_EVENT_NAME=pull_request",
                       {"pull_request"}},
                  });
}

std::string annotation(const CiHost& host, Severity severity, std::string_view title, std::string_view text) {
  testing::internal::CaptureStderr();
  host.annotate(severity, title, text);
  return testing::internal::GetCapturedStderr();
}

TEST(CiHost, AnAnnotationIsOneLineWithoutSecrets) {
  add_secret("made-up-password");
  const CiHost github = host_with({"GITHUB_ACTIONS=true"});
  const std::tuple<Severity, const char*, const char*, const char*> table[] = {
      {Severity::warning, "t", "a: b, c", "::warning title=t::a: b, c\n"},
      {Severity::error, "t", "100%0A\r\n::notice::x", "::error title=t::100%250A%0D%0A::notice::x\n"},
      {Severity::error, "test:a,file=b\n%", "x", "::error title=test%3Aa%2Cfile=b%0A%25::x\n"},
      {Severity::error, "t", "bad made-up-password", "::error title=t::bad ***\n"},
  };
  for (const auto& [severity, title, text, line] : table) EXPECT_EQ(annotation(github, severity, title, text), line);
}

TEST(CiHost, ALogCannotGiveCommandsToGitHubsRunner) {
  const CiHost github = host_with({"GITHUB_ACTIONS=true"});
  for (const char* text : {"::endgroup::", "::endgroup::\n"}) {
    const Strings lines = split_lines(github.folded("a\nb", text));
    ASSERT_EQ(lines.size(), 5);
    const std::string token = replace_all(lines[1], "::stop-commands::", "");
    EXPECT_TRUE(token.size() == 32 && is_hex(token)) << lines[1];
    EXPECT_THAT(lines, testing::ElementsAre("::group::a%0Ab", "::stop-commands::" + token,
                                            "::endgroup::", "::" + token + "::", "::endgroup::"));
  }
  EXPECT_NE(github.quoted("x"), github.quoted("x"));
}

TEST(CiHost, ElsewhereTextIsPlain) {
  for (const Strings& variables : {Strings{}, {"GITLAB_CI=true"}, {"GITHUB_STEP_SUMMARY=summary.md"}}) {
    const CiHost host = host_with(variables);
    EXPECT_FALSE(host.shows_annotations() || host.has_summary());
    EXPECT_EQ(annotation(host, Severity::error, "t", "x"), "");
    EXPECT_EQ(host.quoted("a\n"), "a\n");
    EXPECT_EQ(host.folded("title", "a"), "title\na");
  }
}

TEST(CiHost, TheSummaryIsAppendedToAndAFailureOnlyWarns) {
  const TempDir folder;
  const fs::path file = folder.path() / "summary.md";
  write_file_atomic(file, "earlier\n");
  host_with({"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + file.string()}).append_summary("later\n");
  EXPECT_EQ(read_file(file), "earlier\nlater\n");
  testing::internal::CaptureStderr();
  host_with({"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + folder.path().string()}).append_summary("x");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("cannot write the job summary"));
}

TEST(CiHost, AnIdentityRequestNeedsBothVariables) {
  const std::string url = "ACTIONS_ID_TOKEN_REQUEST_URL=address", token = "ACTIONS_ID_TOKEN_REQUEST_TOKEN=made-up";
  EXPECT_FALSE(host_with({url}).identity_request());
  EXPECT_FALSE(host_with({token}).identity_request());
  const IdentityRequest request = host_with({url, token}).identity_request().value_or(IdentityRequest{});
  EXPECT_EQ(request.url, "address");
  EXPECT_EQ(request.bearer_token, "made-up");
}

}  // namespace
}  // namespace wheelyard::ci_host
