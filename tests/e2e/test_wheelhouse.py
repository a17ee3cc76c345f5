"""wheelhouse/ as an index."""

import json

import pytest
from support.indexes import install, links, publish, pure_wheel
from support.stacks import OTHER_PYTHON, PYTHON, Stack, cell, path_with_other_python


def test_installers_read_it_and_a_rebuild_replaces_its_own_wheels(tmp_path):
    stack = Stack(tmp_path / "stack")
    house = stack.root / "wheelhouse"
    foreign = pure_wheel(house, "foreign", "1")
    stack.package("core", version="1+cpu")
    stack.package("app")
    stack.file('[package.core]\npath = "core"\n[package.app]\npath = "app"\nneeds = ["core"]')
    stack.run()
    for tool in ("pip", "uv"):
        for source in ("--index-url", "--find-links"):
            assert install(tool, house, tmp_path / (tool + source), "app", source=source) == ["app-1.0", "core-1+cpu"]

    # The old app pins the core that this replaces, so it goes too.
    stack.package("core", version="2")
    stack.run("--package", "core")
    assert stack.wheels() == ["core-2-py3-none-any.whl", foreign.name]
    assert list(links(house)) == ["core"] and not list(house.glob("app*"))
    assert "no wheelyard state" in publish([foreign], house, code=1).stderr


CHAIN = """
    pin-needs = "none"
    package.up.path = "up"
    package.p = { path = "p", needs = ["up"], test.imports = ["p"] }
    package.top = { path = "top", needs = ["p"] }
    package.apart.path = "apart"
"""


def projects(stack, variant=""):
    return [name.split("-")[0] for name in stack.wheels(variant)]


@pytest.fixture
def chain(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.package("up", "api = 1")
    stack.package("p", "from up import api", requires=["up"])
    stack.package("top")
    stack.package("apart")
    stack.file(CHAIN).run()
    return stack


def test_a_rebuilt_need_takes_its_old_dependants_along(chain):
    chain.run("--package", "up", "--respin", "1")
    assert projects(chain) == ["apart", "p", "top", "up"]

    chain.package("up", "renamed = 1")
    messages = chain.run("--keep-going", code=1).stderr
    assert "withdrew wheelhouse/p-1.0-py3-none-any.whl: it was not built and tested with this up-1.0-" in messages
    assert projects(chain) == list(links(chain.root / "wheelhouse")) == ["apart", "up"]


@pytest.mark.parametrize("manifest", ["current", "0.1.0"])
def test_so_does_a_need_that_is_rebuilt_alone(manifest, chain):
    if manifest == "0.1.0":
        path = chain.root / "wheelhouse/_wheelyard/wheelhouse.json"
        path.write_text(
            json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "claims"})
        )
    chain.package("up", "api = 2")
    chain.run("--package", "up")
    assert projects(chain) == ["apart", "up"]


def test_a_package_or_variant_that_leaves_the_stack_file_leaves_the_wheelhouse(tmp_path):
    stack = Stack(tmp_path / "stack")
    for name in "abc":
        stack.package(name)
    text = 'matrix.variant = ["x", "y", "z"]\npackage.a.path = "a"\n'
    stack.file(text + 'package.b.path = "b"').run()
    (stack.root / "other.toml").write_text('format = 1\nmatrix.variant = ["x"]\npackage.c.path = "c"')
    stack.run("-f", "other.toml")
    stack.run("--set", 'matrix.variant=["x"]')
    assert [projects(stack, variant) for variant in "xyz"] == [["a", "b", "c"], ["a", "b"], ["a", "b"]]

    messages = stack.file(text.replace(', "z"', "")).run("--only", "*-x").stderr
    assert f"{cell('y')}/b is no longer in the stack" in messages
    assert [projects(stack, variant) for variant in "xyz"] == [["a", "c"], ["a"], []]


@pytest.mark.conda
def test_a_run_of_one_cell_withdraws_what_it_breaks_in_the_others(tmp_path):
    stack = Stack(tmp_path / "stack")
    stack.env["PATH"] = path_with_other_python()
    stack.package("pure")
    for name in ("own", "p"):
        stack.native_package(name, "int f(void) { return 1; }")
    stack.file(f"""
        matrix.python = ["{PYTHON}", "{OTHER_PYTHON}"]
        package.pure.path = "pure"
        package.own.path = "own"
        package.p = {{ path = "p", needs = ["own", "pure"] }}
    """)
    stack.run()
    stack.native_package("own", "int f(void) { return 2; }")
    stack.run("--only", cell())
    assert projects(stack) == ["own", "own", "p", "p", "pure"]

    stack.package("pure", "changed = True")
    stack.run("--only", cell())
    assert projects(stack) == ["own", "own", "p", "pure"]
    assert cell().split("-")[0] in stack.wheel("p").name
