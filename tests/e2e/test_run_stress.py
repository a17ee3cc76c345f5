"""Runs that are killed, and builds that misbehave."""

from support.kills import kill_at_seeded_points
from support.stacks import Stack


def test_the_run_after_a_killed_one_succeeds(tmp_path):
    kill_at_seeded_points(tmp_path, 4)


def test_a_log_that_cannot_be_written_fails_its_step_and_the_next_run_succeeds(tmp_path):
    stack = Stack(tmp_path)
    stack.package("a")
    stack.file('package.a.path = "a"')
    stack.run("--stage", "build")
    (logs,) = (stack.root / ".wheelyard/logs").glob("*/a")
    (logs / "test.log").mkdir()
    assert "test.log" in stack.run(code=1).stderr
    assert stack.wheels() == []
    (logs / "test.log").rmdir()
    stack.run()
