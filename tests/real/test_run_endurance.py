"""What takes too long for every change: a hundred kills, a gigabyte of log, and disks that fill."""

import pytest
from support.kills import kill_at_seeded_points
from support.programs import PROGRAM, run
from support.stacks import Stack


def test_a_run_survives_being_killed_anywhere(tmp_path):
    kill_at_seeded_points(tmp_path, 100)


def test_a_build_that_prints_a_gigabyte_still_shows_its_error(tmp_path):
    stack = Stack(tmp_path)
    noise = "yes $(printf %0200d 0) | head -c 500000000"
    stack.package("a", script=f"{noise}; echo; echo 'x.c:1:1: error: the needle'; {noise}; exit 1")
    stack.file('package.a.path = "a"')
    error = stack.run(code=1).stderr
    assert "the needle" in error
    assert len(error) < 10_000


@pytest.mark.parametrize("kilobytes", [16, 48, 96, 160, 256, 320, 400, 512, 768])
def test_a_full_disk_ends_in_an_error_and_the_next_run_succeeds(tmp_path, kilobytes):
    stack = Stack(tmp_path / "stack")
    stack.package("a", script="head -c 100000 /dev/urandom > files/a/data")
    stack.file('package.a = { path = "a", test.imports = ["a"] }')
    (stack.root / ".wheelyard").mkdir()
    script = f"""
        mount -t tmpfs -o size={kilobytes}k none .wheelyard
        "$0" run && first=0 || first=$?
        mount -o remount,size=100m .wheelyard
        "$0" run >&2
        echo "first: $first"
    """
    result = run("unshare", "--mount", "--map-root-user", "sh", "-ec", script, PROGRAM, cwd=stack.root)
    assert result.stdout.endswith("first: 0\n") or (result.stdout.endswith("first: 1\n") and "error:" in result.stderr)
    assert len(stack.wheels()) == 1
