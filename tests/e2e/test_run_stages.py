"""Stages on separate machines, and output for GitHub Actions."""

import re
import shutil

import pytest
from support.stacks import PLATFORM, Stack, cell, commit_all, write

LOCK = ("--lock", "wheelyard.lock")


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "checkout")
    commit_all(stack.package("up", folder=tmp_path / "up"))
    stack.package("a", "import up")
    stack.file(f"""
        package.up.git = "{tmp_path}/up"
        [package.a]
        path = "a"
        needs = ["up"]
        tests.one.imports = ["a"]
        tests.two.command = "test -f {{source}}/recipe.json"
    """)
    return stack


def machine(stack, name, *earlier):
    """A fresh checkout with an empty cache, and the merged artifacts of earlier machines."""
    other = Stack(shutil.copytree(stack.root, stack.root.with_name(name)))
    other.env["WHEELYARD_CACHE_DIR"] = stack.root.with_name(f"{name}-cache")
    for source in earlier:
        shutil.copytree(source.root / ".wheelyard/handover", other.root / ".wheelyard/handover", dirs_exist_ok=True)
    return other


def test_stages_run_on_separate_machines_with_only_the_handover_between_them(stack, tmp_path):
    stack.wheelyard("lock", "--channel", "nightly")
    first = machine(stack, "first")
    first.run(*LOCK, "--package", "up", "--stage", "build,check")
    second = machine(stack, "second", first)
    second.run(*LOCK, "--package", "a", "--stage", "build,check")
    assert second.did("build") == ["a"]
    assert second.wheels() == []

    # A test machine needs no source that its tests do not name.
    shutil.rmtree(tmp_path / "up")
    one = machine(stack, "one", second)
    one.run(*LOCK, "--stage", "test", "--test", "one")
    assert one.did("build") == []
    assert one.record["lock"] == first.record["lock"]
    assert one.wheels() == []
    two = machine(stack, "two", second)
    two.run(*LOCK, "--stage", "test", "--test", "two")
    unnamed = machine(stack, "unnamed", second)
    unnamed.run(*LOCK, "--stage", "test", "--test", "")
    assert unnamed.did("test") == ["up"]

    last = machine(stack, "last", one, two, unnamed)
    last.run(*LOCK, "--stage", "check")
    assert [name.split("-")[0] for name in last.wheels()] == ["a", "up"]


def test_a_later_stage_takes_the_builds_lock_and_refuses_other_wheels(stack, tmp_path):
    assert "run the build stage first" in stack.run("--stage", "test", code=1).stderr
    stack.run("--stage", "build,check", "--channel", "nightly")
    write(tmp_path / "up/NEWS", "")
    commit_all(tmp_path / "up")
    stack.run("--stage", "test")
    assert stack.record["channel"] == "nightly"
    assert len(stack.wheels()) == 2

    stack.wheelyard("lock", "--channel", "nightly")
    assert "from another lock, which differs in the source up" in stack.run(*LOCK, "--stage", "test", code=1).stderr

    (wheel,) = (stack.root / ".wheelyard/handover" / cell() / "a").glob("*.whl")
    damaged = wheel.read_bytes()[:-1]
    wheel.unlink()
    wheel.write_bytes(damaged)
    assert "is damaged" in stack.run("--stage", "test", code=1).stderr


def test_a_skipped_cell_and_an_allowed_failure_stay_so_in_later_stages(stack):
    stack.run("--stage", "build", "--set", "skip-unless=false")
    assert "skipped: `false` fails here" in stack.run("--stage", "test").stdout

    stack.run("--stage", "build", "--set", "build.allow-failure=true", "--set", "package.a.build.before=false")
    stack.run("--stage", "test")
    assert "its build failed in an earlier run" in stack.step("a/build")["error"]
    assert stack.step("a/test:one")["state"] == "blocked"


def obeyed_commands(output):
    """The workflow commands that the runner would act on."""
    commands, token = [], None
    for line in output.splitlines():
        if token:
            token = None if line == f"::{token}::" else token
        elif match := re.fullmatch(r"::stop-commands::(\w+)", line):
            token = match[1]
        elif line.lstrip().startswith("::"):
            commands.append(line)
    assert token is None
    return commands


def test_under_actions_logs_are_folded_and_errors_annotated(stack, tmp_path):
    stack.package("a", script="echo '::add-mask::x'; echo '```'; echo 'x.c:1:1: error: 100% <b>wrong</b>'; exit 1")
    summary = write(tmp_path / "summary.md", "earlier\n")
    result = stack.run(env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}, code=1)
    commands = obeyed_commands(result.stderr)
    assert "::add-mask::x" in result.stderr
    assert {command.split("::")[1].split()[0] for command in commands} == {"group", "endgroup", "error"}
    (error,) = (command for command in commands if command.startswith("::error"))
    assert error.startswith(f"::error title={cell()} a build::")
    assert "%0Ax.c:1:1: error: 100%25 <b>wrong</b>%0Areplay: wheelyard run" in error
    assert summary.read_text().startswith("earlier\n")
    assert "build failed" in summary.read_text()
    assert "````" in summary.read_text()

    error = stack.run("--source", "up=gone", env={"GITHUB_ACTIONS": "true"}, code=1).stderr
    assert "gone" in obeyed_commands(error)[0]


def test_a_selection_that_leaves_nothing_to_run_fails(tmp_path):
    stack = Stack(tmp_path)
    stack.package("a")
    stack.file(f"""
        matrix = {{ platform = ["{PLATFORM}", "win_amd64"], variant = ["cpu", "npu"] }}
        variant.npu.skip-unless = "false"
        package.a.path = "a"
        publish.out.to = "site"
    """)
    windows, absent, publish = ("--only", "*-win_amd64-*"), ("--only", cell("npu")), ("--stage=publish", "--publish")
    for flags in ((), ("--stage=build",), publish):
        assert "and 1 other cell: it needs Windows" in stack.run(*windows, *flags, code=1).stderr
    assert "`false` fails here" in stack.run(*absent, code=1).stderr
    for flags in (("--stage=build,check",), ("--stage=test",), publish):
        assert "nothing ran" in stack.run(*absent, *flags).stderr
    stack.run("--stage=build")
    assert "no step in the stages conda" in stack.run("--only", cell("cpu"), "--stage=conda", code=1).stderr


def test_publishing_takes_only_what_ran_under_todays_settings(tmp_path):
    stack = Stack(tmp_path / "checkout")
    write(stack.package("a") / "tests/expected.txt", "1")
    write(stack.root / "ci/test.sh", '. "$(dirname "$0")/more.sh"\n')
    write(stack.root / "ci/more.sh", "true\n")
    stack.file("""
        publish.out = { to = "../site", allow-failures = true }
        [package.a]
        path = "a"
        extra-index-urls = ["../index"]
        tests.main.command = "sh {root}/ci/test.sh {source}/tests >> {root}/ci/output.log"
        tests.flaky = { command = "false", allow-failure = true }
    """)
    commit_all(stack.root)
    tester = machine(stack, "tester")
    write(tester.root / "a/download.bin", "")
    tester.run()
    publisher = machine(stack, "publisher", tester)

    def refusal(*sets):
        return publisher.run("--stage=publish", "--publish", *(f"--set=package.a.{x}" for x in sets), code=1).stderr

    for setting, words in {
        "tests.main.command=false": "test:main of a ran under other settings than today's: tests.main.command changed",
        "tests.main.imports=a": "tests.main.imports was added",
        "tests.main.requires=numpy": "tests.main.requires was added",
        "tests.main.env.V=": "tests.main.env.V was added",
        "tests.main.image=localhost/other": "tests.main.image was added",
        "tests.flaky.allow-failure=false": "test:flaky of a failed in an earlier run",
        "tests.new.command=true": "test:new of a has not run",
        "check.against=lib": "check.against was added",
        "check.allow=stray-file": "check.allow was added",
        "check.strict=true": "check.strict was added",
        "check.max-size=1MB": "check.max-size was added",
        "targets=sm_90": "targets was added",
        "repair.keep-targets=sm_90": "repair.keep-targets was added",
        "wheel-variant=slim": "wheel-variant was added",
        "build.inputs=files": "build.inputs was added",
        "build.env.V=1": "build of a ran under other settings than today's: variable V was added",
        "repair.strip=true": "repair.strip was added",
        "local-version=x": "local-version was added",
    }.items():
        assert words in refusal(setting)
    for name, words in {
        "ci/more.sh": "the file ci/more.sh changed",
        "a/tests/expected.txt": "a file in the source of a changed",
    }.items():
        before = (publisher.root / name).read_text()
        write(publisher.root / name, "false")
        assert words in refusal()
        write(publisher.root / name, before)
    assert not (tmp_path / "site").exists()

    (publisher.root / "ci/more.sh").write_bytes(b"true\r\n")
    publisher.run("--stage=publish", "--publish")
    shutil.rmtree(publisher.root / "a")
    shutil.rmtree(publisher.root / "ci")
    publisher.run("--stage=publish", "--publish")
    assert publisher.step("publish:out")["reasons"] == ["already published"]


def test_the_wheelhouse_takes_no_pass_under_other_settings(tmp_path):
    stack = Stack(tmp_path)
    stack.package("a")
    stack.file('package.a = { path = "a", test.command = "true" }').run("--stage=build,test")
    assert "test.command changed" in stack.run("--stage=check", "--set=package.a.test.command=false").stderr
    assert stack.wheels() == []
    stack.run("--stage=check")
    assert stack.wheels() == ["a-1.0-py3-none-any.whl"]
