"""`run --publish` sends a release to PyPI whole, or not at all."""

import shlex
import shutil

import pytest
from support.stacks import Stack, cell
from support.warehouse import TOKEN, Warehouse

# Each variant has a wheel of its own, and each build gives other bytes.
STACK = """
matrix.variant = ["a", "b"]
pass-env = ["BROKEN"]
package.core = { path = "core", rename = "core-{variant}", test.command = 'test "$BROKEN" != {variant}' }
publish.pypi.to = "%s"
"""
A, B = (f"core_{variant}-1.0-py3-none-any.whl" for variant in "ab")
DATED_MEMBERS = """
def writestr(archive, given, data, *compression, write=zipfile.ZipFile.writestr):
    year, mode = os.environ["STAMP"].split()
    member = zipfile.ZipInfo(given.filename, (int(year), 1, 1, 0, 0, 0))
    member.external_attr = int("100" + mode, 8) << 16
    write(archive, member, data, *compression)
zipfile.ZipFile.writestr = writestr
"""
PARTIAL = ("--set", "publish.pypi.allow-partial=true")


@pytest.fixture
def warehouse():
    with Warehouse() as server:
        yield server


@pytest.fixture
def stack(tmp_path, warehouse):
    stack = Stack(tmp_path / "stack").file(STACK % warehouse.destination)
    stack.package("core", script="head -c 8 /dev/urandom > files/core/noise")
    stack.env |= TOKEN
    return stack


def states(stack):
    return [stack.step("publish:pypi", cell(variant))["state"] for variant in "ab"]


@pytest.mark.parametrize(("broken", "sound"), [("a", B), ("b", A)])
def test_a_failed_cell_holds_the_release_back_but_no_folder(stack, warehouse, tmp_path, broken, sound):
    stack.file(STACK % warehouse.destination + f'publish.site.to = "{tmp_path}/site"')
    stack.env["BROKEN"] = broken
    stack.run("--publish", "-j1", code=1)
    message = stack.run("--publish", "--keep-going", code=1).stderr
    assert f"not whole, so nothing was uploaded: {cell(broken)}: test of core failed" in message
    assert states(stack) == ["failed" if variant == broken else "skipped" for variant in "ab"]
    assert "failed in an earlier run" in stack.run("--publish", "--stage=publish", "--keep-going", code=1).stderr
    assert not warehouse.uploads()
    assert [path.name for path in tmp_path.glob("site/*.whl")] == [sound]

    assert "the release is partial" in stack.run("--publish", "--keep-going", *PARTIAL, code=1).stderr
    assert list(warehouse.files) == [sound]
    assert states(stack) == ["skipped" if variant == broken else "passed" for variant in "ab"]
    stack.run("--publish", "--set", "package.core.test.command=true")
    assert sorted(warehouse.files) == [A, B] and states(stack) == ["passed"] * 2


@pytest.mark.parametrize(
    ("keys", "flags", "reason"),
    [
        ("", ["--only", "*-a"], "--only leaves it out"),
        ('skip-unless = "false"', [], "it was skipped: `false` fails here"),
        ('test = { command = "false", allow-failure = true }', [], "'allow-failures' is not set"),
        ('test = { probe = "false", needs-hardware = true }', [], "'allow-skipped-tests' is not set"),
        (
            'build = { before = "false", allow-failure = true }',
            ["--set", "publish.pypi.allow-failures=true"],
            "core was not built",
        ),
    ],
    ids=range(5),
)
def test_a_missing_cell_fails_a_run_that_is_otherwise_green(stack, warehouse, keys, flags, reason):
    override = f'[[override]]\nselect = "*-b"\npackage = "core"\n{keys}' if keys else ""
    stack.file(STACK % warehouse.destination + override)
    assert reason in stack.run("--publish", *flags, code=1).stderr
    assert not warehouse.uploads()
    assert "partial" not in stack.run("--publish", *flags, "--set", "publish.pypi.select=*-a").stderr
    warehouse.files.clear()
    assert "partial" in stack.run("--publish", *flags, *PARTIAL).stderr
    assert list(warehouse.files) == [A]


def test_a_file_that_pypi_refuses_holds_back_the_other_cells(stack, warehouse):
    override = '[[override]]\nselect = "*-b"\npackage = "core"\nversion = "1.0+b"'
    stack.file(STACK % warehouse.destination + override)
    message = stack.run("--publish", *PARTIAL, code=1).stderr
    assert "local version label +b" in message and "a setting" not in message
    assert not warehouse.uploads()


def test_two_builds_of_one_name_are_refused(stack, warehouse):
    stack.file((STACK % warehouse.destination).replace('rename = "core-{variant}",', ""))
    for variant in "ab":
        stack.run("--only", cell(variant), "--fresh")
    assert "each built their own core-1.0" in stack.run("--publish", "--stage=publish", code=1).stderr
    assert not warehouse.uploads()
    stack.run("--publish", "--fresh")
    assert len(warehouse.uploads()) == 1 and states(stack) == ["passed"] * 2


@pytest.mark.parametrize("rerun", ["the replay", "the same command"])
def test_a_rerun_finishes_a_release_with_the_same_bytes(stack, warehouse, rerun):
    warehouse.handle = lambda request: (400, "not now") if B.encode() in request.body else warehouse.answer(request)
    stack.run("--publish", code=1)
    assert list(warehouse.files) == [A]
    built = {name: next(stack.root.glob(f".wheelyard/handover/*/core/{name}")).read_bytes() for name in (A, B)}
    warehouse.handle = warehouse.answer
    (replay,) = (step["replay"] for step in stack.record["steps"] if step["state"] == "failed")
    stack.wheelyard(*(shlex.split(replay)[1:] if rerun == "the replay" else ["run", "--publish"]))
    assert warehouse.files == built
    assert [stack.step("publish:pypi", cell(variant))["reasons"] for variant in "ab"] == [["already published"], []]


@pytest.mark.parametrize("on_existing", ["refuse", "skip"])
def test_a_rebuild_does_not_finish_a_release(stack, warehouse, on_existing):
    """Here the cells have one project, and a build tag tells their files apart."""
    text = (STACK % warehouse.destination).replace('rename = "core-{variant}",', "")
    stack.file(text + f'publish.pypi.on-existing = "{on_existing}"')
    for number, variant in enumerate("ab", 1):
        stack.run("--only", cell(variant), "--respin", number)
    first, second = (f"core-1.0-{number}-py3-none-any.whl" for number in (1, 2))
    warehouse.files[first] = b"of an earlier build"
    message = stack.run("--publish", "--stage=publish", code=1).stderr
    assert f"published in part: {second} is missing" in message
    warehouse.files[second] = b"likewise"
    stack.run("--publish", "--stage=publish", code=1 if on_existing == "refuse" else 0)
    assert not warehouse.uploads()


def test_the_job_of_one_cell_in_an_old_workflow_still_publishes(stack, warehouse, tmp_path):
    stack.run()
    lock = shutil.copy(stack.root / ".wheelyard/wheelyard.lock", tmp_path / "the.lock")
    job = ["--lock", lock, "--only", cell("a"), "--stage", "publish", "--publish", "--destination", "pypi"]
    assert "--only leaves it out" in stack.run(*job, "--keep-going", code=1).stderr
    assert "workflows that send all or nothing" in stack.run(*job).stderr
    assert list(warehouse.files) == [A]


def test_allow_partial_is_only_for_pypi(stack):
    assert "is for PyPI" in stack.run("--set", "publish.pypi.to=site", *PARTIAL, code=2).stderr


@pytest.mark.parametrize(("mode", "code"), [("644", 0), ("755", 1)])
def test_copies_of_a_pure_wheel_that_install_the_same_files_go_up_once(stack, warehouse, mode, code):
    """As from the jobs of two platforms, whose archives have other dates."""
    with open(stack.package("core") / "tiny_backend.py", "a") as backend:
        backend.write(DATED_MEMBERS)
    stack.file((STACK % warehouse.destination).replace('rename = "core-{variant}",', "").replace("BROKEN", "STAMP"))
    for variant, stamp in (("a", "2001 644"), ("b", f"2002 {mode}")):
        stack.run("--only", cell(variant), env={"STAMP": stamp})
    first, second = (path.read_bytes() for path in sorted(stack.root.glob(".wheelyard/handover/*/core/*.whl")))
    assert first != second
    stack.run("--publish", "--stage=publish", code=code)
    assert list(warehouse.files.values()) == ([] if code else [first])
