"""What running a stack costs beyond its builds: planning, a cached rerun, and the overhead for each wheel.

`./dev bench run [plan] [rerun] [checkout] [overhead]`
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from bench.timing import Timing, measure, print_heading, print_row, time_once

programs = import_module("support.programs")
real = import_module("support.real")
stacks = import_module("support.stacks")

RUNS = 5

EXTENSION = {
    "pyproject.toml": """
        build-system = { requires = ["setuptools"], build-backend = "setuptools.build_meta" }
        project = { name = "a", version = "1.0" }
    """,
    "setup.py": """
        from setuptools import Extension, setup
        setup(ext_modules=[Extension("a", ["a.c"], libraries=["ffi"])])
    """,
    "a.c": """
        #include <Python.h>
        #include <ffi.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "a"};
        PyMODINIT_FUNC PyInit_a(void) { return ffi_type_sint32.size == 4 ? PyModule_Create(&module) : NULL; }
    """,
}

# Each script starts in a fresh copy of the project. $TOOLS is the Python that has build, auditwheel and setuptools.
THE_WORK_ITSELF = """
"$TOOLS" -c 'from setuptools import build_meta; build_meta.build_wheel("dist")'
cd build/lib.*; python3 -c 'import a'
"""
BY_HAND = """
"$TOOLS" -m build --wheel --outdir dist .
"$TOOLS" -m auditwheel repair --wheel-dir fixed dist/*.whl
python3 -m venv venv
venv/bin/pip install fixed/*.whl
venv/bin/python -c 'import a'
"""
BY_HAND_WITH_UV = """
uv build --wheel --python python3 --out-dir dist .
"$TOOLS" -m auditwheel repair --wheel-dir fixed dist/*.whl
uv venv --python python3 venv
uv pip install --python venv/bin/python fixed/*.whl
venv/bin/python -c 'import a'
"""
# Like the others, it keeps what its installer has cached, and neither a wheel nor an answer about requirements.
BY_WHEELYARD = """
rm -rf "$WHEELYARD_CACHE_DIR/v1" "$WHEELYARD_CACHE_DIR/resolutions"
"$PROGRAM" run
test -e wheelhouse/a-1.0-*manylinux*.whl
"""


def show(label: str, timing: Timing, *more: str) -> None:
    print_row(label, f"{timing.seconds:.2f} s", f"{timing.cpu_seconds:.2f} s", *more)


def plan(folder: Path) -> None:
    stack = stacks.Stack(folder)
    packages = []
    for number in range(20):
        stack.package(f"p{number}")
        needs = [f"p{number // 2}"] if number else []
        packages.append(f'package.p{number} = {{ path = "p{number}", needs = {needs} }}')
    others = ["manylinux_s390x", "musllinux_x86_64", "win_amd64", "macosx_arm64"]
    print_heading("Planning 20 packages in 500 cells", "Time", "Processor time")
    for label, platforms in {
        "Five platforms": [stacks.PLATFORM, *others],
        "All for this machine": [stacks.PLATFORM],
    }.items():
        settings = [
            f"matrix.platform = {platforms}",
            'matrix.python = ["3.10", "3.11", "3.12", "3.13", "3.14"]',
            f"matrix.variant = {[f'v{number}' for number in range(100 // len(platforms))]}",
            'local-version = "{variant}"',
            'env.DEVICE = "{variant}"',
        ]
        stack.file("\n".join(settings + packages))
        # Into a file: reading 20 MB from a pipe would be this script's time.
        command = ["sh", "-c", 'exec "$@" >"$0"', folder.parent / "plan", programs.PROGRAM, "plan", "-f", folder]
        show(label, measure(command, RUNS))
        show(f"{label}, `--json`", measure([*command, "--json"], RUNS))


def rerun(folder: Path) -> None:
    left_out = shutil.ignore_patterns(".wheelyard", "wheelhouse")
    shutil.copytree(programs.ROOT / "examples/demo", folder, ignore=left_out)
    command = [programs.PROGRAM, "run", "-f", folder, "--only", "*-cpu"]
    print_heading("The demo's cpu variant", "Time", "Processor time")
    show("From nothing", time_once(command))
    show("Cached", measure(command, RUNS))


def checkout(folder: Path) -> None:
    stack = stacks.Stack(folder)
    source = stack.package("p")
    for number in range(100_000):
        stacks.write(source / f"src/{number // 1000}/{number // 50}/{number}.c", f"int f{number};\n" * 100)
    stacks.commit_all(source)
    stack.file('package.p.path = "p"')
    command = [programs.PROGRAM, "run", "-f", folder]
    print_heading("A checkout of 100,000 files", "Time", "Processor time")
    show("The first run", time_once(command))
    show("A run with no change", measure(command, RUNS))
    show("`plan`", measure([programs.PROGRAM, "plan", "-f", folder], RUNS))
    show("`git status`", measure(["git", "-C", source, "status"], RUNS))


def overhead(folder: Path) -> None:
    """The overhead is the time beyond the back end's build and one import, which every way has to do."""
    for name, text in EXTENSION.items():
        stacks.write(folder / "project" / name, text)
    stacks.Stack(folder / "project").file('package.a = { path = ".", test.imports = ["a"] }')
    tools = Path(sys.executable).parent
    for path, target in {
        "bin/python3": Path(sys.executable).resolve(),
        "bin/patchelf": tools / "patchelf",
        "uv/uv": tools / "uv",
    }.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).symlink_to(target)
    # One Python for all, and no network.
    index = real.download("setuptools").parent
    variables = {"TOOLS": sys.executable, "PROGRAM": programs.PROGRAM, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": index, "UV_OFFLINE": "1", "UV_FIND_LINKS": index}
    variables |= {"UV_CACHE_DIR": folder / "uv-cache", "PIP_CACHE_DIR": folder / "pip-cache"}

    def timed(script: str, with_uv: bool = False) -> Timing:
        path = f"{folder}/bin:{f'{folder}/uv:' * with_uv}/usr/bin:/bin"
        fresh = 'cd "$0"; rm -rf copy; cp -r project copy; cd copy'
        return measure(["sh", "-ec", fresh + script, folder], RUNS, variables | {"PATH": path})

    print_heading("One extension: built, repaired, tested", "Time", "Processor time", "Overhead", "Below by hand")
    work = timed(THE_WORK_ITSELF)
    show("The back end and one import alone", work, "", "")
    by_hand = timed(BY_HAND)
    for label, timing in {
        "By hand: build, auditwheel, venv and pip": by_hand,
        "By hand: auditwheel and uv": timed(BY_HAND_WITH_UV, with_uv=True),
        "`wheelyard run` with pip": timed(BY_WHEELYARD),
        "`wheelyard run` with uv": timed(BY_WHEELYARD, with_uv=True),
    }.items():
        extra = timing.seconds - work.seconds
        show(label, timing, f"{extra:.2f} s", f"{(by_hand.seconds - work.seconds) / extra:.1f}x")


def main(argv: list[str]) -> None:
    parts: dict[str, Callable[[Path], None]] = {
        "plan": plan,
        "rerun": rerun,
        "checkout": checkout,
        "overhead": overhead,
    }
    if not set(argv) <= set(parts):
        sys.exit(__doc__)
    for name in argv or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WHEELYARD_CACHE_DIR"] = f"{folder}/cache"
            parts[name](Path(folder, "stack"))
        print()
