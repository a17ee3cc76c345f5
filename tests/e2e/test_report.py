"""`wheelyard report`: finding and merging records. tests/services looks at the page in a browser."""

import json
import shutil

import pytest
from support.programs import wheelyard
from support.run_records import make_cell, make_record, make_step, save
from support.stacks import Stack, cell, write

A, B = make_cell(variant="a"), make_cell(variant="b")
BUILD = ("build", "repair", "check")


def merged(*paths):
    record = json.loads(wheelyard("report", *paths, "--json").stdout)
    return record, {step["id"].split("-")[-1]: step for step in record["steps"]}


def build_job(folder, of=A, **fields):
    steps = [make_step(of, "p", "build", 0, 10, **fields), make_step(of, "p", "repair", 10, 1, ["p/build"])]
    return save(folder, make_record([of], steps, BUILD))


def job_of_tests(folder, of=A, start=20, handover=None, **fields):
    steps = [
        make_step(of, "p", "build", start, 1, **(handover or {"reused": "handover"})),
        make_step(of, "p", "test", start + 1, 5, ["p/build"], **fields),
    ]
    return save(folder, make_record([of], steps, ["test"]))


def test_each_run_writes_the_page_with_what_changed(tmp_path):
    stack = Stack(tmp_path)
    stack.package("a")
    stack.file('[package.a]\npath = "a"')
    assert "report: .wheelyard/report.html" in stack.run("--stage", "build").stderr
    page = tmp_path / ".wheelyard/report.html"
    assert "Since the run" not in page.read_text()

    stack.package("a", script="echo 'a.c:1:1: error: no <b>'; false")
    stack.run("--stage", "build", code=1)
    text = page.read_text()
    assert "The cell failed" in text
    assert "1 cell newly failing" in text
    assert "a.c:1:1: error: no &lt;b&gt;" in text
    assert f'href="logs/{cell()}/a/build.log"' in text

    page.unlink()
    stack.wheelyard("report")
    assert page.read_text() == text
    assert 'href="logs/' not in stack.wheelyard("report", "-o", "-").stdout


def test_the_stages_of_real_jobs_merge_into_one_run(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("a")
    stack.file("""[package.a]\npath = "a"\ntest.command = "echo the whole story; exit 3" """)
    stack.wheelyard("lock")
    for stages, code in (("build,check", 0), ("test", 1)):
        stack.run("--lock", "wheelyard.lock", "--stage", stages, code=code)
        job = tmp_path / "records" / f"x@{stages}@logs"
        shutil.copytree(stack.root / ".wheelyard/logs", job / "logs")
        shutil.copy(stack.root / ".wheelyard/run.json", job)
        write(job / "artifacts/run.json", "a test's own file")
    shutil.rmtree(stack.root)

    result = wheelyard("report", "records", "--json", cwd=tmp_path)
    assert result.stderr == ""
    steps = [(step["stage"], step["state"], step["reused"]) for step in json.loads(result.stdout)["steps"]]
    assert steps == [("build", "passed", ""), ("repair", "passed", ""), ("check", "passed", ""), ("test", "failed", "")]
    summary = wheelyard("report", "records", "--markdown", cwd=tmp_path).stdout
    assert "a test failed" in summary
    assert "critical path: a build (" in summary
    assert "1 wheel<" in summary
    wheelyard("report", "records", "-o", "report.html", cwd=tmp_path)
    assert "the whole story" in (tmp_path / "report.html").read_text().split("The whole log")[1]


def test_a_later_attempt_replaces_a_failure_whatever_the_order(tmp_path):
    jobs = [
        build_job(tmp_path / "1"),
        job_of_tests(tmp_path / "2", state="failed"),
        job_of_tests(tmp_path / "3", start=100),
        job_of_tests(tmp_path / "4", start=200, state="skipped"),
    ]
    record, steps = merged(*jobs)
    assert (record["succeeded"], record["seconds"]) == (True, 206)
    assert (steps["a/p/build"]["seconds"], steps["a/p/test"]["state"]) == (10, "passed")
    assert f"{A['id']}/p/repair" in steps["a/p/test"]["after"]
    assert merged(*reversed(jobs), tmp_path)[0] == record


def test_a_wheel_that_never_arrived_is_a_failure_unless_its_build_explains_it(tmp_path):
    lost = {"state": "failed", "error": "there is no wheel"}
    build_job(tmp_path / "a1")
    job_of_tests(tmp_path / "a2", handover=lost, state="blocked")
    build_job(tmp_path / "b1", B, state="failed", error="the real cause")
    job_of_tests(tmp_path / "b2", B, handover=lost, state="blocked")
    errors = {name: step["error"] for name, step in merged(tmp_path)[1].items() if step["state"] == "failed"}
    assert errors == {"a/p/build:handover": "there is no wheel", "b/p/build": "the real cause"}


def test_a_cell_whose_test_job_left_no_record_is_not_green(tmp_path):
    build_job(tmp_path / "a1")
    job_of_tests(tmp_path / "a2")
    build_job(tmp_path / "b1", B)
    summary = wheelyard("report", tmp_path, "--markdown").stdout
    assert "1 of 2 cells did not finish" in summary
    assert "no job left a record of its tests" in summary


def test_other_locks_and_unreadable_records_are_noted(tmp_path):
    build_job(tmp_path / "1")
    save(tmp_path / "2", make_record([B], [make_step(B, "p", "build")], BUILD, lock="another"))
    write(tmp_path / "3/run.json", '{"format": 1, "succ')
    result = wheelyard("report", tmp_path, "-o", "-")
    for words in ("2 different locks", "this report is incomplete", "3/run.json"):
        assert words in result.stderr
        assert words in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[]", "unexpected shape"),
        ('{"format": 2}', "upgrade wheelyard"),
        (json.dumps(make_record([], []) | {"seconds": 1e300}), "impossible time"),
    ],
)
def test_a_bad_record_leaves_the_earlier_page(tmp_path, text, words):
    page = write(tmp_path / "report.html", "earlier")
    assert words in wheelyard("report", write(tmp_path / "run.json", text), "-o", page, code=1).stderr
    assert page.read_text() == "earlier"


def test_no_record_is_bad_usage(tmp_path):
    assert ".wheelyard does not exist" in wheelyard("report", cwd=tmp_path, code=2).stderr
    assert "no run record in" in wheelyard("report", tmp_path, code=2).stderr


def test_only_logs_beside_the_record_are_read_and_only_their_ends(tmp_path):
    private = write(tmp_path / "private.log", "private words")
    logs = [".wheelyard/logs/../../private.log", str(private), ".wheelyard/logs/link.log", ".wheelyard/logs/long.log"]
    steps = [make_step(A, f"p{i}", "build", state="failed", log=log, after=["p0/build"]) for i, log in enumerate(logs)]
    save(tmp_path / "job", make_record([A], steps), {"long": "first\n" + "middle\n" * 500_000 + "last words\n"})
    (tmp_path / "job/logs/link.log").symlink_to(private)
    page = wheelyard("report", tmp_path / "job", "-o", "-").stdout
    assert "private words" not in page
    assert "last words" in page
    assert len(page) < 120_000


def test_the_summary_fits_githubs_limit(tmp_path):
    words, replay = "é" * 20_001, "wheelyard run" + " --set a=b" * 100
    steps = [make_step(A, f"p{i}", "build", state="failed", excerpt=[words], replay=replay) for i in range(40)]
    summary = wheelyard("report", save(tmp_path, make_record([A], steps)), "--markdown").stdout
    assert 500_000 < len(summary.encode()) < 1 << 20
    assert f"replay: {replay}\n" in summary
    assert "Left out for size" in summary
    assert "\ufffd" not in summary


def test_a_record_with_an_unknown_stage_is_refused(tmp_path):
    only = {"id": "cp312-manylinux_x86_64", "python": "3.12", "platform": "manylinux_x86_64", "variant": ""}
    save(tmp_path, make_record([only], [make_step(only, "a", "polish")]), {})
    assert "run.json: a step has the unknown stage 'polish'" in wheelyard("report", tmp_path, code=1).stderr
