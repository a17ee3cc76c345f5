"""Runs that are killed, builds that misbehave, and machines that are in the way. tests/real has the long versions."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.programs import PROGRAM, run
from support.stacks import Stack
from support.stand_ins import commit, serve
from support.stress import (
    Trial,
    fail_amid_noise,
    in_own_mounts,
    kill_at_seeded_points,
    kill_with_its_wills,
    run_on_a_full_disk,
)
from support.web import wait_until


def start_and_hang(trial):
    """Starts a run whose first build hangs, with processes that hide in a new group or session, or lack variables."""
    started = trial.home / "started"
    script = f"setsid sleep 601 & set -m; env -i TMPDIR=$TMPDIR sleep 602 & touch '{started}'; wait"
    process = trial.start(f"--set=package.a.build.before={script}")
    wait_until(started.exists, process)
    return process


def test_the_run_after_a_killed_one_succeeds(tmp_path):
    kill_at_seeded_points(tmp_path, 3)


def test_the_next_run_clears_away_what_no_exit_handler_could(tmp_path):
    trial = Trial(tmp_path)
    trial.recover()
    process = start_and_hang(trial)
    # A copy of the folder must not take the original's processes for its own.
    copy = shutil.copytree(trial.folder, tmp_path / "copy", symlinks=True)
    assert (
        "clearing away"
        not in run(PROGRAM, "run", "--stage=build", *trial.flags[1:], cwd=copy, env=trial.variables).stderr
    )
    shutil.rmtree(copy)
    kill_with_its_wills(process)
    assert {b"sleep\x00601\0", b"sleep\x00602\0"} <= set(trial.processes())

    # This one builds nothing, so it is not by doing the step again that the folders go.
    assert "clearing away" in trial.recover().stderr
    assert "clearing away" not in trial.recover().stderr


def test_a_download_that_was_killed_leaves_no_part_behind(tmp_path):
    trial = Trial(tmp_path)
    processes = []

    def kill(_):
        processes[0].kill()
        return 404

    with serve(tmp_path, kill) as url:
        processes.append(trial.start(f"--source=b={url}/b-1.0.tar.gz"))
        assert processes[0].wait() == -signal.SIGKILL
    assert list(tmp_path.glob("cache/downloads/wheelyard-*"))
    trial.recover()


def test_a_journal_that_a_step_has_written_to_removes_nothing_of_the_users(tmp_path):
    trial = Trial(tmp_path)
    kill_with_its_wills(start_and_hang(trial))
    with open(trial.folder / ".wheelyard/traces", "a") as journal:
        source = trial.folder / "a"
        journal.write(f"+step {source}\0+temporary {source}\0+step {trial.folder}/.wheelyard/work/../../a\0+\0+step")
    trial.recover()


def test_a_run_that_waits_for_another_takes_over_when_that_is_killed(tmp_path):
    trial = Trial(tmp_path)
    first = start_and_hang(trial)
    others = [trial.start(stderr=subprocess.PIPE) for _ in range(2)]
    for process in others:
        assert b"waiting for another wheelyard" in process.stderr.readline()
    kill_with_its_wills(first)
    assert sorted(b"started " in process.communicate()[1].split(b" a build")[0][-60:] for process in others) == [0, 1]
    assert [process.returncode for process in others] == [0, 0]
    trial.assert_right_and_tidy()


def test_a_full_disk_ends_in_an_error_and_the_next_run_succeeds(tmp_path):
    assert in_own_mounts(run_on_a_full_disk, tmp_path, "0k", "120k", "30 files").split() == ["1", "1", "1"]


def test_a_failure_is_shown_even_if_the_disk_has_no_room_for_its_log(tmp_path):
    stack = Stack(tmp_path)
    stack.package("a", script="yes noise | head -c 3000000; echo 'x.c:1:1: error: the needle'; exit 1")
    stack.file('package.a.path = "a"')
    script = 'mkdir -p .wheelyard/logs; mount -t tmpfs -o size=1m none .wheelyard/logs; exec "$0" run'
    error = run("unshare", "--mount", "--map-root-user", "sh", "-ec", script, PROGRAM, cwd=tmp_path, code=1).stderr
    assert "the needle" in error and "is the disk full?" in error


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


def test_a_noisy_build_still_shows_its_error(tmp_path):
    fail_amid_noise(tmp_path, 10**7)


def test_a_build_that_never_ends_is_stopped_even_if_it_ignores_the_request(tmp_path):
    trial = Trial(tmp_path)
    script = "trap '' TERM; set -m; sleep 600 & while :; do echo still here; sleep 0.1; done"
    error = trial.failure(f"--set=package.a.build.setup={script}", "--set=package.a.build.timeout=2s")
    assert "ran past the step's time limit of 2 s" in error
    assert trial.processes() == []
    trial.recover()


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_paths_with_spaces_and_accents(tmp_path, installer):
    variables = {"LC_ALL": "C"}
    if installer == "pip":
        variables["PATH"] = "/usr/bin:/bin"
    trial = Trial(tmp_path / "Zoë's données [1]", variables, "ma pile à 100% #1")
    trial.recover()
    assert ("-m pip install" in trial.logs()) == (installer == "pip")
    command = trial.run(*trial.flags)["install"][0]["command"]
    run("sh", "-c", f'uv {command} --no-cache --target "$0"', tmp_path / "target")
    assert (tmp_path / "target/b").is_dir()


@pytest.fixture
def users_trial():
    """A trial, and a function that runs it as a user who is not root. Not under tmp_path, which only we can enter."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        trial = Trial(home, {"HOME": home})
        (home / "bin").mkdir()
        program = shutil.copy(PROGRAM, home / "bin/wheelyard")
        shutil.copy(shutil.which("uv"), home / "bin")
        user = {"user": 4321, "group": 4321, "extra_groups": []} if os.geteuid() == 0 else {}

        def run_as_user(*arguments, code=0):
            if user:
                run("chown", "-R", "4321:4321", home)
            variables = trial.variables | {"PATH": f"{home}/bin:/usr/bin:/bin"}
            result = run(program, *arguments, cwd=trial.folder, env=variables, code=code, **user)
            run("chown", "-R", f"{os.geteuid()}:{os.getegid()}", home)
            return result.stdout + result.stderr

        yield trial, run_as_user


def test_a_user_who_is_not_root_can_remove_what_a_build_locks_up(users_trial):
    trial, run_as_user = users_trial
    lock_up = "--set=build.before=mkdir -p x/y; touch x/y/z; chmod 0 x/y/z x/y; chmod 500 x"
    assert "exited with code 3" in run_as_user("run", *trial.flags, f"{lock_up}; exit 3", code=1)
    run_as_user("run", *trial.flags, lock_up)
    trial.assert_right_and_tidy()

    run("chmod", "-R", "a-w", trial.folder)
    assert ".wheelyard/busy: Permission denied" in run_as_user("run", code=1)


def test_a_read_only_cache_serves_its_wheels_and_stops_nothing(users_trial):
    trial, run_as_user = users_trial
    cache = trial.home / "cache"
    run_as_user("run", *trial.flags)
    run("chmod", "-R", "a-w", cache)
    before = sorted(cache.rglob("*"))
    shutil.rmtree(trial.folder / ".wheelyard")
    output = run_as_user("run", *trial.flags)
    assert "the cache cannot be written" in output and output.count(" cached ") >= 2
    assert "builds: reuse 2" in run_as_user("plan", *trial.flags)

    trial.change()
    commit(
        trial.home / "b", {"pyproject.toml": (trial.home / "b/pyproject.toml").read_text().replace("[]", '["tool"]')}
    )
    assert "the wheel is not cached" in run_as_user("run", *trial.flags)
    trial.assert_right_and_tidy()
    assert before == sorted(cache.rglob("*"))
