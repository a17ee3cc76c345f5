"""Every path that uses threads, under ThreadSanitizer: `./dev test threads`."""

import json
import os
import pty
import random
import signal
import subprocess

import pytest
from support.indexes import index, publish, pure_wheel
from support.programs import PROGRAM, run, wheelyard
from support.s3 import BUCKET, seaweedfs
from support.stacks import PLATFORM, Stack, shared_library
from support.stand_ins import Yard, commit, index_wheel, project, serve
from support.web import wait_until
from support.wheels import assert_record_is_right, make_wheel, only_wheel


@pytest.fixture(autouse=True)
def no_reports(tmp_path_factory, monkeypatch):
    """Reports go to files, so they count even where the program is meant to fail."""
    assert "__tsan_init" in run("nm", PROGRAM).stdout, f"{PROGRAM} is not built with ThreadSanitizer"
    folder = tmp_path_factory.mktemp("reports")
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={folder}/report second_deadlock_stack=1")
    yield
    assert not (reports := "".join(path.read_text() for path in folder.iterdir())), reports


def on_a_terminal(*arguments, cwd, env=None):
    """Only a terminal gets the threads that draw progress."""
    variables = {name: str(value) for name, value in (os.environ | (env or {})).items() if value is not None}
    ours, theirs = pty.openpty()
    command = [PROGRAM, *arguments]
    with subprocess.Popen(command, cwd=cwd, env=variables | {"TERM": "xterm"}, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = subprocess.run(["cat"], stdin=ours, capture_output=True).stdout.decode()
    os.close(ours)
    return process.returncode, screen


def bulky_library(path, name, *flags):
    """Large enough to be spliced, and to be compressed in several pieces."""
    noise = path.parent / f"{name}.noise"
    noise.parent.mkdir(parents=True, exist_ok=True)
    noise.write_text(random.Random(name).randbytes(1_500_000).hex())
    code = f'asm(".section .rodata; .incbin \\"{noise}\\"; .text"); int puts(); int {name}() {{ return puts(""); }}'
    return shared_library(path, code, "-Wl,--no-as-needed", *flags)


def test_repair_check_and_the_other_wheel_commands(tmp_path):
    grafts = [bulky_library(tmp_path / f"lib/libgraft{n}.so", f"graft{n}") for n in range(3)]
    files = {f"demo/lib{n}.so": bulky_library(tmp_path / f"lib{n}.so", f"own{n}", *grafts) for n in range(3)}
    files |= {f"demo/module{n}.py": f"number = {n}\n" * n for n in range(200)}
    # From this size on, a member is hashed by a thread of its own.
    wheel = make_wheel(tmp_path, files | {f"demo/zeros{n}": bytes(17 << 20) for n in range(3)})
    variables = {"LD_LIBRARY_PATH": tmp_path / "lib"}

    wheelyard("show", wheel, env=variables)
    wheelyard("repair", wheel, "-w", tmp_path / "again", "--jobs=4", "--strip", "-z", "1", env=variables)
    assert on_a_terminal("repair", wheel, "-w", "out", "--jobs=4", cwd=tmp_path, env=variables)[0] == 0
    repaired = only_wheel(tmp_path / "out")
    assert_record_is_right(repaired)
    user = make_wheel(tmp_path, {"user/libuser.so": bulky_library(tmp_path / "libuser.so", "user")}, "user")
    wheelyard("check", repaired, user)
    wheelyard("diff", wheel, repaired, "--used-by", user, code=None)
    wheelyard("edit", user, "--version=2", "-w", tmp_path / "edited")
    wheelyard("conda", only_wheel(tmp_path / "edited"), pure_wheel(tmp_path, "pure", "1"), "-w", tmp_path / "conda")


@pytest.fixture
def yard(tmp_path):
    """Two variants of four packages, from folders, git and a server, that share a cache and a destination."""
    yard = Yard(tmp_path)
    index_wheel(yard.index, "tool", "1.0")
    index_wheel(yard.index, "taken", "1.0")
    project(yard.folder / "core", c="int core(void) { return 1; }", build_requires=["tool"])
    project(yard.folder / "pure")
    commit(project(tmp_path / "top", code="import core, pure"))
    with serve(yard.index) as url:
        yield yard.write(f"""
            matrix.variant = ["one", "two"]
            local-version = "{{variant}}"
            secrets = ["TOKEN"]
            cache.shared = "../shared"
            package.taken = {{ wheel = "taken", source-index = "{url}" }}
            package.core.path = "core"
            package.pure = {{ path = "pure", conda.enabled = true }}
            package.top = {{ git = "../top", needs = ["core", "pure", "taken"], test.imports = ["top"] }}
            publish.folder = {{ to = "../published", keep = 5 }}
        """)


def test_a_run_with_several_jobs(yard):
    yard.variables["TOKEN"] = "open-sesame"
    yard.wheelyard("lock")
    code, screen = on_a_terminal("run", "--jobs=6", "--publish", cwd=yard.folder, env=yard.variables)
    assert code == 0, screen
    assert {step["reused"] for step in yard.run("--jobs=6")["steps"] if step["stage"] == "repair"} == {"cache"}
    assert "builds: reuse" in yard.wheelyard("plan").stdout
    assert "exited with code 3" in yard.failure("--jobs=6", "--keep-going", "--set=build.before=exit 3")


def test_ctrl_c_in_a_run_with_several_jobs(yard, tmp_path):
    variables = {name: str(value) for name, value in (os.environ | yard.variables).items() if value is not None}
    command = [PROGRAM, "run", "--jobs=6", f"--set=build.setup=touch {tmp_path}/{{package}}.started; sleep 600"]
    with subprocess.Popen(command, cwd=yard.folder, env=variables) as process:
        wait_until(lambda: len(list(tmp_path.glob("*.started"))) == 2, process)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_the_plan_of_a_matrix(tmp_path):
    stack = Stack(tmp_path)
    for name in "abc":
        stack.package(name)
    stack.file(f"""
        matrix.platform = ["{PLATFORM}", "win_amd64"]
        matrix.python = ["3.11", "3.12", "3.99"]
        matrix.variant = {list("uvwxyz")}
        local-version = "{{variant}}"
        package = {{ a.path = "a", b.path = "b", c = {{ path = "c", needs = ["a", "b"] }} }}
    """)
    assert len(json.loads(stack.wheelyard("plan", "--json").stdout)["cells"]) == 36


def test_publishing_to_a_folder_and_a_bucket(tmp_path):
    wheels = [pure_wheel(tmp_path, f"p{n}", version) for n in range(6) for version in ("1", "2")]
    # Sent in parts.
    wheels.append(
        make_wheel(
            tmp_path, {"noise": random.Random(1).randbytes(40 << 20)}, "large", tag="py3-none-any", compression=0
        )
    )
    (tmp_path / "s3").mkdir()
    with seaweedfs(tmp_path / "s3") as s3:
        for place in (tmp_path / "index", f"s3://{BUCKET}/threads"):
            publish(wheels, place, env=s3.variables())
            for verb in (["rebuild"], ["prune", "--keep=1"], ["verify"]):
                index(verb[0], place, *verb[1:], env=s3.variables())
