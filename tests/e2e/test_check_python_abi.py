"""The rules about Python's ABI, judged by real imports, by pip and uv, and by abi3audit."""

import functools
import json
import py_compile
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import abi3info
import pytest
from packaging.specifiers import SpecifierSet
from support import macho, pe
from support.native import LINUX_TAG, extension, library
from support.programs import ROOT, conda_environment, run, wheelyard
from support.wheels import make_wheel, unpack

from packaging import tags

MINOR = sys.version_info.minor
OWN_SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
IMPORT = {"demo/__init__.py": "from . import _e\n"}
ABI3 = "-DPy_LIMITED_API=0x030a0000"
ABI3T = "-DPy_LIMITED_API=0x030f0000 -DPy_TARGET_ABI3T=0x030f0000"
CLASSIC = """
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_e"};
PyMODINIT_FUNC PyInit__e(void) { return PyModuleDef_Init(&module); }
"""
COUNTING = CLASSIC + "void drop(PyObject* object) { Py_DECREF(object); }"
EXPORTED = """
PyABIInfo_VAR(abi);
static PySlot slots[] = {PySlot_STATIC_DATA(Py_mod_abi, &abi), PySlot_STATIC_DATA(Py_mod_name, "_e"), PySlot_END};
PyMODEXPORT_FUNC PyModExport__e(void) { return slots; }
"""


def uses(*symbols):
    """Source that imports the symbols, whatever the headers say of them."""
    return "".join(f'extern char s{i} __asm__("{name}"); char* p{i} = &s{i};\n' for i, name in enumerate(symbols))


def report_of(wheel, *flags):
    result = wheelyard("check", "--json", wheel, *flags, code=None)
    report = json.loads(result.stdout)
    assert result.returncode == (not report["ok"])
    return report


def assert_findings(wheel, *expected):
    """Each is "SEVERITY RULE: part of the message"."""
    found = [f"{each['severity']} {each['rule']}: {each['message']}" for each in report_of(wheel)["findings"]]
    expected = [text for text in expected if text]
    assert len(found) == len(expected), found
    for text, wanted in zip(found, expected, strict=True):
        start, part = wanted.split(": ", 1)
        assert text.startswith(start + ":") and part in text, found


def imports(wheel, folder):
    return run(sys.executable, "-c", "import demo", cwd=unpack(wheel, folder / "site"), code=None).returncode == 0


@functools.cache
def conda_python(version):
    package = f"python-freethreading={version[:-1]}" if version.endswith("t") else f"python={version}"
    return conda_environment(f"python{version}", package)


@dataclass
class Case:
    tag: str
    suffix: str
    headers: str  # the Python that it is compiled for, and any flags
    source: str
    fails_on: str = ""
    finding: str = ""
    requires_python: str = ""


PYTHONS = ["3.10", "3.13t", "3.15"]
OLD, LIMITED, NEW = "3.10", f"3.10 {ABI3}", f"3.15 {ABI3T}"
TRIPLE = "x86_64-linux-gnu"
CASES = {
    "abi3": Case("cp310-abi3", ".abi3.so", LIMITED, COUNTING),
    "abi3, private and gone": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("_PyLong_AsInt"), "3.15",
        "error python-symbol: _PyLong_AsInt, which is not in Python 3.13 to 3.15",
    ),
    "abi3, too new": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyErr_GetRaisedException"), "3.10",
        "error python-symbol: PyErr_GetRaisedException, which is not in Python 3.10 to 3.11",
    ),
    "abi3, new enough": Case("cp312-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyErr_GetRaisedException")),
    "abi3, new enough by its metadata": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyLong_AsInt"), requires_python=">=3.13"
    ),
    "abi3, not stable": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyUnicode_New", "PyList_New", "PyBuffer_Release"), "",
        "warning stable-abi: Python 3.10: PyBuffer_Release (from 3.11), PyUnicode_New",
    ),
    "abi3, a name of its own": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + "int PyOwn_thing; int* p = &PyOwn_thing;"
    ),
    "abi3, a name of nobody's": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyOwn_thing"), "3.10 3.15",
        "error python-symbol: PyOwn_thing",
    ),
    "abi3, weak": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + "__attribute__((weak)) int PyLong_AsInt(); void* p = PyLong_AsInt;"
    ),
    "abi3, only on Windows": Case(
        "cp310-abi3", ".abi3.so", LIMITED, CLASSIC + uses("PyErr_SetFromWindowsErr"), "3.10 3.15",
        "error python-symbol: not in Python 3.10 and later",
    ),
    "abi3, a new suffix": Case(
        "cp310-abi3", f".abi3-{TRIPLE}.so", LIMITED, CLASSIC, "3.10",
        "error module-suffix: unknown to Python 3.10 to 3.14",
    ),
    "abi3, a new suffix and tag": Case("cp315-abi3", f".abi3-{TRIPLE}.so", LIMITED, CLASSIC),
    "abi3, one version's suffix": Case(
        "cp310-abi3", f".cpython-310-{TRIPLE}.so", LIMITED, CLASSIC, "3.15", "error module-suffix: is only for cp310"
    ),
    "abi3, a new entry point": Case(
        "cp310-abi3", ".abi3.so", NEW, EXPORTED, "3.10",
        "error module-entry-point: Python 3.10 to 3.14 looks for PyInit__e",
    ),
    "abi3t": Case("cp315-abi3.abi3t", ".abi3t.so", NEW, EXPORTED),
    "abi3t's suffix too early": Case(
        "cp310-abi3", ".abi3t.so", LIMITED, CLASSIC, "3.10", "error module-suffix: unknown to Python 3.10 to 3.14"
    ),
    "private": Case("cp310-cp310", ".so", OLD, CLASSIC + uses("_PyLong_AsInt", "_PyGen_Finalize")),
    "private and gone": Case(
        "cp310-cp310", ".so", OLD, CLASSIC + uses("_PyGen_Send"), "3.10", "error python-symbol: _PyGen_Send"
    ),
    "another machine's suffix": Case(
        "cp310-cp310", ".cpython-310-darwin.so", OLD, CLASSIC, "3.10", "error module-suffix: unknown to Python 3.10"
    ),
    "none, one version's suffix": Case(
        "py3-none", f".cpython-310-{TRIPLE}.so", OLD, CLASSIC, "3.13t 3.15", "error module-suffix: is only for cp310"
    ),
    "none, for one version": Case("py3-none", f".cpython-310-{TRIPLE}.so", OLD, CLASSIC, requires_python="==3.10.*"),
    "none, abi3": Case("py3-none", ".abi3.so", LIMITED, CLASSIC, "3.13t", "warning untagged-abi: free-threaded"),
    "free-threaded": Case("cp313-cp313t", f".cpython-313t-{TRIPLE}.so", "3.13t", CLASSIC),
    "free-threaded, bare": Case("cp313-cp313t", ".so", "3.13t", CLASSIC),
    "free-threaded, named abi3": Case("cp313-cp313t", ".abi3.so", "3.13t", COUNTING),
    "free-threaded, named abi3, little evidence": Case(
        "cp313-cp313t", ".abi3.so", "3.13t", CLASSIC, "", "warning free-threading: is named for abi3"
    ),
    "GIL, abi3": Case("cp313-cp313t", ".abi3.so", LIMITED, CLASSIC, "3.13t", "error free-threading: for the GIL"),
    "GIL, bare": Case("cp313-cp313t", ".so", "3.15", CLASSIC, "3.13t", "error free-threading: for the GIL"),
    "GIL, renamed": Case(
        "cp313-cp313t", f".cpython-313t-{TRIPLE}.so", OLD, COUNTING, "3.13t", "error free-threading: for the GIL"
    ),
    "GIL's suffix": Case(
        "cp313-cp313t", f".cpython-313-{TRIPLE}.so", "3.13t", CLASSIC, "3.13t", "error module-suffix: is only for cp313"
    ),
    "free-threaded, under the GIL": Case(
        "cp315-cp315", ".so", "3.13t", CLASSIC + uses("_Py_DecRefShared"), "3.15",
        "error python-symbol: _Py_DecRefShared",
    ),
}  # fmt: skip


def wheel_of(case, folder):
    version, *flags = case.headers.split()
    include = conda_python(version) / f"include/python{version}"
    module = library(folder / "e.so", f"#include <Python.h>\n{case.source}", "-I", include, *flags, soname=False)
    metadata = f"Requires-Python: {case.requires_python}\n" * bool(case.requires_python)
    files = {**IMPORT, f"demo/_e{case.suffix}": module}
    return make_wheel(folder, files, tag=f"{case.tag}-linux_x86_64", metadata=metadata)


@pytest.mark.conda
@pytest.mark.parametrize("name", CASES)
def test_findings_agree_with_real_imports(tmp_path, name):
    case = CASES[name]
    wheel = wheel_of(case, tmp_path)
    assert_findings(wheel, case.finding)
    outcomes = {}
    for version in PYTHONS:
        python, site = conda_python(version) / "bin/python", tmp_path / version
        install = ["uv", "pip", "install", "-q", "--no-index", "--python", python, "--target", site, wheel]
        if (
            version.rstrip("t") + ".0" in SpecifierSet(case.requires_python)
            and run(*install, code=None).returncode == 0
        ):
            outcomes[version] = run(python, "-S", "-c", "import demo", cwd=site, code=None).returncode
    assert outcomes
    assert [version for version, code in outcomes.items() if code != 0] == case.fails_on.split()


@pytest.mark.conda
@pytest.mark.parametrize(
    ("case", "finding"),
    [
        (Case("cp315-abi3t", ".abi3t.so", NEW, EXPORTED), ""),
        (Case("cp315-cp315t", f".abi3t-{TRIPLE}.so", NEW, EXPORTED), ""),
        (Case("cp315-abi3.abi3t", ".abi3.so", NEW, EXPORTED), "error module-suffix: unknown to Python 3.15t and later"),
        (Case("cp315-cp315t", ".abi3.so", NEW, EXPORTED), "error module-suffix: unknown to Python 3.15t"),
        (Case("cp315-abi3.abi3t", ".abi3t.so", LIMITED, CLASSIC), "error free-threading: uses a PyModuleDef"),
        (Case("cp315-abi3t", ".so", LIMITED, COUNTING), "error free-threading: for the GIL"),
        (Case("cp315-abi3t", ".so", NEW, EXPORTED + uses("PyModule_Create2")), "warning free-threading: PyModuleDef"),
    ],
)
def test_what_pep_803_demands_of_abi3t(tmp_path, case, finding):
    assert_findings(wheel_of(case, tmp_path), finding)


def test_the_table_of_the_stable_abi_is_that_of_abi3info():
    rows = [line.split() for line in (ROOT / "src/audit/data/python-stable-abi.txt").read_text().splitlines()]
    ours = {name: tuple(row[:2]) for row in rows if row[0] != "#" for name in row[2:]}
    entries = {**abi3info.FUNCTIONS, **abi3info.DATAS}.items()
    assert ours == {symbol.name: (str(it.added), it.ifdef.name if it.ifdef else "-") for symbol, it in entries}


def test_the_symbols_that_are_reported_are_those_that_abi3audit_reports(tmp_path):
    """One module imports the whole stable ABI and all that this Python exports."""
    interpreter = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    exporter = interpreter if sysconfig.get_config_var("Py_ENABLE_SHARED") and interpreter.exists() else sys.executable
    exported = set(re.findall(r" (_?Py(?!Init_)\w+)$", run("nm", "-D", "--defined-only", exporter).stdout, re.M))
    stable = {symbol.name for symbol, it in {**abi3info.FUNCTIONS, **abi3info.DATAS}.items() if not it.ifdef}
    source = uses(*sorted(exported | stable)) + "void PyInit__e(void) {}"
    wheel = make_wheel(tmp_path, {"_e.abi3.so": library(tmp_path / "e.so", source)}, tag="cp311-abi3-linux_x86_64")
    audit = json.loads(run("abi3audit", "--report", wheel, code=1, env={"XDG_CACHE_HOME": tmp_path}).stdout)
    result = audit["specs"][str(wheel)]["wheel"][0]["result"]
    theirs = {*result["non_abi3_symbols"], *result["future_abi3_objects"]}
    messages = " ".join(finding["message"] for finding in report_of(wheel)["findings"])
    ours = set(re.findall(r"\b_?Py\w+", messages)) - {"Python"}
    assert len(theirs) > 500
    assert ours == theirs


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "hide").write_text("{ local: *; };")
    owner = extension(folder / "owner/_e.so", "", "1", "-Wl,-soname,libowner.so")
    return {
        "module": extension(folder / "module/_e.so", "", "1"),
        "hidden": extension(folder / "hidden/_e.so", "", "1", f"-Wl,--version-script={folder / 'hide'}"),
        "renamed": extension(folder / "other.so", "", "1"),
        "plain": library(folder / "plain.so", "int f(void) { return 1; }", soname=False),
        "owner": owner,
        "borrower": library(folder / "borrower.so", "", owner, "-Wl,-rpath,$ORIGIN", soname=False),
        "too new": library(folder / "new.so", uses("PyLong_AsInt"), soname="libnew.so"),
    }


CTYPES = "import ctypes, glob; ctypes.CDLL(*glob.glob(__path__[0] + '/{}*'))"
FALLBACK = "try:\n    from . import _e\nexcept ImportError:\n    _e = None\n"
NO_ENTRY_POINT = "module-entry-point: does not export PyInit__e"


@pytest.mark.parametrize(
    ("binary", "code", "finding"),
    [
        ("module", "from . import _e", ""),
        ("borrower", "from . import _e", ""),
        ("plain", CTYPES.format("_e"), ""),
        ("plain", "'''import demo._e'''  # import demo._e", ""),
        ("plain", "_e = 1\nfrom demo import _e", ""),
        ("hidden", "from . import _e", f"error {NO_ENTRY_POINT}, so demo/__init__.py cannot"),
        ("hidden", "from ._e import (\n  value as v)", f"error {NO_ENTRY_POINT}"),
        ("hidden", "from . import _e as _e", f"error {NO_ENTRY_POINT}"),
        ("hidden", "from . import (  # a)\n  __name__,\n  _e,\n)", f"error {NO_ENTRY_POINT}"),
        ("plain", "import os, demo._e as e", f"error {NO_ENTRY_POINT}"),
        (
            "renamed",
            "import importlib\nimportlib.import_module('demo._e')",
            f"error {NO_ENTRY_POINT}, only PyInit_other",
        ),
        ("hidden", FALLBACK.replace("_e = None", "raise"), f"error {NO_ENTRY_POINT}"),
        ("hidden", FALLBACK, f"warning {NO_ENTRY_POINT}"),
        ("hidden", "", f"warning {NO_ENTRY_POINT}"),
    ],
)
def test_entry_points(tmp_path, built, binary, code, finding):
    files = {"demo/__init__.py": code, f"demo/_e{OWN_SUFFIX}": built[binary], "demo/libowner.so": built["owner"]}
    if binary != "borrower":
        del files["demo/libowner.so"]
    wheel = make_wheel(tmp_path, files, tag=LINUX_TAG)
    assert_findings(wheel, finding)
    assert imports(wheel, tmp_path) != finding.startswith("error")


@pytest.mark.parametrize(("twin", "finding"), [("_e/__init__.py", ""), ("_e.py", f"error {NO_ENTRY_POINT}")])
def test_a_library_hides_a_python_file_but_not_a_package(tmp_path, built, twin, finding):
    wheel = make_wheel(tmp_path, {**IMPORT, "demo/_e.so": built["plain"], f"demo/{twin}": ""}, tag=LINUX_TAG)
    assert_findings(wheel, finding)
    assert imports(wheel, tmp_path) == (not finding)


def test_libraries_are_judged_like_the_modules_that_load_them(tmp_path, built):
    module = extension(tmp_path / "_e.so", "", "1", built["too new"], "-Wl,-rpath,$ORIGIN")
    for severity, files in [
        ("error", {**IMPORT, "demo/_e.so": module}),
        ("error", {"demo/__init__.py": CTYPES.format("libnew")}),
        ("warning", {"demo/__init__.py": ""}),
    ]:
        files["demo/libnew.so"] = built["too new"]
        wheel = make_wheel(tmp_path, files, tag=LINUX_TAG)
        assert_findings(wheel, f"{severity} python-symbol: PyLong_AsInt")
        assert imports(wheel, tmp_path) == (severity == "warning")
        assert_findings(make_wheel(tmp_path, files, tag="cp313-cp313-linux_x86_64"))


def test_a_copy_of_a_module_for_each_python(tmp_path, built):
    def wheel(tag, *minors, **options):
        files = {f"demo/_e.cpython-3{minor}-{TRIPLE}.so": built["module"] for minor in minors}
        return make_wheel(tmp_path, {**IMPORT, **files}, tag=f"{tag}-linux_x86_64", **options)

    assert_findings(wheel("cp310-abi3", 10, 11, metadata="Requires-Python: <3.12\n"))
    assert_findings(wheel("cp310-abi3", 10, 11), "warning module-suffix: not for Python 3.12 and later")
    assert_findings(wheel("cp310-abi3", 10, 12), "error module-suffix: not for Python 3.11, 3.13 and later")
    wheelyard("publish", wheel("py3-none", 13), "--to", tmp_path / "index", code=1)
    wheelyard("publish", wheel("cp313-cp313", 13), "--to", tmp_path / "index")


def test_a_module_with_a_fallback_is_only_a_risk(tmp_path, built):
    for number, files in enumerate([{"demo/__init__.py": FALLBACK}, {**IMPORT, "demo/_e.py": ""}]):
        wheel = make_wheel(tmp_path, {**files, f"demo/_e.cpython-313-{TRIPLE}.so": built["module"]})
        assert_findings(wheel, "warning module-suffix: is only for cp313")
        assert imports(wheel, tmp_path / str(number))


def test_symbols_that_cannot_be_judged_are_unverified(tmp_path):
    module = library(tmp_path / "e.so", uses("PyList_New", "PyList_Future") + "void PyInit__e(void) {}")
    for tag, expected in [("cp320-abi3", ["PyList_Future"]), ("pp311-pypy311_pp73", ["PyList_Future", "PyList_New"])]:
        report = report_of(make_wheel(tmp_path, {"_e.so": module}, tag=f"{tag}-linux_x86_64"))
        assert (report["findings"], [entry["symbols"] for entry in report["unverified"]]) == ([], [expected])


def test_a_module_for_cpython_under_the_tag_of_pypy(tmp_path, built):
    wheel = make_wheel(tmp_path, {"_e.so": built["module"]}, tag="pp311-pypy311_pp73-linux_x86_64")
    assert_findings(wheel, "error python-symbol: PyModule_Create2, which is not in PyPy 3.11")


def test_a_symbol_from_a_patch_release(tmp_path):
    module = library(tmp_path / "e.so", uses("_PyEval_NoToolsForUnwind") + "void PyInit__e(void) {}")
    for required, finding in [(">=3.13", "warning python-symbol: first releases of Python 3.13"), (">=3.13.15", "")]:
        options = {"tag": "cp313-cp313-linux_x86_64", "metadata": f"Requires-Python: {required}\n"}
        assert_findings(make_wheel(tmp_path, {"_e.so": module}, **options), finding)


@pytest.mark.parametrize(
    ("tag", "suffix", "dll", "symbol", "finding"),
    [
        ("cp310-abi3", ".pyd", "python3.dll", "PyList_New", ""),
        ("cp310-abi3", ".pyd", "python310.dll", "PyList_New", "error python-dll: needs python310.dll"),
        ("cp310-abi3", ".cp310-win_amd64.pyd", "python3.dll", "PyList_New", "error module-suffix: only for cp310"),
        ("cp310-abi3", ".abi3.pyd", "python3.dll", "PyList_New", "error module-suffix: .abi3.pyd is unknown"),
        ("cp310-abi3", ".pyd", "python3.dll", "PyLong_AsInt", "error python-symbol: DLL of Python 3.10 to 3.12"),
        ("cp310-abi3", ".pyd", "python3.dll", "PyUnicode_New", "error python-symbol: PyUnicode_New"),
        ("cp310-abi3", ".pyd", "python3.dll", "PyErr_SetFromWindowsErr", ""),
        ("cp310-abi3", ".pyd", "python3.dll", "PyOS_BeforeFork", "error python-symbol: PyOS_BeforeFork"),
        ("cp312-cp312", ".cp312-win_amd64.pyd", "PYTHON312.DLL", "PyUnicode_New", ""),
        ("cp312-cp312", ".cp312-win32.pyd", "python312.dll", "PyList_New", "error module-suffix: is unknown"),
        ("cp312-cp312", ".pyd", "python312.dll", "_PyGen_Send", "error python-symbol: _PyGen_Send"),
        ("cp312-cp312", ".pyd", "python312_d.dll", "PyList_New", "error python-dll: python312_d.dll"),
        ("cp313-cp313t", ".cp313t-win_amd64.pyd", "python313t.dll", "PyList_New", ""),
        ("cp313-cp313t", ".pyd", "python313.dll", "PyList_New", "error python-dll: python313.dll"),
        ("cp313-cp313t", ".pyd", "python3.dll", "PyList_New", "error python-dll: python3.dll"),
        ("cp315-abi3.abi3t", ".pyd", "python3t.dll", "PyList_New", ""),
        ("cp315-abi3.abi3t", ".pyd", "python3.dll", "PyList_New", "error python-dll: cp315-abi3t is false"),
        ("cp312-abi3", ".pyd", "python3t.dll", "PyList_New", "error python-dll: python3t.dll"),
        ("py3-none", ".pyd", "python312.dll", "PyList_New", "error python-dll: python312.dll"),
    ],
)
def test_windows(tmp_path, tag, suffix, dll, symbol, finding):
    source = pe.declared(f"{symbol}()") + pe.function("PyInit__e", f"{symbol}()")
    module = pe.link(tmp_path / "e.pyd", source, pe.import_library(tmp_path, dll, [symbol]))
    assert_findings(make_wheel(tmp_path, {**IMPORT, f"demo/_e{suffix}": module}, tag=f"{tag}-win_amd64"), finding)


@pytest.mark.parametrize(
    ("tag", "suffix", "symbol", "finding"),
    [
        ("cp310-abi3", ".abi3.so", "PyList_New", ""),
        ("cp310-abi3", ".abi3.so", "PyLong_AsInt", "error python-symbol: PyLong_AsInt"),
        ("cp310-abi3", ".abi3.so", "PyUnicode_New", "warning stable-abi: PyUnicode_New"),
        ("cp310-abi3", ".abi3-darwin.so", "PyList_New", "error module-suffix: unknown to Python 3.10 to 3.14"),
        ("cp312-cp312", ".cpython-312-darwin.so", "_PyLong_AsInt", ""),
        ("cp312-cp312", ".dylib", "PyList_New", "error module-suffix: .dylib is unknown"),
        ("cp313-cp313", ".cpython-313-darwin.so", "_PyLong_AsInt", "error python-symbol: _PyLong_AsInt"),
        ("cp313-cp313t", ".abi3.so", "_Py_Dealloc", "error free-threading: for the GIL"),
        ("cp313-cp313t", ".abi3.so", "_Py_DecRefShared", ""),
    ],
)
def test_macos(tmp_path, tag, suffix, symbol, finding):
    source = macho.function("PyInit__e", f"{symbol}()")
    module = macho.link(tmp_path / "e.so", source, "-undefined", "dynamic_lookup", kind="-bundle")
    files = {**IMPORT, f"demo/_e{suffix}": module}
    assert_findings(make_wheel(tmp_path, files, tag=f"{tag}-macosx_11_0_arm64"), finding)


def test_entry_points_on_windows_and_macos(tmp_path):
    for tag, name, module in [
        (pe.TAG, "{}.pyd", pe.module(tmp_path / "other.pyd", "1")),
        (macho.TAG, "{}.so", macho.module(tmp_path / "other.so", "1")),
    ]:
        for stem, finding in [("other", ""), ("_e", f"error {NO_ENTRY_POINT}, only PyInit_other")]:
            files = {"demo/__init__.py": f"from . import {stem}", "demo/" + name.format(stem): module}
            assert_findings(make_wheel(tmp_path, files, tag=tag), finding)


@pytest.mark.parametrize(
    ("tag", "required", "admitted"),
    [
        ("cp312-cp312", ">=3.13", None),
        ("cp312-cp312", ">=3.8,!=3.12.*", None),
        ("cp312-abi3", "<3.12", None),
        ("py3-none", "<3", None),
        ("py2-none", ">=3.6", None),
        ("pp310-pypy310_pp73", ">=3.11", None),
        ("cp312-cp312", ">=3.12.1", "3.12.1"),
        ("cp38-abi3", ">=3.12", "3.12.1"),
        ("py2.py3-none", ">=3.6", "3.12.1"),
        ("py2.py3-none", "<3", "2.7.18"),
    ],
)
def test_requires_python_must_admit_a_python_of_the_tag(tmp_path, tag, required, admitted):
    wheel = make_wheel(tmp_path, {}, tag=f"{tag}-linux_x86_64", metadata=f"Requires-Python: {required}\n")
    assert_findings(wheel, "" if admitted else "error requires-python: excludes every Python")
    if tag == "cp312-cp312":
        pip = [sys.executable, "-m", "pip", "download", "--no-index", "--no-deps", "-d", tmp_path / "out"]
        result = run(*pip, "--python-version=3.12.1", wheel, code=0 if admitted else 1)
        assert admitted or "requires a different Python" in result.stderr


def test_a_tag_that_no_python_accepts(tmp_path):
    real = set()
    for minor, abi in [(7, "cp37m"), (12, "cp312"), (13, "cp313"), (13, "cp313t"), (15, "cp315t")]:
        real.update(tags.cpython_tags((3, minor), [abi], ["linux_x86_64"]))
        real.update(tags.compatible_tags((3, minor), f"cp3{minor}", ["linux_x86_64"]))
    pairs = "cp313-cp313t cp313t-cp313t cp312-cp313 cp312-cp312m cp37-cp37m cp312-cp312t py3-abi3 cp3-abi3 cp39-abi3"
    for tag in [*(f"{pair}-linux_x86_64" for pair in pairs.split()), "cp39-abi3-any", "cp312-none-any"]:
        finding = "" if tags.parse_tag(tag) & real else "error python-tag: no Python accepts"
        assert_findings(make_wheel(tmp_path, {}, tag=tag), finding)


def test_bytecode_without_its_source(tmp_path):
    (tmp_path / "e.py").write_text("")
    own = Path(py_compile.compile(tmp_path / "e.py", tmp_path / "e.pyc")).read_bytes()
    of_3_10 = (3439).to_bytes(2, "little") + own[2:]
    own_tag = f"cp3{MINOR}-none-any"
    for number, (tag, files, finding) in enumerate(
        [
            (own_tag, {**IMPORT, "demo/_e.pyc": own}, ""),
            (own_tag, {**IMPORT, "demo/_e.pyc": of_3_10}, "error python-bytecode: for Python 3.10"),
            (own_tag, {"demo/__init__.pyc": of_3_10}, "error python-bytecode: for Python 3.10"),
            (own_tag, {**IMPORT, "demo/_e.pyc": of_3_10, "demo/_e.py": ""}, ""),
            (own_tag, {"demo/__init__.py": "", "demo/case.pyc": of_3_10}, "warning python-bytecode: for Python 3.10"),
        ]
    ):
        wheel = make_wheel(tmp_path, files, tag=tag)
        assert_findings(wheel, finding)
        assert imports(wheel, tmp_path / str(number)) != finding.startswith("error")
    wheel = make_wheel(tmp_path, {**IMPORT, "demo/_e.pyc": own}, tag="py3-none-any")
    assert_findings(wheel, f"error python-bytecode: for Python 3.{MINOR}, but the tag py3-none promises")


def test_a_hidden_entry_point_is_not_excused_by_an_absent_library(tmp_path):
    (tmp_path / "hide").write_text("{ local: *; };")
    for name in ("libcuda.so.1", "libsdk.so"):
        absent = library(tmp_path / name, "")
        module = extension(tmp_path / "_e.so", "", "1", absent, f"-Wl,--version-script={tmp_path / 'hide'}")
        wheel = make_wheel(tmp_path, {**IMPORT, "demo/_e.so": module}, tag=LINUX_TAG)
        findings = report_of(wheel, "--provided", "libsdk.so")["findings"]
        assert [(each["severity"], each["rule"]) for each in findings] == [("error", "module-entry-point")]


def test_a_compiled_package_without_its_entry_point(tmp_path, built):
    wheel = make_wheel(tmp_path, {"demo/__init__.so": built["hidden"]}, tag=LINUX_TAG)
    assert not imports(wheel, tmp_path)
    assert_findings(wheel, "error module-entry-point: does not export PyInit_demo")


def test_a_platform_that_no_python_accepts(tmp_path):
    macos = {tag for arch in ("arm64", "x86_64") for tag in tags.mac_platforms((26, 0), arch)}
    on_macos = "11_0_arm64 11_3_arm64 10_9_arm64 10_9_universal2 10_6_intel 14_2_x86_64 11_0_aarch64"
    cases = {f"macosx_{end}": f"macosx_{end}" in macos for end in on_macos.split()}
    right = "manylinux1_i686 manylinux_2_39_riscv64 musllinux_1_2_armv7l win32 manylinux_2_5_s390x.manylinux2014_s390x"
    wrong = "manylinux_2_28_amd64 manylinux2_28_x86_64 manylinux_x86_64 manylinux2010_aarch64 linux_arm64 win_x86_64"
    cases |= dict.fromkeys(right.split(), True) | dict.fromkeys(wrong.split(), False)
    for platform, is_accepted in cases.items():
        wheel = make_wheel(tmp_path, {}, tag=f"py3-none-{platform}")
        assert_findings(wheel, "" if is_accepted else f"error python-tag: no Python accepts the platform {platform}")
