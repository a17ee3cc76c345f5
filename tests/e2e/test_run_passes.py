"""A pass is reused while all that the test used is the same, and no longer."""

import os
from pathlib import Path

import pytest
from support.stacks import Stack, cell, shared_library, write
from support.stand_ins import index_wheel, serve
from support.wheels import make_wheel

BROKEN = "raise ImportError('broken')"


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "the stack")


def assert_reused(stack):
    planned = {step["action"] for step in stack.plan().values() if step["stage"] == "test"}
    stack.run()
    assert (planned, stack.did("test")) == ({"reuse"}, [])


def assert_fails_now(stack, test="a/test", predicted=True, rebuilt=()):
    if predicted:
        assert stack.plan()[f"{cell()}/{test}"]["action"] == "run"
    stack.run(code=1)
    assert (stack.step(test)["state"], stack.did()) == ("failed", list(rebuilt))


def keeping_times(path, change):
    before = path.stat()
    change()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def links_wheel(stack, name, code="", **options):
    folder = stack.root.with_name("links")
    stack.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "UV_CACHE_DIR": folder.with_name("uv")}
    return make_wheel(folder, {f"{name}.py": code}, name=name, tag="py3-none-any", **options)


@pytest.mark.parametrize("named_by", ["metadata", "extra", "wheel source"])
def test_a_new_release_of_what_only_a_wheel_needs(stack, named_by):
    links_wheel(stack, "deep")
    links_wheel(stack, "direct", "import deep", requires=["deep"])
    text = 'package.a.path = "a"\ntest.imports = ["direct"]\n'
    if named_by == "wheel source":
        taken = make_wheel(stack.root, {"taken.py": ""}, name="taken", tag="py3-none-any", requires=["direct"])
        text = text.replace("test.", "package.a.test.")
        text += f'package.taken.wheel = "./{taken.name}"\npackage.a.run-needs = ["taken"]'
    text += 'test.extras = ["more"]' if named_by == "extra" else ""
    stack.package("a", requires={"metadata": ["direct"], "extra": ["direct; extra == 'more'"]}.get(named_by, []))
    stack.file(text).run()
    links_wheel(stack, "deep_unrelated")
    assert_reused(stack)
    links_wheel(stack, "deep", BROKEN, version="2.0")
    assert_fails_now(stack)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_pinned_file_that_is_replaced_at_the_same_version(stack, installer):
    if installer == "pip":
        folders = os.environ["PATH"].split(":")
        stack.env["PATH"] = ":".join(folder for folder in folders if not Path(folder, "uv").exists())
    links_wheel(stack, "tool")
    stack.package("a")
    stack.file('package.a = { path = "a", test = { requires = ["tool"], imports = ["tool"] } }').run()
    assert_reused(stack)
    links_wheel(stack, "tool", BROKEN)
    assert_fails_now(stack)


def test_a_new_release_on_a_remote_index(stack, tmp_path):
    index_wheel(tmp_path / "index", "dep", "1.0")
    stack.package("a", "import dep", requires=["dep"])
    stack.env["UV_CACHE_DIR"] = tmp_path / "uv"
    with serve(tmp_path / "index") as url:
        stack.file(f'index-url = "{url}"\npackage.a = {{ path = "a", test.imports = ["a"] }}').run()
        assert_reused(stack)
        index_wheel(tmp_path / "index", "dep", "2.0", {"dep/__init__.py": BROKEN})
        assert_fails_now(stack, predicted=False)


@pytest.mark.parametrize("way", ["search path of a need", "hidden by another", "opened by its path", "a program"])
def test_a_library_of_the_machine(stack, tmp_path, way):
    def vendor(folder, value):
        return shared_library(tmp_path / folder / "libvendor.so", f"int vendor(void) {{ return {value}; }}")

    vendor("1.0", 0)
    (tmp_path / "sdk").symlink_to("1.0")
    library = tmp_path / "sdk/libvendor.so"
    stack.env["LD_LIBRARY_PATH"] = f"{tmp_path}/first:{tmp_path}/sdk"
    link, code = f"{library} -Wl,-rpath,{library.parent}", "int vendor(void); int main(void) { return vendor(); }"
    text = 'provided = ["libvendor.so"]\nrepair.enabled = false\ncheck.enabled = false\n[package.a]\npath = "a"\n'
    command = "python -c 'import a'"
    if way == "opened by its path":
        stack.package("a", f"import ctypes; assert ctypes.CDLL('{library}').vendor() == 0")
    elif way == "a program":
        write(stack.package("a", script=f"gcc code.c -o files/a/program {link}", kind="native") / "code.c", code)
        write(stack.root / "a/run.sh", 'cp "$VIRTUAL_ENV"/lib/*/site-packages/a/program .; chmod +x program; ./program')
        command = "sh -e {source}/run.sh"
    else:
        stack.native_package("up", code, link if way == "search path of a need" else str(library))
        stack.package("a", "import os, up; os._exit(up.lib.main())")
        passed = 'pass-env = ["LD_LIBRARY_PATH"]\nenv.SAME_BYTES = "1"\n' * (way == "hidden by another")
        text = passed + 'package.up.path = "up"\n' + text
        text += 'needs = ["up"]\n'
    stack.file(text + f'test.command = "{command}"').run()
    assert_reused(stack)

    if way == "hidden by another":
        vendor("first", 1)
        need = stack.wheel("up").read_bytes()
        # The builds see the search path too. They make the same wheels, so only the library can end the pass.
        assert_fails_now(stack, predicted=False, rebuilt=["a", "up"])
        assert stack.wheel("up").read_bytes() == need
        return
    if way == "opened by its path":
        keeping_times(library, lambda: library.write_bytes(vendor("2.0", 1).read_bytes()))
    else:
        vendor("2.0", 1)
        (tmp_path / "sdk").unlink()
        (tmp_path / "sdk").symlink_to("2.0")
    assert_fails_now(stack)


@pytest.mark.parametrize("test", ['env.V = "$USER", command = "test $V = ann"', 'command = "printenv USER | grep ann"'])
def test_an_inherited_variable(stack, test):
    stack.package("a")
    stack.env |= {"USER": "ann", "SSH_AUTH_SOCK": "one"}
    stack.file(f'package.a = {{ path = "a", test = {{ {test} }} }}').run()
    stack.env["SSH_AUTH_SOCK"] = "two"
    assert_reused(stack)
    stack.env["USER"] = "bob"
    assert_fails_now(stack)


def test_every_way_to_reach_a_script(stack, tmp_path):
    outside = tmp_path / "outside"
    folder = stack.package("a")
    commands = {
        "on_path": "verify",
        "sibling": "wrapper",
        "variable": "sh $SCRIPTS/verify",
        "dots": "sh ../../../../../../../outside/verify",
        "from_source": "cd {source}/ci && sh first.sh",
        "from_python": "python {source}/ci/runs.py",
        "module": "python {source}/ci/imports.py",
    }
    write(folder / "ci/first.sh", 'here=$(dirname "$0")\n. "$here/second.sh"')
    write(folder / "ci/second.sh", f". {outside}/verify")
    write(folder / "ci/runs.py", "import subprocess; subprocess.run(['verify'], check=True)")
    write(folder / "ci/imports.py", f"import sys; sys.path.append('{outside}'); import verify")
    write(tmp_path / "bin/wrapper", f"#!/bin/sh\n. {outside}/verify").chmod(0o755)

    def scripts(code):
        write(outside / "verify.py", f"assert not {code}" + " " * code)
        for place in (outside, tmp_path / "bin"):
            write(place / "verify", f"#!/bin/sh\nexit {code}").chmod(0o755)

    scripts(0)
    stack.env |= {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "SCRIPTS": outside}
    tests = "".join(f"tests.{name}.command = '{command}'\n" for name, command in commands.items())
    stack.file(f'[package.a]\npath = "a"\npass-env = ["SCRIPTS"]\nenv.SAME_BYTES = "1"\n{tests}').run()

    # The programs on PATH stay as they are at first, since a change to those ends every pass.
    write(outside / "verify", "exit 1")
    write(outside / "verify.py", "assert False")
    stack.run("--keep-going", code=1)
    assert {name for name in commands if stack.step(f"a/test:{name}")["state"] == "passed"} == {
        "on_path",
        "from_python",
    }
    assert stack.step("a/test:from_python")["reused"] == "cache"
    scripts(1)
    stack.run("--keep-going", code=1)
    assert {stack.step(f"a/test:{name}")["state"] for name in commands} == {"failed"}


def test_an_ordinary_script_in_the_source_is_not_run_again(stack):
    script = """\
        #!/usr/bin/env bash
        # See https://example.org/testing, and /etc/hosts.
        cd "$(dirname "$0")/.."
        which python > /dev/null 2> /dev/stderr
        scratch=$(mktemp -d /tmp/a.XXXXXX); rmdir "$scratch"
        python -c 'import a, ssl; print(1 / 2)' | grep 0.5
    """
    write(stack.package("a") / "ci/test.sh", script)
    stack.file('package.a = { path = "a", test.command = "bash {source}/ci/test.sh" }').run()
    assert_reused(stack)


def test_a_library_that_changes_during_the_test_leaves_no_pass(stack, tmp_path):
    library = shared_library(tmp_path / "libvendor.so", "int vendor(void) { return 0; }")
    newer = shared_library(tmp_path / "newer.so", "int vendor(void) { return 1; }")
    replace = f"shutil.copy('{newer}', 'new'); os.unlink('{library}'); shutil.move('new', '{library}')"
    stack.package("a", f"import ctypes, os, shutil; assert ctypes.CDLL('{library}').vendor() == 0; {replace}")
    stack.file('package.a = { path = "a", test.imports = ["a"] }').run()
    assert_fails_now(stack)
