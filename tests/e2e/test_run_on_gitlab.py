"""The conditions of a destination under GitLab CI, which checks out a detached HEAD."""

import pytest
from support.stacks import Stack, commit_all, git

PUSH = {"CI_PIPELINE_SOURCE": "push"}
MERGE_REQUEST = {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_IID": "7", "CI_COMMIT_REF_NAME": "main"}


@pytest.mark.parametrize(
    ("variables", "published", "reason"),
    [
        ({**PUSH, "CI_COMMIT_BRANCH": "main"}, ["branch"], "tag"),
        ({**PUSH, "CI_COMMIT_TAG": "v1.0"}, ["tag"], "branch"),
        ({**PUSH, "CI_COMMIT_BRANCH": "fix"}, [], "the branch is 'fix', not 'main'"),
        (MERGE_REQUEST, [], "a pull request never publishes"),
    ],
    ids=["main", "tag", "other branch", "merge request"],
)
def test_the_branch_and_the_tag_come_from_the_variables(tmp_path, variables, published, reason):
    stack = Stack(tmp_path / "stack")
    stack.package("a")
    stack.file(f"""
        package.a = {{ path = "a", test.enabled = false }}
        publish.branch = {{ to = "{tmp_path}/site/branch", when.branch = "main" }}
        publish.tag = {{ to = "{tmp_path}/site/tag", when.tag = "v*" }}
    """)
    commit_all(stack.root)
    git(stack.root, "checkout", "--quiet", "--detach")
    stack.run("--publish", env={"GITLAB_CI": "true", **variables})
    assert [wheel.parent.name for wheel in tmp_path.glob("site/*/a-*.whl")] == published
    assert any(reason in "".join(step["reasons"]) for step in stack.record["steps"] if step["state"] == "skipped")
