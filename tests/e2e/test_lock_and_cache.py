"""Locks, what `plan` knows, and the wheel cache."""

import json
import shutil
import subprocess

import pytest
from support.programs import PROGRAM
from support.stacks import PLATFORM, Stack, cell, commit_all, write
from support.wheels import make_wheel, members


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.env = {"WHEELYARD_CACHE_DIR": tmp_path / "cache", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "index"}
    (tmp_path / "index").mkdir()
    return stack


def release(tmp_path, name, version):
    return make_wheel(tmp_path / "index", {f"{name}.py": ""}, name=name, version=version, tag="py3-none-any")


def test_a_lock_gives_another_machine_the_same_inputs(stack, tmp_path):
    for name in ("builder", "tester", "framework"):
        release(tmp_path, name, "1.0")
    upstream = stack.package("a", "OLD = 1", build_requires=["builder"], folder=tmp_path / "upstream")
    first = commit_all(upstream)
    stack.file(f"""
        matrix.platform = ["{PLATFORM}", "win_amd64"]
        package.framework.wheel = "framework"
        package.a = {{ git = "{upstream}", needs = ["framework"], test.requires = ["tester"] }}
    """)
    lock = json.loads(stack.wheelyard("lock", "--json").stdout)
    assert first in json.dumps(lock["sources"])
    frozen = {(key.split(":")[0].split("-")[1], pin) for key, pins in lock["requirements"].items() for pin in pins}
    assert frozen == {(system, pin) for system in (PLATFORM, "win_amd64") for pin in ("builder==1.0", "tester==1.0")}

    write(upstream / "files/a/__init__.py", "NEW = 1")
    commit_all(upstream)
    for name in ("builder", "tester", "framework"):
        release(tmp_path, name, "2.0")
    other = Stack(shutil.copytree(stack.root, tmp_path / "other"))
    other.env = {**stack.env, "WHEELYARD_CACHE_DIR": tmp_path / "other-cache"}
    assert "warning" not in other.run("--lock", "wheelyard.lock").stderr
    assert members(other.wheel("a"))["a/__init__.py"] == b"OLD = 1"
    assert {"builder==1.0", "framework==1.0"} <= set(other.step("a/build")["installed"])
    assert "tester==1.0" in other.step("a/test")["installed"]

    # Without --lock the file is not used.
    other.run()
    assert members(other.wheel("a"))["a/__init__.py"] == b"NEW = 1"
    assert "build requirements changed: builder==1.0 -> builder==2.0" in other.step("a/build")["reasons"]

    error = other.run("--lock", "wheelyard.lock", "--set", "package.a.ref=main", code=2).stderr
    assert "@main" in error
    assert "hint:" in error


def test_a_package_taken_as_a_wheel_has_its_pins_and_tests_at_the_wheels_commit(stack, tmp_path):
    vision = stack.package("vision", "OLD = 1", folder=tmp_path / "vision")
    core = stack.package("core", folder=tmp_path / "core")
    write(core / "vision.txt", commit_all(vision))
    write(core / "smoke.sh", "python -c 'import core.version'")
    files = {"core/__init__.py": "", "core/version.py": f"git_version = '{commit_all(core)}'"}
    make_wheel(tmp_path / "index", files, name="core", tag="py3-none-any")
    write(vision / "files/vision/__init__.py", "NEW = 1")
    write(core / "vision.txt", commit_all(vision))
    write(core / "smoke.sh", "false")
    commit_all(core)
    stack.file(f"""
        package.core = {{ git = "{core}", test.command = "sh {{source}}/smoke.sh" }}
        package.vision = {{ git = "{vision}", pin = "core:vision.txt", needs = ["core"] }}
    """)
    stack.run("--source", "core=wheel")
    assert members(stack.wheel("vision"))["vision/__init__.py"] == b"OLD = 1"

    release(tmp_path, "core", "2.0")
    assert "--source vision=wheel" in stack.run("--source", "core=wheel", code=1).stderr


def test_plan_fetches_and_writes_nothing(stack, tmp_path):
    commit = commit_all(stack.package("a", folder=tmp_path / "upstream"))
    stack.package("b")
    stack.file(f'package.a.git = "{tmp_path}/upstream"\npackage.b = {{ path = "b", needs = ["a"] }}')
    plan = json.loads(stack.wheelyard("plan", "--json").stdout)
    assert plan["format"] == 1
    assert [source["revision"] == "" for source in plan["sources"]] == [True, False]
    assert "source" in plan["steps"][0]["unresolved"]
    assert stack.plan()[f"{cell()}/b/build"]["needs"] == [f"{cell()}/a/repair"]
    assert not (stack.root / ".wheelyard").exists()
    assert not (tmp_path / "cache").exists()

    stack.run("--stage", "build")
    shutil.rmtree(tmp_path / "upstream")
    text = stack.wheelyard("plan").stdout
    assert commit[:12] in text
    assert text.endswith("builds: reuse 2\n")

    (stack.root / ".wheelyard/wheelyard.lock").unlink()
    assert {step["action"] for step in stack.plan().values() if step["stage"] == "build"} == {"unresolved"}


def test_plan_names_the_input_that_changed(stack):
    stack.package("a")
    write(stack.root / "sdk.sh", "true")
    write(stack.root / "prepare.sh", "true")
    write(stack.root / "cc", "#!/bin/sh\necho cc 99\n").chmod(0o755)
    patch = "--- /dev/null\n+++ b/NEWS\n@@ -0,0 +1 @@\n+{}\n"
    write(stack.root / "fix.patch", patch.format("one"))
    stack.file("""
        [package.a]
        path = "a"
        patches = ["fix.patch"]
        activate = ["sdk.sh"]
        pass-env = ["PASSED"]
        env.MODE = "fast"
        build.before = "sh {root}/prepare.sh"
    """)
    stack.run("--stage", "build")

    def reasons(*flags, **options):
        return "; ".join(stack.plan(*flags, **options)[f"{cell()}/a/build"]["reasons"])

    assert reasons("--set", "test.command=false", "--jobs", "9", env={"UNDECLARED": "1"}) == ""
    assert reasons("--set", "env.MODE=slow") == "variable MODE changed: fast -> slow"
    assert reasons(env={"PASSED": ""}) == "passed variable PASSED added"
    assert reasons("--set", "build.config-settings.x=1") == "config setting x added"
    assert "compiler changed" in reasons("--set", f"env.CC={stack.root}/cc")
    for file, text, reason in (
        ("sdk.sh", "false", "activation script sdk.sh changed"),
        ("prepare.sh", "false", "file prepare.sh changed"),
        ("fix.patch", patch.format("two"), "patch fix.patch changed"),
    ):
        assert reason not in reasons()
        write(stack.root / file, text)
        assert reason in reasons()
    repair = stack.plan("--set", "repair.strip=true")[f"{cell()}/a/repair"]
    assert repair["action"] == "run"


def test_a_damaged_entry_is_a_miss(stack, tmp_path):
    stack.package("a")
    stack.file('package.a.path = "a"')
    stack.run("--stage", "build")
    for pattern in ("*.whl", "entry"):
        for path in (tmp_path / "cache/v1/entries").glob(f"*/{pattern}"):
            data = bytearray(path.read_bytes())
            data[len(data) // 2] ^= 1
            path.write_bytes(data)
        stack.run()
        assert stack.step("a/build")["reasons"] == ["the cached wheel is gone or damaged"]


def test_the_cache_has_a_limit_and_can_be_cleaned(stack, tmp_path):
    stack.package("a")
    stack.package("b")
    stack.file('package.a.path = "a"\npackage.b.path = "b"')
    write(tmp_path / "cache/not-ours", "")
    stack.run("--stage", "build")
    assert "a-1.0-py3-none-any.whl" in stack.wheelyard("cache").stdout
    assert "removed 2 wheels" in stack.wheelyard("cache", "clean", "a").stderr
    assert stack.cached() == [("b", "build"), ("b", "repair")]
    stack.wheelyard("cache", "clean", "--max-size", "1GB")
    assert len(stack.cached()) == 2
    stack.wheelyard("cache", "clean")
    assert [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()] == ["not-ours"]

    stack.run("--set", "cache.max-size=3KB")
    assert 0 < len(stack.cached()) < 4
    assert len(stack.wheels()) == 2


def test_a_cache_that_cannot_be_written_costs_a_warning(stack, tmp_path):
    stack.package("a")
    stack.file('package.a.path = "a"')
    write(tmp_path / "cache/v1", "a file where the folder should be")
    assert "the wheel is not cached" in stack.run().stderr
    assert len(stack.wheels()) == 1


def test_runs_in_different_folders_share_the_cache_at_the_same_time(stack, tmp_path, monkeypatch):
    stack.package("a")
    stack.file('package.a.path = "a"')
    copies = [Stack(shutil.copytree(stack.root, tmp_path / f"copy{i}")) for i in range(3)]
    monkeypatch.setenv("WHEELYARD_CACHE_DIR", str(tmp_path / "cache"))
    runs = [subprocess.Popen([PROGRAM, "run"], cwd=copy.root, stdout=subprocess.DEVNULL) for copy in copies]
    assert [process.wait() for process in runs] == [0, 0, 0]
    stack.run()
    assert stack.did() == []
