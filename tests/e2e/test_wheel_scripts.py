"""`env-from`, `test.groups`, and the user's own scripts in the repair and the check."""

import json
import shlex
import sys

import pytest
from support.programs import run
from support.stacks import Stack, cell, shared_library, write
from support.wheels import assert_record_is_right, make_wheel, members

# `add.py WHEEL NAME TEXT` puts a file into the wheel.
ADD = """
    import base64, hashlib, sys, zipfile
    wheel, name, text = sys.argv[1:]
    with zipfile.ZipFile(wheel) as archive:
        files = {member: archive.read(member) for member in archive.namelist()}
    (record,) = (member for member in files if member.endswith("/RECORD"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=").decode()
    files[name] = text.encode()
    files[record] = files.pop(record) + f"{name},sha256={digest},{len(text)}\\n".encode()
    with zipfile.ZipFile(wheel, "w") as archive:
        for member, data in files.items():
            archive.writestr(zipfile.ZipInfo(member), data)
    """
AUDITWHEEL = f"{shlex.quote(sys.executable)} -m auditwheel"


def native_stack(folder, settings, flags="", **options):
    stack = Stack(folder).file(f"[package.a]\npath = 'a'\n{settings}")
    code = '#include <stdio.h>\nint used(void); int f(void) { return puts("a") + USED; }'
    source = stack.native_package("a", code, flags or "-DUSED=0", **options)
    write(source / "add.py", ADD)
    return stack


def test_scripts_around_the_repair_change_the_wheel_and_are_in_the_key(tmp_path):
    stack = native_stack(
        tmp_path / "it's here",
        """
        build.before = "echo left > by-the-build"
        repair.before = "python add.py {wheel} a/before $(basename {wheel})"
        repair.after = "python add.py {out}/*.whl a/after $(cat by-the-build {root}/word | tr -d '\\\\n')"
        test.imports = ["a"]
        """,
    )
    write(stack.root / "word", "-one")
    stack.run()
    made = members(stack.wheel("a"))
    assert made["a/before"].endswith(b"-linux_x86_64.whl") and made["a/after"] == b"left-one"
    assert "manylinux" in stack.wheel("a").name
    assert_record_is_right(stack.wheel("a"))
    stack.run()
    assert stack.did() == stack.did("repair") == []

    write(stack.root / "word", "-two")
    stack.run()
    assert members(stack.wheel("a"))["a/after"] == b"left-two"
    # The build's tree is gone, and the script may need it.
    assert stack.plan("--set=repair.strip=true")[f"{cell()}/a/build"]["action"] == "run"
    stack.run("--set=repair.strip=true")
    assert members(stack.wheel("a"))["a/after"] == b"left-two"

    # After a failure the tree is still there.
    failed = stack.run("--set=package.a.repair.after=echo broken > {wheel}; echo the cause; false", code=1)
    assert "repair.after exited" in failed.stderr and "the cause" in stack.step("a/repair")["excerpt"]
    stack.run("--set=package.a.repair.after=python add.py {wheel} a/after $(cat by-the-build)")
    assert stack.did() == [] and members(stack.wheel("a"))["a/after"] == b"left"


def test_a_command_takes_the_place_of_the_repair_and_follows_the_library_that_it_bundles(tmp_path):
    library = shared_library(tmp_path / "lib/libused.so", "int used(void) { return 1; }")
    stack = native_stack(
        tmp_path / "stack",
        f"""
        version = "2.0"
        repair.command = "{AUDITWHEEL} repair -L .theirs -w {{out}} {{wheel}}"
        test.command = "python -c 'import a; print(\\"got\\", a.lib.f())'"
        """,
        f"'-DUSED=used()' -L{library.parent} -lused -Wl,-rpath,{library.parent}",
    )
    stack.run()
    assert "got 3" in stack.log("a/test") and stack.wheel("a").name.startswith("a-2.0-")
    assert [name for name in members(stack.wheel("a")) if name.startswith("a.theirs/libused")]
    shared_library(library, "int used(void) { return 5; }")
    stack.run()
    assert "got 7" in stack.log("a/test") and stack.did() == []

    stack.run("--set=package.a.repair.command=cp {wheel} {out}", code=1)
    assert "libused.so" in json.dumps(stack.step("a/check")["findings"])


@pytest.mark.parametrize(
    ("setting", "stage", "expected"),
    [
        ("repair.command = 'true'", "repair", "repair.command left no wheel in {out}"),
        ("repair.after = 'cp {wheel} {out}/b-1-py3-none-any.whl'", "repair", "left several wheels"),
        ("repair.after = 'echo text > {wheel}'", "repair", "repair.after left the wheel a-1.0-"),
        ("repair.before = 'rm {wheel}; cp {root}/b-*.whl {out}'", "repair", "another name or version"),
        ("repair.after = 'python3.99 x'", "repair", "change the script to run `python`"),
        ("repair.after = 'zip {wheel} add.py'", "check", "add.py"),
        ("check.command = 'echo the cause; false'", "check", "the cause"),
        ("env-from.A = 'echo $B'\nenv-from.B = 'echo $A'", "build", "wait for each other"),
        ("env-from.A = 'false | cat'", "build", "the script of env-from.A exited"),
        ("build.before = 'no-such-tool'", "build", "the step has no program no-such-tool"),
    ],
)
def test_what_a_script_gets_wrong_fails_its_stage(tmp_path, setting, stage, expected):
    stack = native_stack(tmp_path, setting)
    make_wheel(tmp_path, {}, "b", tag="py3-none-any")
    stack.run(code=1)
    step = stack.step(f"a/{stage}")
    assert step["state"] == "failed" and expected in json.dumps(step)


def test_the_checks_scripts_have_their_own_locked_requirements_and_cannot_change_the_wheel(tmp_path):
    index = tmp_path / "index"
    index.mkdir()
    make_wheel(index, {"auditor.py": b"print('auditor 1')"}, "auditor", "1", "py3-none-any")
    stack = native_stack(
        tmp_path / "stack",
        """
        check.requires = ["auditor"]
        check.command = "test -f add.py; python -m auditor; python add.py {wheel} a/added text"
        check.abi3-command = "echo stable $(basename {wheel})"
        test.command = "! python -m auditor"
        pass-env = ["WHEEL_KIND"]
        """,
    )
    stack.env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": index}
    stack.wheelyard("lock")
    make_wheel(index, {"auditor.py": b"print('auditor 2')"}, "auditor", "2", "py3-none-any")
    stack.run("--lock=wheelyard.lock")
    assert "auditor 1\n" in stack.log("a/check") and "stable a-" not in stack.log("a/check")
    assert "a/added" not in members(stack.wheel("a"))
    stack.run("--fresh", env={"WHEEL_KIND": "abi3"})
    assert "auditor 2\n" in stack.log("a/check") and "stable a-1.0-cp39-abi3" in stack.log("a/check")


def test_variables_from_scripts_are_ordered_by_use_and_are_in_the_key(tmp_path):
    stack = Stack(tmp_path / "stack").file("""
        [package.a]
        path = "a"
        env = { PLAIN = "p", BOTH = "$Z+$PLAIN", LAST = "<$A>" }
        env-from = { A = "echo $BOTH!", Z = "printf '%s \\\\n\\\\n' $(cat $WORD)" }
        pass-env = ["WORD"]
        test.env-from.Z = "echo $(cat $WORD.test)"
        test.command = "echo tested $LAST"
        """)
    stack.package("a", script='echo "$LAST" > files/a/value')
    stack.env["WORD"] = word = write(tmp_path / "word", "one")
    write(tmp_path / "word.test", "first")
    stack.run()
    assert members(stack.wheel("a"))["a/value"] == b"<one+p!>\n" and "tested <first+p!>" in stack.log("a/test")
    write(tmp_path / "word.test", "second")
    stack.run()
    assert stack.did() == [] and "tested <second+p!>" in stack.log("a/test")
    write(word, "two")
    assert stack.plan()[f"{cell()}/a/build"]["action"] != "reuse"
    stack.run()
    assert members(stack.wheel("a"))["a/value"] == b"<two+p!>\n"


def test_a_test_follows_the_dependency_groups_as_uv_does(tmp_path):
    index = tmp_path / "index"
    index.mkdir()
    for name in ("one", "two", "three"):
        make_wheel(index, {f"{name}.py": b""}, name, "1", "py3-none-any")
    stack = Stack(tmp_path / "stack").file("""
        [package.a]
        path = "."
        subdirectory = "a"
        build.inputs = ["a"]
        test = { groups = ["Unit_Tests"], imports = ["a"] }
        """)
    stack.env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": index}
    project = stack.package("a") / "pyproject.toml"
    start = project.read_text() + "[dependency-groups]\nunit-tests = ['one', { include-group = 'BASE' }]\n"
    for base in ("['two; python_version > \"3\"', 'three; python_version < \"3\"']", "['three', 'one']"):
        project.write_text(f"{start}base = {base}\n")
        stack.run()
        uv = ["uv", "pip", "compile", "--no-header", "--no-annotate", "--no-index", "-f", index, "--group=unit-tests"]
        theirs = run(*uv, "--python", sys.executable, cwd=project.parent).stdout.split()
        ours = [line for line in stack.step("a/test")["installed"] if not line.startswith(("a==", "pip=="))]
        assert ours == theirs and len(ours) == 2

    for base, cause in [
        ("[{ include-group = 'unit-tests' }]", "includes itself"),
        ("[{ include-group = 'absent' }]", "no dependency group 'absent'"),
        ("'one'", "is not a list"),
        ("[1]", "no requirement and no include-group"),
        ("['--index-url=elsewhere']", "the dependency group 'BASE'"),
    ]:
        project.write_text(f"{start}base = {base}\n")
        assert cause in stack.run(code=1).stderr


def test_a_failure_without_the_image_names_the_set_up_that_did_not_run(tmp_path):
    stack = native_stack(
        tmp_path, "build = { image = 'unused', setup = ['rustup-init'], before = 'PATH=/nowhere cargo build' }"
    )
    stack.run("--set=container-engine=none", code=1)
    hint = stack.step("a/build")["hint"]
    assert "install Rust on this machine" in hint and "'build.setup' is for the image and did not run" in hint


@pytest.mark.parametrize(
    ("settings", "script"),
    [
        ('test = { env-from.X = "sh gate.sh", command = "true" }', "gate.sh"),
        ('check.command = "sh gate.sh"\nbuild.inputs = ["*", "!gate.sh"]', "a/gate.sh"),
    ],
    ids=["env-from", "check"],
)
def test_a_pass_does_not_count_once_its_script_has_changed(tmp_path, settings, script):
    stack = Stack(tmp_path).file(f"publish.site.to = 'site'\n[package.a]\npath = 'a'\n{settings}")
    stack.package("a")
    write(tmp_path / script, "true")
    stack.run("--stage=build,check,test")
    write(tmp_path / script, "false")
    assert "changed" in stack.run("--stage=publish", "--publish", code=1).stderr
    write(tmp_path / script, "true")
    stack.run("--stage=publish", "--publish")
