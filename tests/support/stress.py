"""Trials of `wheelyard run` that come in two sizes: a quick one in tests/e2e, and the full one in tests/real."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from support.indexes import install
from support.programs import PROGRAM, ROOT, run
from support.stacks import Stack, write
from support.stand_ins import Yard, commit, index_wheel, project


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def processes_with(variable):
    """The command lines of the living processes that have this NAME=VALUE, by process number."""
    found = (
        path for path in Path("/proc").glob("[0-9]*") if os.fsencode(variable) in _read(path / "environ").split(b"\0")
    )
    return {int(path.name): _read(path / "cmdline") for path in found}


# The command line of the shell that tidies up after wheelyard, and ends a moment after it.
WILL_HOLDER = b"/bin/sh\0"


def kill_with_its_wills(process):
    """As the kernel does to a whole group that is out of memory: nobody is left to stop what the run started."""
    process.send_signal(signal.SIGSTOP)
    for path in Path("/proc").glob("[0-9]*"):
        parent = _read(path / "stat").rpartition(b") ")[2].split()[1:2]
        if parent == [b"%d" % process.pid] and _read(path / "cmdline") == WILL_HOLDER:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(path.name), signal.SIGKILL)
    process.kill()
    process.wait()


class Trial(Yard):
    """A stack that uses every stage and the usual kinds of source, with all that it writes under one folder."""

    def __init__(self, folder, variables=None, name="stack"):
        self.home = Path(folder)
        (self.home / "tmp").mkdir(parents=True)
        own = {"TMPDIR": self.home / "tmp", "WHEELYARD_CACHE_DIR": self.home / "cache"}
        super().__init__(self.home, own | (variables or {}), name)
        index_wheel(self.index, "tool", "1.0")
        # What it leaves running would outlive the trial, if nothing stopped it.
        facts = {"noise": "sleep 600 >/dev/null & head -c 50000 /dev/urandom"}
        project(self.folder / "a", c="int a;", facts=facts, build_requires=["tool"])
        project(self.home / "b", code="import a")
        self.write("""
            package.a = { path = "a", local-version = "cpu" }
            package.b = { git = "../b", needs = ["a"], test.imports = ["b"] }
            publish.folder.to = "../published"
        """)
        self.number = 0
        self.change()

    def change(self):
        """Gives both packages new sources and a new version."""
        self.number += 1
        write(self.folder / "a/code.c", f"int a(void) {{ return {self.number}; }}")
        commit(self.home / "b", {"number": str(self.number)})
        self.flags = ["--publish", f"--set=version=1.{self.number}"]

    def start(self, *arguments, **options):
        variables = {name: str(value) for name, value in (os.environ | self.variables).items() if value is not None}
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        return subprocess.Popen([PROGRAM, "run", *self.flags, *arguments], cwd=self.folder, env=variables, **options)

    def processes(self):
        found = processes_with(f"TMPDIR={self.variables['TMPDIR']}")
        return [command for command in found.values() if command not in (WILL_HOLDER, b"")]

    def assert_right_and_tidy(self):
        assert self.processes() == []
        for pattern in ("wheelyard-" + "[0-9a-f]" * 6 + "*", ".wheelyard-*.tmp", "traces"):
            assert list(self.home.rglob(pattern)) == []
        work = [path for path in (self.folder / ".wheelyard/work").rglob("*") if not path.is_dir()]
        assert [path for path in work if path.suffix != ".passed"] == []
        assert len(list(self.folder.glob("wheelhouse/*.whl"))) == 2

        self.wheelyard("index", "verify", self.home / "published")
        for index in (self.folder / "wheelhouse", self.home / "published"):
            target = self.home / "installed"
            assert install("uv", index, target, "b") == [f"a-1.{self.number}+cpu", f"b-1.{self.number}"]
            assert run(sys.executable, "-Bc", "import b; print(b.a.lib.a())", cwd=target).stdout == f"{self.number}\n"
            shutil.rmtree(target)

    def recover(self, **options):
        result = self.wheelyard("run", *self.flags, **options)
        self.assert_right_and_tidy()
        return result


def kill_at_seeded_points(folder, count):
    """Where a kill lands varies with the machine; what must hold after it does not. Every other one takes the wills."""
    trial = Trial(folder)
    trial.recover()
    moments = random.Random(9)
    duration = 600
    for number in range(count):
        share = moments.random()
        while True:
            trial.change()
            start = time.monotonic()
            process = trial.start()
            try:
                assert process.wait(duration * share) == 0
            except subprocess.TimeoutExpired:
                break
            # It ended first, which tells how long a run takes now.
            duration = time.monotonic() - start
        if number % 2 == 0:
            kill_with_its_wills(process)
        process.kill()
        process.wait()
        trial.recover()


def in_own_mounts(function, *arguments):
    """Calls a function of this module in a process that may mount what it likes. The arguments travel as text."""
    script = f"import sys, support.stress; support.stress.{function.__name__}(*sys.argv[1:])"
    command = ["unshare", "--mount", "--map-root-user", sys.executable, "-c", script, *arguments]
    return run(*command, env={"PYTHONPATH": ROOT / "tests"}, timeout=3600).stdout


def run_on_a_full_disk(folder, *rooms):
    """For `in_own_mounts`. Each room is what is free, as "40k" or as "12 files". Prints the exit codes."""
    run("mount", "-t", "tmpfs", "-o", "size=200m,nr_inodes=20000", "none", folder)
    trial = Trial(folder)
    trial.recover()
    for room in rooms:
        trial.change()
        disk = os.statvfs(folder)
        if room.endswith("k"):
            limit = f"size={(disk.f_blocks - disk.f_bfree) * disk.f_bsize // 1024 + int(room[:-1])}k"
        else:
            limit = f"nr_inodes={disk.f_files - disk.f_ffree + int(room.split()[0]) + 1}"
        run("mount", "-o", f"remount,{limit}", folder)
        result = trial.wheelyard("run", *trial.flags, code=None)
        run("mount", "-o", "remount,size=200m,nr_inodes=20000", folder)
        if result.returncode == 0:
            trial.assert_right_and_tidy()
        else:
            is_clear = "No space left on device" in result.stderr or "disk is full" in result.stderr
            assert result.returncode == 1 and is_clear, f"with {room}:\n{result.stderr}"
        trial.recover()
        print(result.returncode)


def fail_amid_noise(folder, size):
    """A build prints that many bytes, half of them without a line's end. Returns the run's peak memory in bytes."""
    stack = Stack(folder)
    lines = f"yes $(printf %0200d 0) | head -c {size // 2}"
    stack.package("a", script=f"{lines}; echo; echo 'x.c:1:1: error: the needle'; {lines} | tr '\\n' 0; exit 1")
    stack.file('package.a.path = "a"')
    error = run("time", "-qo", "peak", "-f", "%M", PROGRAM, "run", cwd=stack.root, code=1).stderr
    assert "the needle" in error and len(error) < 10_000
    log = stack.root / stack.step("a/build")["log"]
    assert log.stat().st_size > size
    assert max((stack.root / ".wheelyard" / name).stat().st_size for name in ("run.json", "report.html")) < 1_000_000

    stack.package("a")
    stack.run()
    assert log.stat().st_size < 10_000 and len(stack.wheels()) == 1
    return int((stack.root / "peak").read_text()) * 1024
