"""Hints and warnings of repair and check name keys of the stack file, and no flag or command, to a user of `run`."""

import re
import socket

import pytest
from support.stacks import Stack, shared_library

CALLS_EXTRA = "int extra(void); int a(void) { return extra(); }"


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "stack")


def advice(stack, stage):
    step = stack.step(f"a/{stage}")
    text = "\n".join([step["error"], step["hint"], *step["warnings"], stack.log(f"a/{stage}")])
    assert not re.search(r"(?<![\w-])--\w|wheelyard (repair|edit|show|check)|LD_LIBRARY_PATH|a setting", text), text
    return text


def test_repair_names_keys_in_its_errors_hints_and_warnings(stack, tmp_path):
    library = shared_library(tmp_path / "lib/libextra.so", "int extra(void) { return 1; }")
    stack.native_package("a", CALLS_EXTRA, library)
    stack.file('package.a.path = "a"')
    stack.run(code=1)
    assert all(key in advice(stack, "repair") for key in ("'library-paths'", "'needs'", "'repair.exclude'"))

    stack.run("--set", "repair.plat=manylinux_2_999", code=1)
    assert "'repair.plat'" in advice(stack, "repair")

    stack.run("--stage", "build", "--set", f"library-paths={library.parent}", "--set", "repair.exclude=libunused.so")
    assert "'repair.exclude' libunused.so matched nothing" in advice(stack, "repair")


@pytest.mark.parametrize("is_in_the_wheel", [False, True])
def test_check_names_keys_for_a_library_that_is_not_found(stack, tmp_path, is_in_the_wheel):
    folder = stack.root / "a/files/a/lib" if is_in_the_wheel else tmp_path
    stack.native_package("a", CALLS_EXTRA, shared_library(folder / "libextra.so", "int extra(void) { return 1; }"))
    stack.file('package.a = { path = "a", repair.enabled = false, test.enabled = false }')
    stack.run(code=None)
    assert stack.step("a/check")["findings"] and "'repair.enabled'" in advice(stack, "check")


def test_publishing_names_the_keys_of_the_destination(stack, tmp_path):
    stack.package("a")
    stack.file(f"""
        package.a.path = "a"
        publish.out = {{ to = "{tmp_path / "site"}", on-existing = "refuse" }}
    """)
    stack.run("--publish")
    stack.package("a", "changed = True")
    stack.run("--publish", code=1)
    assert stack.step("publish:out")["hint"].endswith("pass over such files with 'publish.NAME.on-existing' skip")

    # The size is refused before any request is made.
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        to = f"--set=publish.out.to=pypi+http://127.0.0.1:{unused.getsockname()[1]}/"
        stack.run("--publish", to, "--set=publish.out.max-size=100B", env={"PYPI_TOKEN": "unused"}, code=1)
    assert "'publish.NAME.max-size'" in stack.step("publish:out")["hint"]
    assert not re.search(r"--\w|wheelyard", stack.step("publish:out")["hint"])
