"""With `ci.group = "platform"`, builds share one run of `build.setup`. tests/services has the same in containers."""

import pytest
from support.stacks import OTHER_PYTHON, PYTHON, Stack, cell, path_with_other_python, write
from support.wheels import members

# Each variant has a build of its own.
VARIANTS = 'matrix.variant = ["a", "b"]\nbuild.before = "echo {variant} > files/p/variant"\n'
COMMON = 'package.p.path = "p"\ntest.enabled = false\npass-env = ["SETUP_LOG"]\n'
ONCE = COMMON + 'ci.group = "platform"\n'
NOTE = 'echo ran >> "$SETUP_LOG"'


@pytest.fixture
def stack(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("p")
    stack.env["SETUP_LOG"] = tmp_path / "setups"
    return stack


def setups_of(stack, *flags, **options):
    log = write(stack.env["SETUP_LOG"], "")
    stack.run(*flags, **options)
    return log.read_text().split()


def files_of(stack, variant):
    return {name[2:]: text for name, text in members(stack.wheel("p", variant)).items() if name.startswith("p/")}


def test_each_build_gets_what_the_one_setup_did_to_the_source(stack):
    folder = stack.package("p", script="./tool >> files/p/edited; cp link files/p/linked; test -d empty")
    for name in ("files/p/edited", "files/p/removed", "files/p/gone/deep/file", "files/p/kept"):
        write(folder / name, "old\n")
    stack.file(f"""{VARIANTS}{COMMON}build.setup = ['''{NOTE}; cd {{source}}
        echo new 1<> files/p/edited; rm -r files/p/removed files/p/gone; mkdir empty
        printf '#!/bin/sh\\necho tool' > tool; chmod +x tool; ln -s tool link''']""")
    assert setups_of(stack) == ["ran"] * 2
    alone = [files_of(stack, variant) for variant in "ab"]
    assert alone[0]["edited"] == b"new\ntool\n" and "removed" not in alone[0]

    assert setups_of(stack, "--set", "ci.group=platform") == ["ran"] and stack.did() == ["p", "p"]
    assert [files_of(stack, variant) for variant in "ab"] == alone
    assert setups_of(stack, "--set", "ci.group=platform") == []
    assert not list(stack.root.glob(".wheelyard/work/setup/*/*/*"))


@pytest.mark.conda
def test_a_wheel_does_not_depend_on_which_cell_ran_the_setup(stack):
    stack.package("p", kind="native")
    stack.env["PATH"] = path_with_other_python()
    text = f'{ONCE}matrix.python = ["{OTHER_PYTHON}", "{PYTHON}"]\nrepair.enabled = false\n'
    script = """build.setup = ['python -V | grep -o "3\\.[0-9]*" | head -1 >> "$SETUP_LOG"%s']"""
    stack.file(text + script % "")
    assert setups_of(stack) == [OTHER_PYTHON] and stack.did() == ["p", "p"]
    assert setups_of(stack, "--only", cell(), "--fresh") == [OTHER_PYTHON]
    assert setups_of(stack, "--set", f"matrix.python={PYTHON}") == [PYTHON]
    stack.file(text + script % "; : {python}")
    assert sorted(setups_of(stack)) == sorted([PYTHON, OTHER_PYTHON])


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ("", 1),
        ('env.CHIP = "{variant}"', 2),
        ('variant.b.secrets = ["TOKEN"]', 2),
        ('env.TREE = "{source}"', 2),
        ('env.OWNER = "{package}"', 2),
    ],
)
def test_only_scripts_that_are_given_the_same_are_shared(stack, keys, count):
    stack.package("q")
    stack.file(f"{VARIANTS.replace('/p/', '/{package}/')}{ONCE}package.q.path = 'q'\nbuild.setup = ['{NOTE}']\n{keys}")
    assert len(setups_of(stack, "-j1")) == count and stack.did() == ["p", "p", "q", "q"]


def test_on_the_host_a_setup_runs_again_after_another_of_its_package(stack):
    stack.package("p", script='tail -1 "$SETUP_LOG" > files/p/state')
    stack.file(f"""{ONCE}{VARIANTS.replace('"b"', '"b", "c"')}
build.setup = ['echo one >> "$SETUP_LOG"']
variant.b.build.setup = ['echo two >> "$SETUP_LOG"']""")
    stack.run("-j1")
    assert [files_of(stack, variant)["state"] for variant in "abc"] == [b"one\n", b"two\n", b"one\n"]


def test_a_failed_setup_fails_each_build_and_is_not_tried_again(stack):
    stack.file(f"{VARIANTS}{ONCE}build.setup = ['{NOTE}; exit 7']")
    assert setups_of(stack, "--keep-going", code=1) == ["ran"]
    errors = sorted(stack.step("p/build", cell(variant))["error"] for variant in "ab")
    assert errors[0] == "a set-up command exited with code 7" and "an earlier build" in errors[1]


@pytest.mark.parametrize("group", ["cell", "platform"])
def test_the_repair_of_a_cached_build_has_what_the_setup_makes(stack, group):
    folder = stack.native_package("p", "int dep(void); int f(void) { return dep(); }", "-Lvendor -ldep")
    write(folder / "vendor/dep.c", "int dep(void) { return 1; }")
    stack.file(f"""{COMMON}ci.group = "{group}"
build.setup = ["cd {{source}}/vendor; gcc -shared -fPIC dep.c -Wl,-soname,libdep.so -o libdep.so"]
repair.exclude = ["libdep.so"]
check.enabled = false
library-paths = ["{{source}}/vendor"]""")
    stack.run()
    stack.run("--set", "repair.exclude=none")
    assert stack.did() == [] and any("libdep-" in name for name in members(stack.wheel("p")))
