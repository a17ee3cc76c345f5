"""`wheelyard init` on projects without cibuildwheel's settings, and its flags."""

import json
import re

import pytest
import tomli
from support.programs import wheelyard
from support.stacks import PYTHON, Stack, cell, commit_all, git, write
from support.stand_ins import docker_stand_in

MATURIN = '[build-system]\nrequires = ["maturin"]\nbuild-backend = "maturin"\n'


def project(folder, files):
    for name, text in files.items():
        write(folder / name, text)
    return folder


def proposed(folder, *flags, **options):
    return tomli.loads(wheelyard("init", "--dry-run", *flags, cwd=folder, **options).stdout)


@pytest.mark.parametrize("has_engine", [True, False])
def test_init_then_run_builds_the_project_and_imports_it(tmp_path, has_engine):
    stack = Stack(tmp_path / "it's {a} pröject")
    stack.package("my-lib", init="print('imported', __name__)", folder=stack.root)
    result = stack.wheelyard("init", env=docker_stand_in(tmp_path, has_engine))
    _, next_command, offer = result.stderr.partition("next:\n  wheelyard run\n")
    assert result.stdout == "" and next_command
    assert offer == "" if has_engine else "--set build.toolchain=" in offer
    assert len((stack.root / "wheelyard.toml").read_text().splitlines()) <= (18 if has_engine else 19)
    stack.run()
    assert stack.wheels() == ["my_lib-1.0-py3-none-any.whl"]
    assert "imported my_lib" in stack.log("my-lib/test")


@pytest.mark.parametrize("has_engine", [True, False])
def test_the_suggestions_are_valid_once_their_comment_signs_go(tmp_path, has_engine):
    project(tmp_path, {"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.10,<3.14"', "test/x.py": ""})
    text = wheelyard("init", "--dry-run", cwd=tmp_path, env=docker_stand_in(tmp_path, has_engine)).stdout
    write(tmp_path / "wheelyard.toml", re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", text))
    settings = tomli.loads((tmp_path / "wheelyard.toml").read_text())
    assert settings["matrix"]["python"] == ["3.10", "3.11", "3.12", "3.13"]
    assert settings["package"]["a"]["test"]["command"] == "pytest {source}/test"
    assert settings["package"]["a"]["build"]["sdist"] is True
    assert ("image" if has_engine else "toolchain") in settings["package"]["a"]["build"]
    assert wheelyard("plan", cwd=tmp_path).stderr == ""


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"pyproject.toml": '[project]\nname = "zope.Thing"'}, "zope.Thing"),
        ({"pyproject.toml": '[tool.poetry]\nname = "verse"'}, "verse"),
        ({"pyproject.toml": "[tool.ruff]", "setup.cfg": "[metadata]\r\nName: in_cfg\r\n"}, "in_cfg"),
        ({"setup.cfg": "\ufeff[metadata]\rname = old-mac\r[options]\r"}, "old-mac"),
        ({"pyproject.toml": '\ufeff[project]\r\nname = "from-windows"\r\n'}, "from-windows"),
        ({"setup.py": "# setup(name='no')\nE(name='ext')\nsetup(ext=[E(name='e')],\n  name = 'in-py')"}, "in-py"),
        ({"setup.py": '"""setup(name="no")"""\nNAME = "constant"\nsetuptools.setup(name=NAME)'}, "constant"),
        ({"setup.py": "setup(name='a' + suffix)", "PKG-INFO": "Name: from-sdist\n"}, "from-sdist"),
        ({"setup.py": "setup(name='a' + suffix)"}, "my-folder"),
        ({"setup.py": "setup(name='"}, "my-folder"),
        ({"pyproject.toml": '[project]\nname = "not a name"'}, "my-folder"),
        ({"pyproject.toml": MATURIN, "Cargo.toml": '[package]\nname = "crate"'}, "crate"),
    ],
)
def test_the_name_comes_from_the_file_that_states_it(tmp_path, files, name):
    assert list(proposed(project(tmp_path / "my folder-1.2", files))["package"]) == [name]


@pytest.mark.parametrize(
    ("files", "modules"),
    [
        ({"src/My_Lib/__init__.py": "", "tests/__init__.py": ""}, ["My_Lib"]),
        ({"lib/other/__init__.py": "", "lib/_private/__init__.py": ""}, ["other"]),
        ({"src/one/__init__.py": "", "src/two/__init__.py": ""}, None),
        ({"outer/__init__.py": "", "outer/my_lib/__init__.py": ""}, None),
        ({"setup.py": "setup(ext_modules=[Extension(\n 'my_lib', ['a.c'])])"}, ["my_lib"]),
        ({"my_lib.egg-info/top_level.txt": "_speedups\nmapped\n"}, ["mapped"]),
        ({"pyproject.toml": '[project]\nname = "my-lib"\nimport-names = ["a.b", "c ; private"]'}, ["a.b"]),
        ({"pyproject.toml": MATURIN, "Cargo.toml": '[package]\nname = "c"\n[lib]\nname = "native"'}, ["native"]),
        ({"pyproject.toml": MATURIN, "Cargo.toml": '[package]\nname = "program"'}, None),
    ],
)
def test_only_a_module_that_is_sure_is_imported(tmp_path, files, modules):
    project(tmp_path, {"pyproject.toml": '[project]\nname = "my-lib"', **files})
    (package,) = proposed(tmp_path)["package"].values()
    assert package.get("test", {}).get("imports") == modules


@pytest.mark.parametrize(
    ("files", "wheel"),
    [
        ({"setup.cfg": "[metadata]\nname = only\nversion = 2\n[options]\npy_modules = m\n"}, "only-2"),
        ({"setup.py": "import setuptools\nsetuptools.setup(name='com' + 'puted', version='3')"}, "computed-3"),
    ],
)
def test_a_project_without_pyproject_toml_builds(tmp_path, files, wheel):
    stack = Stack(project(tmp_path / "folder", {"m.py": "", **files}))
    stack.wheelyard("init")
    stack.run()
    assert stack.wheels() == [f"{wheel}-py3-none-any.whl"]


def test_a_python3_that_the_project_does_not_admit_or_that_is_missing_is_not_relied_on(tmp_path):
    project(tmp_path, {"setup.py": f"setup(name='a', python_requires='>=3.11,!={PYTHON}.*')"})
    assert proposed(tmp_path)["matrix"] == {"python": ["3.12" if PYTHON == "3.11" else "3.11"]}
    project(tmp_path, {"setup.py": "setup(name='a')"})
    wheelyard("init", cwd=tmp_path, env={"PATH": "/nowhere"})
    assert "cp39-" in wheelyard("plan", cwd=tmp_path, env={"PATH": "/nowhere"}).stdout


def test_an_existing_file_is_kept_unless_forced(tmp_path):
    project(tmp_path, {"setup.py": "setup(name='a')", "wheelyard.toml": "mine"})
    assert "--force" in wheelyard("init", cwd=tmp_path, code=2).stderr
    result = json.loads(wheelyard("init", "--dry-run", "--json", cwd=tmp_path).stdout)
    assert (result["written"], result["package"], result["cells"], result["notes"]) == (False, "a", [cell()], [])
    assert (tmp_path / "wheelyard.toml").read_text() == "mine"
    wheelyard("init", "--force", cwd=tmp_path)
    assert (tmp_path / "wheelyard.toml").read_text() == result["text"]


def test_a_project_in_a_subfolder_and_a_stack_file_in_another(tmp_path):
    stack = Stack(tmp_path)
    write(tmp_path / "above", "read from above")
    stack.package("a", script="cat ../above", folder=tmp_path / "py {x}")
    assert "wheelyard init 'py {x}'" in stack.wheelyard("init", code=2).stderr
    assert "wheelyard run -f ci/w.toml" in stack.wheelyard("init", "py {x}", "-f", "ci/w.toml").stderr
    stack.run("-f", "ci/w.toml")
    assert "read from above" in Stack(tmp_path / "ci").log("a/build")


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({"pyproject.toml": "[tool.ruff]"}, [], "holds no Python project"),
        ({"pyproject.toml": "[project]\nname = a"}, [], "pyproject.toml:2: not valid TOML"),
        ({"pyproject.toml": "[build-system]\nrequires = 'a'"}, [], "build-system.requires must be a list"),
        ({"pyproject.toml": "[project]\nrequires-python = 'three'"}, [], "pyproject.toml: requires-python"),
        ({"pyproject.toml": "[project]\nrequires-python = '<3'"}, [], "admits no Python"),
        ({"pyproject.toml": "```toml\n[project]\n```"}, [], "remove the lines with ```"),
        ({"setup.py": "", "cibuildwheel.toml": "build = '*'"}, [], "has no table [tool.cibuildwheel]"),
        ({"setup.py": ""}, ["--config-file", "absent"], "there is no file absent"),
        ({"setup.py": ""}, ["setup.py"], "is not a folder"),
        ({"../setup.py": ""}, [".."], "outside the current folder"),
    ],
)
def test_a_project_that_cannot_work_gets_an_error_and_no_file(tmp_path, files, flags, words):
    folder = tmp_path / "project"
    folder.mkdir()
    result = wheelyard("init", *flags, cwd=project(folder, files), code=2)
    assert words in result.stderr and "hint:" in result.stderr
    assert not (folder / "wheelyard.toml").exists()


@pytest.mark.parametrize(
    ("branch", "tags", "expected"),
    [
        ("main", ["v1.0", "nightly"], {}),
        ("master", ["1.2.0"], {"branches": ["master"], "tags": ["[0-9]*"], "submodules": True}),
        ("stable", ["release-1.2"], {"branches": ["stable"], "tags": ["release-[0-9]*"], "submodules": True}),
    ],
)
def test_ci_follows_the_repository(tmp_path, branch, tags, expected):
    upstream = tmp_path / "upstream"
    write(upstream / "pyproject.toml", '[project]\nname = "a"\nversion = "1"\n')
    if expected:
        write(upstream / ".gitmodules", '[submodule "b"]\npath = b\nurl = ../b\n')
    git(upstream, "init", "--initial-branch", branch)
    commit_all(upstream)
    for tag in tags:
        git(upstream, "tag", tag)
    git(tmp_path, "clone", upstream, "clone")
    git(tmp_path / "clone", "switch", "--create", "topic")
    for folder in (upstream, tmp_path / "clone"):
        assert tomli.loads(wheelyard("init", "--dry-run", cwd=folder).stdout)["ci"] == {"group": "platform", **expected}
