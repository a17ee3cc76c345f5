"""The generated workflow's report job, given the records of real runs: all of them, or fewer."""

import itertools
import os
import shutil

import pytest
from support.programs import PROGRAM, run
from support.stacks import Stack, cell, write
from support.workflows import generate

STACK = """
matrix.variant = ["a", "b", "absent"]
variant.absent.skip-unless = "false"
package.core.path = "core"
package.app = { path = "app", needs = "core", tests.gpu.command = "true", tests.flaky.allow-failure = true }
publish.folder.to = "index/{variant}"
publish.later = { to = "pypi", trusted-publishing = true, when.tag = "v*" }
ci.job-per-package = true
"""
JOBS = ["build-core", "build-app", "test", "test-flaky", "test-gpu", "publish-folder"]
MAIN = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}


def run_step(job, name, folder, **variables):
    (script,) = (step["run"] for step in job["steps"] if step.get("name") == name)
    variables = {
        "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
        "GITHUB_OUTPUT": folder / "output",
        **MAIN,
        **variables,
    }
    return run("bash", "-ec", script, cwd=folder, env=variables)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder in which every job's own command has run, and the workflow's report job."""
    stack = Stack(tmp_path_factory.mktemp("repository"))
    stack.package("core")
    stack.package("app")
    stack.file(STACK)
    workflows = generate(stack.root)
    cache = {"WHEELYARD_CACHE_DIR": tmp_path_factory.mktemp("cache")}
    for name in ("Lock", "List the jobs"):
        run_step(workflows["wheels"]["jobs"]["lock"], name, stack.root, CHANNEL="dev", **cache)
    for variant, name in itertools.product(("a", "b", "absent"), JOBS):
        title = name.split("-")[0].title()
        run_step(workflows["wheels-cell"]["jobs"][name], title, stack.root, CELL=cell(variant), **cache)
        write(
            stack.root / f".wheelyard/records/{variant}@{name}/run.json",
            (stack.root / ".wheelyard/run.json").read_text(),
        )
    return stack.root / ".wheelyard", workflows["wheels"]["jobs"]["report"]


def summary(finished, folder, lost=None, **variables):
    """What the report job says if the records that match `lost` never arrive."""
    own, job = finished
    shutil.rmtree(folder / ".wheelyard/records", ignore_errors=True)
    shutil.copytree(own / "ci", folder / ".wheelyard/ci", dirs_exist_ok=True)
    for record in set(own.glob("records/*")) - set(own.glob(f"records/{lost}")):
        shutil.copytree(record, folder / ".wheelyard/records" / record.name)
    run_step(job, "Report", folder, GITHUB_STEP_SUMMARY=write(folder / "summary", ""), **variables)
    return (folder / "summary").read_text()


def test_all_records(finished, tmp_path):
    text = summary(finished, tmp_path)
    assert "2 of 3 cells passed" in text
    assert "no record" not in text


@pytest.mark.parametrize(
    ("lost", "headline", "culprit"),
    [
        ("b@*", "1 of 3 cells failed", "core build"),
        ("b@test-gpu", "1 of 3 cells failed", "test:gpu"),
        ("b@publish-folder", "1 of 3 cells failed", "publish:folder"),
        ("b@test-flaky", "1 of 3 cells passed", "test:flaky"),
        ("*", "All 3 cells failed", "core build"),
    ],
)
def test_a_job_that_left_no_record_has_failed(finished, tmp_path, lost, headline, culprit):
    text = summary(finished, tmp_path, lost)
    assert headline in text
    assert headline in (tmp_path / ".wheelyard/report.html").read_text()
    assert culprit in text
    assert text.count("the job left no record") == 1, "the jobs that waited for it are not to blame"


def test_a_job_that_failed_outside_wheelyard(finished, tmp_path):
    assert "workflow failed" in summary(finished, tmp_path, FAILED="yes")
    assert "workflow failed" not in summary(finished, tmp_path, "b@*", FAILED="yes")


def test_the_next_report_says_what_changed(finished, tmp_path):
    page = tmp_path / ".wheelyard/report.html"
    summary(finished, tmp_path)
    assert "Since the run" not in page.read_text()
    summary(finished, tmp_path, "b@*")
    assert "1 cell newly failing" in page.read_text()
    summary(finished, tmp_path)
    assert "1 cell fixed" in page.read_text()
