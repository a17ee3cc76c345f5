"""A test imports the package from its wheel, and its own helpers from the source."""

import json
from pathlib import Path

import pytest
from support.stacks import Stack, write

TEST = "def test_it(): import {}"
ASSERT_WHEEL = "import a; assert 'site-packages' in a.__file__\n"


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path / "the stack")


def outcomes(stack, files, commands):
    """Runs each command as a test in the source. The build packs files/, but for what is named `left*` or `tests`."""
    folder = stack.package("a", script="find files \\( -name 'left*' -o -name tests \\) -prune -exec rm -r {} +")
    for name, text in files.items():
        write(folder / name, text)
    tests = "".join(
        f"tests.{name}.command = {json.dumps('cd {source} && ' + text)}\n" for name, text in commands.items()
    )
    stack.file(f"""
        [package.a]
        path = "a"
        test.env.PYTHONPATH = "{Path(pytest.__file__).parents[1]}"
        test.env.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"
        {tests}
    """)
    stack.run("--keep-going", code=None)
    return {name: stack.step(f"a/test:{name}")["error"] for name in commands}


def test_what_the_wheel_lacks_is_not_taken_from_the_source(stack):
    files = {
        "forgotten/__init__.py": "",
        "lonely.py": "",
        "utils.py": "",
        "spaced/part.py": "",
        "src/inner/__init__.py": "",
        "files/left.py": "",
        "files/a/left.py": "",
        "files/a/needy.py": "import utils",
        "files/ns/shipped.py": "",
        "files/ns/left.py": "",
        "conftest.py": "",
        "tests/test_package.py": TEST.format("forgotten"),
        "tests/test_module.py": TEST.format("lonely"),
        "script.py": "import forgotten",
    }
    cases = {
        "command": ("python -c 'import forgotten'", "forgotten"),
        "module": ("python -c 'import lonely'", "lonely"),
        "as_main": ("python -m lonely", "lonely"),
        "script": ("python script.py", "forgotten"),
        "original": ("cd {root}/a && python -c 'import forgotten'", "forgotten"),
        "pytest_module": ("python -m pytest --noconftest tests/test_package.py", "forgotten"),
        "conftest": ("python -P -m pytest tests/test_module.py", "lonely"),
        "src": ("PYTHONPATH=src python -c 'import inner'", "inner"),
        "beside_package": ("cd files && python -c 'import left'", "left"),
        "submodule": ("cd files && python -c 'from a import left'", "a.left"),
        "namespace": ("python -c 'import spaced.part'", "spaced"),
        "namespace_part": ("cd files && python -c 'import ns.shipped, ns.left'", "ns.left"),
        "for_the_wheel": ("python -c 'import a.needy'", "utils"),
        "child": ("""python -c 'import os; exit(os.system("python -c \\"import lonely\\"") != 0)'""", "lonely"),
    }
    errors = outcomes(stack, files, {name: command for name, (command, _) in cases.items()})
    lacking = {name: error.partition("the wheel lacks the module ")[2].split(",")[0] for name, error in errors.items()}
    assert lacking == {name: module for name, (_, module) in cases.items()}


def test_the_tests_own_modules_are_imported(stack):
    files = {
        "conftest.py": "import beside",
        "beside.py": "",
        "helpers/__init__.py": "",
        "harness/__init__.py": "",
        "examples/first.py": "",
        "tests/__init__.py": "",
        "tests/oracle.py": "",
        "tests/test_one.py": ASSERT_WHEEL + TEST.format("tests.oracle, helpers, harness, examples.first"),
        "flat/test_two.py": ASSERT_WHEEL + TEST.format("oracle"),
        "flat/oracle.py": "",
        "flat/ns/plug.py": "",
        "quality/__init__.py": "",
        "quality/test_three.py": "import unittest\nclass Case(unittest.TestCase):\n  def test_it(self): import a",
        "script.py": ASSERT_WHEEL + "import beside, ns.shipped",
        "files/ns/shipped.py": "",
        "files/a/loader.py": "from importlib import import_module as load",
        "files/a/conftest.py": "",
        "files/a/tests/__init__.py": "",
        "files/a/tests/oracle.py": "",
        "files/a/tests/test_inside.py": ASSERT_WHEEL + "from . import oracle\n" + TEST.format("a"),
        "files/a/test_shipped.py": ASSERT_WHEEL + TEST.format("a"),
    }
    commands = {
        "pytest": "python -m pytest tests flat quality files/a",
        "importlib": "python -m pytest --import-mode=importlib tests quality",
        "unittest": "python -m unittest quality.test_three",
        "script": "python script.py",
        "helper": "cd flat && python -c 'import oracle, ns.plug, ns.shipped, a.loader; a.loader.load(\"test_two\")'",
        "generated": "sleep 0.02; echo > made.py; python -c 'import made'",
        "optional": "cd files; python -c 'import importlib.util as u; assert not u.find_spec(\"absent\")'",
    }
    assert outcomes(stack, files, commands) == dict.fromkeys(commands, "")


def test_a_package_that_is_loaded_past_the_finders_fails_the_test(stack):
    files = {"files/a/tests/__init__.py": "", "files/a/tests/test_it.py": TEST.format("a")}
    (error,) = outcomes(stack, files, {"it": "python -m pytest --import-mode=importlib files/a/tests"}).values()
    assert "loaded the module a from the source" in error


def test_each_of_the_imports_is_really_imported(stack):
    modules = {
        "exits": "raise SystemExit(0)",
        "quits": "import os; os._exit(0)",
        "replaces": "import os; os.execlp('true', 'true')",
        "forks": "import os\nif os.fork(): os.wait(); os._exit(0)",
        "raises": "raise ValueError",
        "hides": "import atexit, os; atexit.register(os._exit, 0); raise ValueError",
    }
    folder = stack.package("a")
    for name, code in modules.items():
        write(folder / f"files/{name}.py", code)
    tests = "".join(f'tests.{name}.imports = ["a", "{name}", "json"]\n' for name in modules)
    stack.file(f'[package.a]\npath = "a"\ntests.last.imports = ["a", "exits"]\n{tests}').run("--keep-going", code=1)
    for test, module in [*zip(modules, modules, strict=True), ("last", "exits")]:
        assert stack.step(f"a/test:{test}")["error"].startswith(f"importing {module} ")
