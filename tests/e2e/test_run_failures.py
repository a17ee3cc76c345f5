"""What `run` says and leaves when something is wrong."""

import os
import re
import shlex
import signal
import subprocess
import threading

import pytest
from support.programs import PROGRAM
from support.stacks import PYTHON, Stack, cell, commit_all, shared_library, write
from support.web import Server


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "stack")


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ('[package.a]\npath = "a"\nneds = []', 2, ["wheelyard.toml:4", "neds", "needs"]),
        ('package.a = { path = "a", needs = ["b"] }\npackage.b = { path = "a", needs = ["a"] }', 2, ["a -> b -> a"]),
        ('matrix.python = [3.10]\npackage.a.path = "a"', 2, ["quote"]),
        ('matrix.python = ["3.99"]\npackage.a.path = "a"', 1, ["3.99", PYTHON]),
        ('package.a = { git = "a", ref = "no-such-ref" }', 1, ["the source of a", "no-such-ref"]),
        ('package.a.git = "a"\npackage.b = { git = "a", pin = "a:pin.txt" }', 1, ["a:pin.txt", "--source b=REF"]),
        ('package.a = { path = "a", version-file = "VERSION" }', 1, ["VERSION", "does not exist"]),
    ],
)
def test_bad_input_ends_the_run_before_any_step(stack, text, code, words):
    commit_all(stack.package("a"))
    stack.file(text)
    result = stack.run(code=code)
    for word in [*words, "hint:"]:
        assert word in result.stderr
    assert not (stack.root / "wheelhouse").exists()
    assert stack.cached() == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--stage", "tset"], "did you mean 'test'"),
        (["--stage", "publish"], "needs --publish"),
        (["--stage", "build", "--publish"], "does nothing"),
        (["--publish"], "no destination"),
        (["--test", "gpu"], "--test gpu"),
        (["--incremental", "--stage", "test"], "does nothing"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(stack, flags, words):
    stack.package("a")
    stack.file('package.a.path = "a"')
    assert words in stack.run(*flags, code=2).stderr


def test_a_byte_order_mark_and_crlf_change_nothing(stack):
    stack.package("a")
    stack.file('[package.a]\npath = "a"\nbuild.before = """\ntrue\ntrue\n"""\n')
    clean = stack.plan()
    file = stack.root / "wheelyard.toml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert stack.plan() == clean
    assert clean[f"{cell()}/a/build"]["key"]


def test_a_failing_build_shows_what_matters_and_can_be_replayed(stack):
    stack.package("up")
    noise = "seq 1000 | sed 's/^/noise /'"
    folder = stack.package("a", script=f"{noise}; gcc -c one.c || true; gcc -c two.c || true; {noise}; exit 1")
    write(folder / "one.c", "int f(void) { return removed_upstream; }")
    write(folder / "two.c", "int g(void) { return removed_upstream; }\nstruct gone h;")
    stack.package("down")
    stack.file("""
        package.up.path = "up"
        package.a = { path = "a", needs = ["up"] }
        package.down = { path = "down", needs = ["a"] }
    """)
    result = stack.run("--keep-going", "--set", "env.X=two words", code=1)
    assert "2 distinct compiler errors" in result.stderr
    assert re.search(r"one\.c:1:\d+: error: .removed_upstream. undeclared.*\(2 times\)", result.stderr)
    assert result.stderr.count("noise") < 20
    assert re.search(r"built +build failed +blocked +failed", result.stdout)
    assert "pip install" not in result.stdout
    assert stack.cached() == [("up", "build"), ("up", "repair")]
    assert [name.split("-")[0] for name in stack.wheels()] == ["up"]

    replay = shlex.split(stack.step("a/build")["replay"])
    assert f"replay: {stack.step('a/build')['replay']}\n" in result.stderr
    assert "removed_upstream" in stack.wheelyard(*replay[1:], code=1).stderr
    assert stack.did() == ["a"]


def test_a_failure_stops_the_run_unless_it_is_to_keep_going_or_is_allowed(stack):
    stack.package("bad", "raise RuntimeError('broken at import')")
    stack.package("good")
    stack.file("""
        package.bad = { path = "bad", test.imports = ["bad"] }
        package.good = { path = "good", build-needs = ["bad"] }
    """)
    assert "RuntimeError: broken at import" in stack.run("--jobs", "1", code=1).stderr
    assert stack.step("good/build")["state"] == "not-run"
    assert stack.wheels() == []

    stack.run("--keep-going", code=1)
    assert stack.wheels() == ["good-1.0-py3-none-any.whl"]

    result = stack.run("--set", "package.bad.test.allow-failure=true")
    assert "failed (allowed)" in result.stdout
    assert stack.record["succeeded"]
    assert stack.wheels() == ["good-1.0-py3-none-any.whl"]


def test_a_source_that_cannot_be_found_fails_only_its_package_when_keeping_going(stack):
    commit_all(stack.package("a"))
    stack.package("b")
    stack.file('package.a = { git = "a", ref = "gone" }\npackage.b.path = "b"')
    stack.run("--keep-going", code=1)
    assert "gone" in stack.step("a/build")["error"]
    assert "--lock" not in stack.step("a/build")["replay"]
    assert stack.wheels() == ["b-1.0-py3-none-any.whl"]


def test_a_missing_library_is_named_and_costs_no_second_build(stack, tmp_path):
    library = shared_library(tmp_path / "libhidden.so.3", "int hidden(void) { return 1; }")
    stack.native_package("a", "int hidden(void); int a(void) { return hidden(); }", library)
    stack.file('package.a.path = "a"')
    error = stack.run(code=1).stderr
    assert "a repair" in error
    assert "libhidden.so.3" in error
    assert "library-paths" in error
    assert stack.wheels() == []
    assert ("a", "repair") not in stack.cached()

    stack.run("--set", "provided=libhidden.so*")
    assert stack.did() == []
    assert len(stack.wheels()) == 1


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo junk > {out}/a-1.0-py3-none-any.whl", "the built wheel is damaged"),
        ("true", "left no file that matches"),
        ("touch {out}/a.whl {out}/b.whl", "several files"),
        ("false | tee build.log", "build.command exited with code 1"),
        ("sleep 600", "time limit"),
    ],
)
def test_a_build_command_must_end_well_with_one_sound_wheel(stack, command, words):
    stack.package("a")
    timeout = "1s" if "sleep" in command else "none"
    stack.file(f'package.a = {{ path = "a", build = {{ command = "{command}", timeout = "{timeout}" }} }}')
    error = stack.run(code=1).stderr
    assert words in error
    assert "hint:" in error
    assert stack.cached() == []
    assert stack.wheels() == []


def test_the_check_stops_a_wheel_that_needs_a_symbol_which_upstream_removed(stack):
    stack.native_package("core", "int kept(void) { return 1; }")
    code = "int kept(void), removed(void); int back(void) { return kept() + removed(); }"
    stack.native_package("back", code, '"$SITE/core/libcore.so"')
    stack.file('package.core.path = "core"\npackage.back = { path = "back", needs = ["core"] }')
    error = stack.run("--keep-going", code=1).stderr
    (finding,) = stack.step("back/check")["findings"]
    assert "removed" in finding["text"]
    assert finding["text"].splitlines()[0] in error
    assert stack.step("back/test")["state"] == "blocked"
    assert [name.split("-")[0] for name in stack.wheels()] == ["core"]


def test_the_check_proves_a_wheel_against_a_library_that_is_not_bundled(stack, tmp_path):
    stub = shared_library(tmp_path / "stubs/libdevice.so.1", "int start(void) { return 0; }")
    shared_library(tmp_path / "older/libdevice.so.1", "int begin(void) { return 0; }")
    stack.native_package("a", "int start(void); int a(void) { return start(); }", stub)
    stack.file(f'package.a = {{ path = "a", stub-paths = ["{stub.parent}"], provided = ["libdevice*"] }}')
    stack.run("--stage", "build,check")
    assert stack.record["wheels"][0]["external"] == ["libdevice.so.1"]
    assert "start" in stack.run("--stage", "check", "--set", "check.against=../older", code=1).stderr
    assert "does not have" in stack.run("--stage", "check", "--set", "check.against=../none", code=1).stderr


def test_a_damaged_wheel_source_is_named(stack):
    write(stack.root / "a-1.0-py3-none-any.whl", "junk")
    stack.file('package.a.wheel = "a-1.0-py3-none-any.whl"')
    error = stack.run(code=1).stderr
    assert "a-1.0-py3-none-any.whl" in error
    assert "hint:" in error
    assert stack.wheels() == []


def test_one_source_may_not_give_two_versions_in_one_run(stack):
    stack.package("a", version_variable="MY_VERSION", dynamic=True)
    stack.file("""
        matrix.variant = ["x", "y"]
        variant.x.env.MY_VERSION = "1.1"
        variant.y.env.MY_VERSION = "1.2"
        package.a.path = "a"
    """)
    assert "but the same source gave" in stack.run(code=1).stderr


def test_a_generated_file_that_drifted_fails_with_its_difference(stack):
    folder = stack.package("a")
    write(folder / "api/shim.h", "int old(void);\n")
    stack.file("""
        [package.a]
        path = "a"
        generated = { command = "echo 'int new(void);' > {source}/api/shim.h", files = ["api/*.h"] }
    """)
    error = stack.run(code=1).stderr
    assert "out of date: api/shim.h" in error
    assert "| -int old(void);\n  | +int new(void);" in error
    assert (folder / "api/shim.h").read_text() == "int old(void);\n"
    (kept,) = stack.step("a/build")["artifacts"]
    (folder / "api/shim.h").write_bytes((stack.root / kept).read_bytes())
    stack.run()


def test_a_failure_names_the_upstream_range_since_the_last_green_run(stack):
    up = stack.package("up", "API = 1")
    good = commit_all(up)
    stack.package("down", script="python -c 'from up import API'")
    stack.file('package.up.git = "up"\npackage.down = { path = "down", needs = ["up"] }')
    stack.run()
    write(up / "files/up/__init__.py", "")
    bad = commit_all(up)
    assert f"up {good}..{bad}" in stack.run(code=1).stderr
    stack.run("--lock", "last-green")
    assert stack.did() == []


def test_ctrl_c_while_a_failure_is_being_explained_still_leaves_the_record(stack):
    stack.package("a")
    stack.package("b", script="false")
    asked, released = threading.Event(), threading.Event()

    def hold(request):
        asked.set()
        released.wait(300)
        return 404, ""

    # In CI, a failed step asks the destination for the last green lock.
    variables = {"GITHUB_EVENT_NAME": "push", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "not a real key"}
    with Server(hold) as server:
        stack.file(f"""
            package.a.path = "a"
            package.b = {{ path = "b", needs = ["a"] }}
            publish.out = {{ to = "s3://bucket", endpoint = "{server.url}" }}
        """)
        process = subprocess.Popen(
            [PROGRAM, "run", "--stage", "build"], cwd=stack.root, env={**os.environ, **variables}
        )
        try:
            assert asked.wait(300)
            process.send_signal(signal.SIGINT)
            assert process.wait(300) == 130
        finally:
            released.set()
    assert stack.record["interrupted"] and stack.step("b/build")["state"] == "failed"
