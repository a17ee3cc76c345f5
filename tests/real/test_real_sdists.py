"""`build.sdist` with each real back end, and an attestation that Sigstore has signed."""

import shutil
import sys

import pytest
from pypi_attestations import GitHubPublisher
from support.indexes import publish
from support.programs import conda_environment, run
from support.real import unpacked_sdist
from support.stacks import Stack, commit_all, git
from support.stand_ins import write_files
from support.warehouse import Warehouse

MODULE = """#include <Python.h>
#include "answer.h"
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", ANSWER};
PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
"""
COMMON = {"README.md": "# Demo\n", "LICENSE": "text", "demo/__init__.py": "", "demo/table.txt": "data"}
C_FILES = {"native.c": MODULE, "answer.h": '#define ANSWER "42"\n'}
SETUP = "from setuptools import *\nsetup(ext_modules=[Extension('demo._native', ['native.c'])], packages=['demo']%s)"
DYNAMIC = 'dynamic = ["version"]\n'
# The build requirements, the back end, the rest of pyproject.toml, and further files.
PROJECTS = {
    "setuptools": (
        ["setuptools"],
        "setuptools.build_meta",
        DYNAMIC,
        {**C_FILES, "setup.py": SETUP % ", version='1.0'", "MANIFEST.in": "include *.h demo/*.txt"},
    ),
    "setuptools-scm": (
        ["setuptools", "setuptools-scm"],
        "setuptools.build_meta",
        DYNAMIC + "[tool.setuptools_scm]",
        {**C_FILES, "setup.py": SETUP % ""},
    ),
    "scikit-build-core": (
        ["scikit-build-core"],
        "scikit_build_core.build",
        'version = "1.0"\n[tool.scikit-build]\nwheel.packages = ["demo"]',
        {
            **C_FILES,
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\n"
            "find_package(Python COMPONENTS Interpreter Development.Module)\n"
            "python_add_library(_native MODULE native.c WITH_SOABI)\ninstall(TARGETS _native DESTINATION demo)\n",
        },
    ),
    "meson-python": (
        ["meson-python"],
        "mesonpy",
        DYNAMIC,
        {
            **C_FILES,
            "meson.build": "project('demo', 'c', version: '1.0')\n"
            "py = import('python').find_installation(pure: false)\n"
            "py.extension_module('_native', 'native.c', install: true, subdir: 'demo')\n"
            "py.install_sources('demo/__init__.py', 'demo/table.txt', subdir: 'demo')\n",
        },
    ),
    "maturin": (
        ["maturin"],
        "maturin",
        DYNAMIC + '[tool.maturin]\nbindings = "bin"\nmodule-name = "demo"',
        {
            "Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\nedition = "2021"\n',
            "src/main.rs": "fn main() {}",
        },
    ),
    "hatchling": (
        ["hatchling", "hatch-vcs"],
        "hatchling.build",
        DYNAMIC + '[tool.hatch]\nversion.source = "vcs"\nbuild.targets.wheel.packages = ["demo"]',
        {},
    ),
}


def make_stack(root, backend):
    requires, module, rest, files = PROJECTS[backend]
    pyproject = f'[build-system]\nrequires = {requires}\nbuild-backend = "{module}"\n[project]\nname = "demo"\n'
    pyproject += f'readme = "README.md"\nlicense-files = ["LICENSE"]\n{rest}\n'
    stack = Stack(write_files(root, {**COMMON, **files, "pyproject.toml": pyproject}))
    stack.file("""
        pass-env = ["PATH"]
        package.demo = { path = ".", rename = "Demo-Nightly", build.sdist = true, test.imports = ["demo"] }
        """)
    write_files(root, {".gitignore": ".wheelyard\nwheelhouse\n"})
    commit_all(root)
    git(root, "tag", "v1.0")
    return stack


@pytest.mark.parametrize("backend", PROJECTS)
def test_a_renamed_nightly(tmp_path, backend, monkeypatch):
    if backend == "maturin":
        monkeypatch.setenv("PATH", f"{conda_environment('rust', 'rust=1.95')}/bin", prepend=":")
    stack = make_stack(tmp_path / "demo", backend)
    stack.run("--channel", "nightly")
    assert not stack.step("demo/sdist")["warnings"]
    (sdist,) = stack.root.glob("wheelhouse/*.tar.gz")
    version = stack.record["wheels"][0]["version"]
    assert sdist.name == f"demo_nightly-{version}.tar.gz" and ".dev20" in version
    run(sys.executable, "-m", "twine", "check", "--strict", sdist)
    with Warehouse() as warehouse:
        publish([sdist], warehouse.destination, env=warehouse.identity())
    publish([sdist], tmp_path / "site")
    pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--target", tmp_path / "target"]
    run(*pip, "--extra-index-url", (tmp_path / "site").as_uri(), "--no-binary=demo-nightly", f"demo-nightly=={version}")
    assert (tmp_path / "target/demo/table.txt").exists()
    stack.run("--channel", "nightly")
    assert not stack.did("sdist")


def test_a_header_that_manifest_in_forgets(tmp_path):
    stack = make_stack(tmp_path / "demo", "setuptools")
    (stack.root / "MANIFEST.in").unlink()
    assert "answer.h: No such file" in stack.run(code=1).stderr


def test_an_edit_that_meson_does_not_pack(tmp_path):
    stack = make_stack(tmp_path / "demo", "meson-python")
    (stack.root / "answer.h").write_text('#define ANSWER "43"\n')
    assert "other content in answer.h" in stack.run().stderr


def test_pypi_verifies_a_real_attestation(tmp_path):
    assets = unpacked_sdist("pypi-attestations==0.0.31", tmp_path) / "test/assets"
    name = "pypi_attestations-0.0.19.tar.gz"
    (tmp_path / "dist").mkdir()
    sdist, _ = (shutil.copy(assets / file, tmp_path / "dist") for file in (name, f"{name}.publish.attestation"))
    with Warehouse() as warehouse:
        warehouse.publisher = GitHubPublisher(repository="trailofbits/pypi-attestations", workflow="other.yml")
        assert "does not match" in publish([sdist], warehouse.destination, env=warehouse.identity(), code=1).stderr
        warehouse.publisher = GitHubPublisher(repository="trailofbits/pypi-attestations", workflow="release.yml")
        publish([sdist], warehouse.destination, env=warehouse.identity())
        assert warehouse.attested == {name}
