"""Modules and libraries that are absent, or that are built for another platform than the tag names."""

import sys

import pytest
from support import macho, pe
from support.findings import verdicts
from support.native import LINUX_TAG, A, extension, library
from support.programs import run
from support.wheels import make_wheel, unpack

IMPORT = "from . import e"
FALLBACK = "try:\n    from . import e\nexcept ImportError:\n    e = None\n"
UNIVERSAL = "py3-none-macosx_11_0_universal2"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    elf = extension(folder / "e.so", "", "1").read_bytes()
    return {
        "elf": elf,
        "mips": elf[:18] + b"\x08" + elf[19:],
        "freebsd": elf[:7] + b"\x09" + elf[8:],
        "pe": pe.module(folder / "e.pyd", "1"),
        "macho": macho.module(folder / "macos/e.so", "1"),
        "wasm": b"\0asm\1\0\0\0",
    }


def imports(wheel, folder):
    return run(sys.executable, "-c", "import demo", cwd=unpack(wheel, folder / "site"), code=None).returncode == 0


@pytest.mark.parametrize(
    ("tag", "name", "kind", "code", "severity"),
    [
        (LINUX_TAG, "e.pyd", "pe", IMPORT, "error"),
        (LINUX_TAG, "e.pyd", "pe", FALLBACK, "warning"),
        (LINUX_TAG, "e.so", "mips", IMPORT, "error"),
        (pe.TAG, "e.cpython-312-x86_64-linux-gnu.so", "elf", IMPORT, "error"),
        (macho.TAG, "e.pyd", "pe", IMPORT, "error"),
        ("py3-none-any", "e.pyd", "pe", IMPORT, "error"),
        ("py3-none-any", "e.so", "macho", IMPORT, "error"),
        ("py3-none-any", "e.pyd", "pe", FALLBACK, None),
        ("cp312-cp312-pyodide_2024_0_wasm32", "e.cpython-312-wasm32-emscripten.so", "wasm", IMPORT, None),
        ("cp313-cp313-ios_13_0_arm64_iphoneos", "e.cpython-313-iphoneos.so", "macho", IMPORT, None),
        ("cp311-cp311-freebsd_14_1_release_amd64", "e.cpython-311.so", "freebsd", IMPORT, None),
    ],
)
def test_a_module_for_another_platform(tmp_path, built, tag, name, kind, code, severity):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": code, f"demo/{name}": built[kind]}, tag=tag)
    assert verdicts(wheel) == [(severity, "missing-module", f"demo/{name}")] * bool(severity)
    if tag in (LINUX_TAG, "py3-none-any"):
        assert imports(wheel, tmp_path) == (severity != "error")


def test_a_foreign_module_beside_one_that_serves(tmp_path, built):
    files = {"demo/__init__.py": IMPORT, "demo/e.so": built["elf"], "demo/e.pyd": built["pe"]}
    files |= {"demo/windows.py": "from . import w", "demo/w.pyd": built["pe"]}
    wheel = make_wheel(tmp_path, files, tag=LINUX_TAG)
    assert imports(wheel, tmp_path)
    assert verdicts(wheel) == []


@pytest.mark.parametrize(
    ("code", "other", "fails"),
    [
        (IMPORT, "f.py", True),
        ("from .e import value", "f.py", True),
        ("import demo.e.inner", "f.py", True),
        (IMPORT, "e.py", False),
        (IMPORT, "e/data.txt", False),
        (FALLBACK, "f.py", False),
        ("from .f import e\nfrom demo import e", "f.py", False),
        ("from .f import *\nfrom demo import e", "f.py", False),
        ("import sys\nsys.modules['demo.e'] = sys\nimport demo.e", "f.py", False),
    ],
)
def test_a_module_that_was_not_packed(tmp_path, code, other, fails):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": code, f"demo/{other}": "e = 1"})
    assert imports(wheel, tmp_path) != fails
    assert verdicts(wheel) == [("warning", "missing-module", "demo/__init__.py")] * fails


def opening(folder, path, tag, **others):
    code = f"import ctypes; ctypes.CDLL(__path__[0] + '/{path.name}')"
    files = {"__init__.py": code, path.name: path, **others}
    return make_wheel(folder, {f"demo/{name}": content for name, content in files.items()}, tag=tag)


def test_a_library_that_python_opens_is_for_another_architecture(tmp_path, built):
    dll = pe.library(tmp_path / "a.dll", "1", arch="arm64")
    assert verdicts(opening(tmp_path, dll, "py3-none-win_amd64")) == [("error", "library-architecture", "demo/a.dll")]
    assert verdicts(opening(tmp_path, dll, "py3-none-win_arm64")) == []

    dylib = macho.library(tmp_path / "liba.dylib", "1")
    assert verdicts(opening(tmp_path, dylib, UNIVERSAL)) == [("error", "library-architecture", "demo/liba.dylib")]
    assert verdicts(opening(tmp_path, dylib, macho.TAG)) == []

    arm = library(tmp_path / "arm/liba.so", A, compiler="aarch64-linux-gnu-gcc")
    wheel = opening(tmp_path, arm, LINUX_TAG, **{"e.so": built["elf"]})
    assert not imports(wheel, tmp_path)
    assert verdicts(wheel) == [("warning", "library-architecture", "demo/liba.so")]
    assert verdicts(opening(tmp_path, arm, LINUX_TAG, **{"other/liba.so": library(tmp_path / "liba.so", A)})) == []
