"""The main job: from source to a wheelhouse that pip and uv install from."""

import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.programs import PROGRAM, run
from support.stacks import (
    OTHER_PYTHON,
    PLATFORM,
    PYTHON,
    Stack,
    cell,
    commit_all,
    is_running,
    path_with_other_python,
    shared_library,
    write,
)
from support.wheels import assert_record_is_right, dist_info, make_wheel, members


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "a stäck")


@pytest.fixture
def native_stack(stack, tmp_path):
    """back -> core -> the machine's libsys."""
    shared_library(tmp_path / "sys/libsys.so.1", "int sys(void) { return 1; }")
    stack.native_package("core", "int sys(void); int core(void) { return sys() + 10; }", '"$SYS/libsys.so.1"')
    code = "int core(void); int back(void) { return core() + 100; }"
    stack.native_package("back", code, '"$SITE/core/libcore.so"', requires=["core"], build_requires=["core"])
    stack.file(f"""
        [package.core]
        path = "core"
        build.env = {{ SYS = "{tmp_path}/sys" }}
        library-paths = ["{tmp_path}/sys"]
        test = {{ imports = ["core"], command = 'test -z "${{LD_LIBRARY_PATH-}}"' }}

        [package.back]
        path = "back"
        needs = ["core"]
        test = {{ imports = ["back"], command = "python -c 'import back; print(back.lib.back())'" }}
    """)
    return stack


def tree_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stack_becomes_an_index_that_pip_and_uv_install_from(native_stack, tmp_path):
    stack = native_stack
    before = tree_of(stack.root / "core") | tree_of(stack.root / "back")
    result = stack.run()
    assert tree_of(stack.root / "core") | tree_of(stack.root / "back") == before
    assert result.stdout.split()[:8] == ["cell", "core", "back", "result", cell(), "built", "built", "passed"]

    assert [name for name in members(stack.wheel("core")) if name.startswith("core.libs/libsys-")]
    assert not [name for name in members(stack.wheel("back")) if "libcore" in name or "libsys" in name]
    assert "Requires-Dist: core==1.0\n" in dist_info(stack.wheel("back"), "METADATA")
    assert "manylinux" in stack.wheel("back").name
    assert_record_is_right(stack.wheel("back"))

    shutil.rmtree(tmp_path / "sys")
    shutil.rmtree(stack.root / ".wheelyard")
    line = shlex.split(result.stdout.splitlines()[-1])
    assert line[:3] == ["pip", "install", "--index-url"]
    for name, installer in (("pip", [sys.executable, "-m", "pip"]), ("uv", ["uv", "pip"])):
        run(*installer, *line[1:], "--target", tmp_path / name)
        code = "import back; print(back.lib.back())"
        assert run(sys.executable, "-c", code, cwd=tmp_path / name).stdout == "111\n"


def test_only_what_changed_is_made_again(native_stack, tmp_path):
    stack = native_stack
    stack.run()
    first = stack.wheel("back").read_bytes()
    assert {step["action"] for step in stack.plan().values() if step["stage"] in ("build", "repair")} == {"reuse"}
    assert "cache: 2 builds and 2 tests reused" in stack.run().stdout
    assert stack.did("build") == stack.did("repair") == []
    assert stack.wheel("back").read_bytes() == first

    write(stack.root / "back/code.c", "int core(void); int back(void) { return core() + 200; }")
    assert stack.plan()[f"{cell()}/back/build"]["reasons"][0].startswith("source changed")
    stack.run()
    assert stack.did() == ["back"]

    write(stack.root / "core/code.c", "int sys(void); int core(void) { return sys() + 20; }")
    assert stack.plan()[f"{cell()}/back/build"]["reasons"] == ["core will be built"]
    stack.run()
    assert stack.did() == ["back", "core"]

    shared_library(tmp_path / "sys/libsys.so.1", "int sys(void) { return 2; }")
    assert "libsys.so.1 changed" in stack.wheelyard("plan").stdout
    stack.run()
    assert "core" not in stack.did("build")
    assert "core" in stack.did("repair")
    assert "222" in stack.log("back/test")
    assert len(stack.wheels()) == 2


def test_a_library_from_the_build_tree_is_bundled_even_after_the_tree_is_gone(stack):
    helper = "echo 'int helper(void) { return 7; }' | gcc -shared -fPIC -xc - -o libhelper.so"
    folder = stack.native_package("a", "int helper(void); int a(void) { return helper(); }", "-L. -lhelper")
    write(folder / "make_helper.sh", helper)
    stack.file("""
        [package.a]
        path = "a"
        build.before = "sh make_helper.sh"
        library-paths = ["{source}"]
        test.imports = ["a"]
    """)
    stack.run()
    stack.run("--set", "repair.plat=manylinux_2_28")
    assert stack.did() == []
    shutil.rmtree(stack.root / ".wheelyard")
    stack.run()
    assert stack.did() == []
    stack.run("--set", "repair.plat=manylinux_2_24")
    assert stack.did() == ["a"]
    assert any("libhelper-" in name for name in members(stack.wheel("a")))


def test_it_works_with_venv_and_pip_alone(stack):
    stack.package("a")
    stack.file('[package.a]\npath = "a"\ntest = { imports = ["a"], command = "! command -v uv" }')
    folders = [folder for folder in os.environ["PATH"].split(":") if not Path(folder, "uv").exists()]
    stack.run(env={"PATH": ":".join(folders)})
    assert len(stack.wheels()) == 1


def test_sdists_wheels_and_the_project_beside_the_stack_file_are_sources(stack, tmp_path):
    stack.package("packed", folder=tmp_path / "packed-1.0")
    run("tar", "czf", tmp_path / "packed-1.0.tar.gz", "-C", tmp_path, "packed-1.0")
    taken = make_wheel(tmp_path, {"taken.py": ""}, name="taken", version="2.0+cpu", tag="py3-none-any")
    stack.package("top", "import packed, taken", folder=stack.root)
    stack.file(f"""
        [package.packed]
        sdist = "../packed-1.0.tar.gz"
        [package.taken]
        wheel = "../{taken.name}"
        [package.top]
        path = "."
        needs = ["packed", "taken"]
        test.imports = ["top"]
    """)
    stack.run()
    assert stack.wheel("taken").read_bytes() == taken.read_bytes()
    assert "Requires-Dist: taken==2.0\n" in dist_info(stack.wheel("top"), "METADATA")
    stack.run()
    assert stack.did() == []


@pytest.mark.conda
def test_pure_and_abi3_wheels_are_built_once_and_tested_on_each_python(stack):
    stack.package("pure")
    stack.native_package("stable", "int f(void) { return 1; }", kind="abi3")
    stack.native_package("own", "int f(void) { return 1; }")
    stack.file(f"""
        matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]
        test = {{ imports = ["{{package}}"], command = "python -V | grep -F {{python}}" }}
        package.own.path = "own"
        package.stable.path = "stable"
        package.pure = {{ path = "pure", needs = ["own"] }}
    """)
    stack.env["PATH"] = path_with_other_python()
    stack.run()
    assert stack.did("build") == ["own", "own", "pure", "stable"]
    assert stack.did("test") == ["own", "own", "pure", "pure", "stable", "stable"]
    assert len(stack.wheels()) == len(stack.record["wheels"]) == 4
    assert stack.plan()[f"{cell(python=OTHER_PYTHON)}/pure/build"]["action"] == "share"
    stack.run()
    assert stack.did("build") == stack.did("repair") == []

    stack.run("--keep-going", "--set", f"package.stable.test.command=python -V | grep -F {PYTHON}", code=1)
    assert not [name for name in stack.wheels() if name.startswith("stable")]

    # A cell that is run alone builds the wheel itself.
    stack.run("--only", cell(python=OTHER_PYTHON), "--package", "stable")
    assert stack.did("build") == ["stable"]


def test_independent_builds_run_at_once_and_share_the_jobs(stack, tmp_path):
    for me, other in ("ab", "ba"):
        meet = f"touch {tmp_path}/{me}; until test -e {tmp_path}/{other}; do sleep 0.02; done"
        stack.package(me, script=f'{meet}; echo "jobs=$MAX_JOBS,$CMAKE_BUILD_PARALLEL_LEVEL"')
    stack.file('build.timeout = "5m"\npackage.a.path = "a"\npackage.b.path = "b"')
    stack.run("--jobs", "6")
    assert "jobs=3,3" in stack.log("a/build")
    assert "jobs=3,3" in stack.log("b/build")


def test_the_installed_wheel_is_tested_even_from_inside_the_checkout(stack):
    stack.package("a", "ORIGIN = 'checkout'", script="echo \"ORIGIN = 'wheel'\" > files/a/__init__.py")
    stack.file("""
        [package.a]
        path = "a"
        test.command = '''cd {source}/files && python -c "import a; assert a.ORIGIN == 'wheel'"'''
    """)
    stack.run()
    assert stack.step("a/test")["state"] == "passed"


def test_ctrl_c_stops_every_child_and_the_next_run_carries_on(stack, tmp_path):
    pid_file = tmp_path / "pid"
    hang = f"test -e {pid_file} || {{ sleep 600 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; wait; }}"
    stack.package("a")
    stack.package("b", script=hang)
    stack.file('package.a.path = "a"\npackage.b = { path = "b", needs = ["a"] }')
    process = subprocess.Popen([PROGRAM, "run"], cwd=stack.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not pid_file.exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait(300) == 130
    assert not is_running(int(pid_file.read_text()))
    assert stack.record["interrupted"]
    assert stack.step("b/build")["state"] == "interrupted"
    assert stack.wheels() == []

    stack.run()
    assert stack.did() == ["b"]
    assert len(stack.wheels()) == 2


def test_two_runs_in_one_folder_take_turns(stack):
    stack.package("a")
    stack.file('package.a.path = "a"')
    runs = [subprocess.Popen([PROGRAM, "run"], cwd=stack.root, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = [process.communicate()[0] for process in runs]
    assert [process.returncode for process in runs] == [0, 0]
    assert sorted(output.split()[4] for output in outputs) == ["built", "cached"]


def test_a_terminal_gets_live_progress_and_a_pipe_plain_lines(stack, tmp_path):
    stack.package("a", script=f"echo compiling slowly; until test -e {tmp_path}/seen; do sleep 0.02; done")
    stack.file('[package.a]\npath = "a"\nbuild.timeout = "5m"')
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [PROGRAM, "run"], cwd=stack.root, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    while b"pip install" not in screen:
        screen += os.read(ours, 4096)
        if b"compiling slowly" in screen:
            (tmp_path / "seen").touch()
    assert process.wait() == 0
    os.close(ours)
    assert b"[0/4] 1 running" in screen

    result = stack.run()
    assert "\x1b" not in result.stdout + result.stderr
    assert f"cached {cell()} a build" in result.stderr


def test_a_new_tag_rebuilds_a_package_that_takes_its_version_from_git(stack):
    stack.package("a", script="git describe --tags --always > files/a/described")
    commit_all(stack.root / "a")
    stack.file('package.a.path = "a"')
    stack.run("--stage", "build")
    assert stack.plan()[f"{cell()}/a/build"]["action"] == "reuse"
    run("git", "-C", stack.root / "a", "tag", "v2")
    assert stack.plan()[f"{cell()}/a/build"]["reasons"][0].startswith("git history")


def test_cells_for_other_systems_are_skipped_with_the_reason(stack):
    stack.package("a")
    stack.file(f"""
        matrix.platform = ["{PLATFORM}", "win_amd64", "manylinux_s390x"]
        matrix.variant = ["cpu", "npu"]
        variant.npu.skip-unless = "command -v no-such-compiler"
        package.a.path = "a"
    """)
    table = stack.run().stdout
    assert "skipped: it needs Windows" in table
    assert "a has no image" in table
    assert "skipped: `command -v no-such-compiler` fails here" in table
    assert [c["id"] for c in stack.record["cells"] if c["state"] == "passed"] == [cell("cpu")]
    assert {step["action"] for name, step in stack.plan().items() if "win_amd64" in name} == {"skip"}
