"""wheelyard.exe runs Windows cells under Wine, with Windows CPython, cmd and a compiler for Windows."""

import json
import shutil
import time
import zipfile
from pathlib import Path

import pytest
from support import pe
from support.programs import run, wheelyard
from support.stacks import write
from support.wheels import make_wheel, members
from support.wine import WINDOWS_CELL, WindowsStack, windows_bash, windows_gcc, windows_path, windows_python

EXTENSION = """\
#include <Python.h>
int core(void);
int vendor(void);
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext"};
PyMODINIT_FUNC PyInit_ext(void) {
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", core() + vendor());
  return module;
}
"""


@pytest.fixture
def stack(tmp_path, wine):
    return WindowsStack(tmp_path / "pile à (tester) 🛞", wine)


def test_a_stack_is_built_repaired_checked_tested_and_indexed(stack, wine, tmp_path):
    write(stack.root / "sdk/activate.bat", f"@echo off\nset PATH={windows_path(windows_gcc())};%PATH%\nset SDK=40\n")
    core = stack.package("core", script="gcc -shared core.c -DVALUE=%SDK% -o files/core/core.dll", kind="native")
    write(core / "core.c", pe.function("core", "VALUE"))
    python = windows_path(windows_python())
    link = f"gcc -shared -DMS_WIN64 -I{python}/include ext.c core.dll built/vendor.dll {python}/python312.dll"
    # This gcc cannot name a file beyond its code page.
    top = stack.package("top", script=rf'copy "%SITE%\core\core.dll" . && {link} -o files/top/ext.pyd', kind="native")
    write(top / "ext.c", EXTENSION)
    write(top / "vendor.c", pe.function("vendor", "2"))
    write(top / "check.py", "import top.ext\nprint('the value is', top.ext.value)\n")
    stack.file(r"""
        [matrix]
        platform = ["win_amd64", "manylinux_x86_64", "macosx_arm64"]
        python = ["3.12"]

        [build]
        activate = ['sdk\activate.bat']

        [package.core]
        path = "core"

        [package.top]
        path = "top"
        needs = ["core"]
        library-paths = ["{source}/built"]
        build.before = "mkdir built\ngcc -shared vendor.c -o built/vendor.dll"
        test = { imports = ["top.ext"], command = 'python {source}\check.py' }

        [publish.local]
        to = "index"
        """)
    # The lock of a CI run is made on Linux.
    wheelyard("lock", cwd=stack.root)
    output = stack.run("--lock", "wheelyard.lock", "--publish", "--channel", "dev").stdout
    assert "it needs Linux" in output and "it needs macOS" in output
    assert "the value is 42" in stack.log("top/test")
    assert stack.step("top/check")["state"] == "passed"

    wheel = zipfile.ZipFile(stack.wheel("top"))
    assert [Path(name).name.split("-")[0] for name in wheel.namelist() if name.endswith(".dll")] == ["vendor"]
    assert "Requires-Dist: core==1.0" in wheel.read("top-1.0.dist-info/METADATA").decode()
    stack.run("--lock", "wheelyard.lock")
    assert stack.did() == []

    wheelyard("index", "verify", stack.root / "index")
    shutil.rmtree(stack.root / ".wheelyard")
    site, index = windows_path(tmp_path / "site"), "file:///Z:" + (stack.root / "index").as_uri()[len("file://") :]
    python = windows_python() / "python.exe"
    pip = windows_path(next(windows_python().glob("Lib/ensurepip/_bundled/pip-*.whl")) / "pip")
    wine(python, "-Xutf8", pip, "--isolated", "install", "--index-url", index, "--target", site, "top")
    assert "is 42" in wine(python, windows_path(top / "check.py"), env={"PYTHONPATH": site}).stdout


@pytest.mark.parametrize(
    "failure", ['python -c "exit(3)"', 'python -c "exit(3)" | python -c "input()"', "fails.bat", "no-such-program"]
)
def test_a_cmd_script_stops_at_its_first_error(stack, failure):
    folder = stack.package("a")
    write(folder / "passes.bat", "@echo first\n")
    write(folder / "fails.bat", "@exit /b 3\n")
    script = f"passes.bat\necho second\n{failure}\necho %OS%"
    stack.file(f"[package.a]\npath = 'a'\nbuild.before = {json.dumps(script)}")
    stack.run(code=1)
    lines = stack.log("a/build").splitlines()
    assert "first" in lines and "second" in lines and "Windows_NT" not in lines


def test_a_placeholder_stays_data_in_cmd(tmp_path, wine):
    stack = WindowsStack(tmp_path / "a & echo b ^ !OS! é", wine)
    write(stack.package("a") / "show.py", "import sys\nprint('got', ascii(sys.argv[1:]))\n")
    stack.file("""[package.a]\npath = 'a'\nbuild.before = 'python show.py {root} "x {root} y" {python}'""")
    stack.run("--stage", "build")
    root = windows_path(stack.root)
    assert f"got {[root, f'x {root} y', '3.12']!a}" in stack.log("a/build")


def test_a_step_runs_in_bash(stack):
    stack.env["WINEPATH"] += ";" + windows_path(windows_bash())
    stack.package("a")
    script = "printf 'got <%s>\\n' {root}\nfalse\necho went $((1 + 1)) far"
    stack.file(f"[package.a]\npath = 'a'\nbuild = {{ shell = 'bash', before = {json.dumps(script)} }}")
    assert "build.before exited with code 1" in stack.run(code=1).stderr
    assert f"got <{windows_path(stack.root)}>" in stack.log("a/build") and "went 2 far" not in stack.log("a/build")


def test_visual_studio_is_chosen_for_each_cell(stack, tmp_path):
    studios = {"16.11.5": tmp_path / "VS 2019", "17.9.2": tmp_path / "VS 2022"}
    for version, folder in studios.items():
        write(folder / "VC/Auxiliary/Build/vcvarsall.bat", f"@set STUDIO={version} %*\n")
    answer = [{"installationVersion": key, "installationPath": windows_path(path)} for key, path in studios.items()]
    source = f"#include <stdio.h>\nint main(void) {{ return puts({json.dumps(json.dumps(answer))}) < 0; }}"
    run("x86_64-w64-mingw32-gcc", "-xc", "-", "-o", tmp_path / "vswhere.exe", input=source)
    stack.env["WINEPATH"] += ";" + windows_path(tmp_path)
    stack.package("a", kind="native")
    stack.file("""
        [matrix]
        variant = ["cpu", "xpu"]

        [package.a]
        path = "a"
        build = { visual-studio = "2019", before = "echo with %STUDIO%." }

        [[override]]
        select = "*-xpu"
        build = { visual-studio = "2022", msvc-toolset = "14.38" }
        """)
    stack.run("--stage", "build")
    assert "with 16.11.5 amd64." in stack.log("a/build", WINDOWS_CELL + "-cpu").replace(" .", ".")
    assert "with 17.9.2 amd64 -vcvars_ver=14.38" in stack.log("a/build", WINDOWS_CELL + "-xpu")
    refusal = stack.run("--set", "build.visual-studio='2017'", code=1).stderr
    assert "no Visual Studio 2017" in refusal and "found: 17.9.2" in refusal


BEATING = """\
import subprocess, sys, time
if len(sys.argv) == 2:
    subprocess.run([sys.executable, *sys.argv, "child"])
while True:
    with open(sys.argv[1] + "/beats", "a") as file:
        file.write(".")
    time.sleep(0.05)
"""


def beats_on(stack):
    before = (stack.root / "beats").read_text()
    time.sleep(1)
    return (stack.root / "beats").read_text() != before


def test_a_time_limit_ends_the_whole_tree(stack):
    write(stack.package("a") / "beat.py", BEATING)
    stack.file("[package.a]\npath = 'a'\nbuild = { before = 'python beat.py {root}', timeout = '10s' }")
    assert "time limit" in stack.run(code=1).stderr
    assert not beats_on(stack)


def test_a_second_run_waits_and_a_killed_one_leaves_nothing_running(stack):
    write(stack.package("a") / "beat.py", BEATING)
    stack.file("[package.a]\npath = 'a'\nbuild.before = 'python beat.py {root}'")
    with stack.start("run") as first:
        while not (stack.root / "beats").exists():
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.1)
        with stack.start("run", "--set", "package.a.build.before='echo'") as second:
            assert "waiting" in second.stderr.readline()
            assert beats_on(stack)
            first.kill()
            assert second.wait(300) == 0, second.stderr.read()
    assert not beats_on(stack)
    assert stack.wheels() == ["a-1.0-py3-none-any.whl"]


def test_long_paths_are_read_written_and_replaced(stack):
    deep = Path(*["dossier très long " + "x" * 40] * 6)
    library = pe.library(stack.root / "bin/a.dll", "42")
    files = {"demo/__init__.py": "", "demo/e.pyd": pe.module(stack.root / "e.pyd", "a()", library)}
    wheel = make_wheel(stack.root / deep, files, tag=pe.TAG)
    wheelyard("repair", wheel, "-w", stack.root / "linux", "--add-path", library.parent)
    for _ in range(2):
        stack.wheelyard("repair", windows_path(wheel), "-w", deep / "out", "--add-path", windows_path(library.parent))
    assert [path.name for path in (stack.root / deep / "out").iterdir()] == [wheel.name]
    assert members(stack.root / deep / "out" / wheel.name) == members(stack.root / "linux" / wheel.name)


def test_init_carries_cibuildwheels_scripts_over_as_cmd(stack):
    stack.package("a", folder=stack.root, kind="native")
    write(stack.root / "tests/deep/check.py", "print('checked with', open('data/b.txt').read())")
    write(stack.root / "data/a.txt", "the copy")
    with (stack.root / "pyproject.toml").open("a") as project:
        project.write(r"""
            [tool.cibuildwheel]
            build = "cp312-win_amd64"
            before-build = ["echo one", "echo two"]
            before-test = 'copy data\a.txt data\b.txt'
            test-sources = ["tests", "data/b.txt"]
            test-command = ["if exist recipe.json exit /b 9", 'python tests\deep\check.py']
            """)
    stack.wheelyard("init")
    stack.run("--set=build.python-from=host")
    assert "checked with the copy" in stack.log("a/test")
