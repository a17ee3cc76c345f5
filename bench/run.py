"""What running a stack costs beyond its builds: planning, a cached rerun, and the overhead for each wheel.

`./dev bench run [plan] [rerun] [overhead]`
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
stacks = import_module("support.stacks")

RUNS = 5

# The same work by hand: an isolated PEP 517 build, a repair, a fresh environment, an installation and an import.
BY_HAND = """
rm -rf dist fixed venv
python -m build --wheel --outdir dist a
auditwheel repair --wheel-dir fixed dist/*.whl
python -m venv venv
venv/bin/pip install --disable-pip-version-check fixed/*.whl
venv/bin/python -c 'import a'
"""


def show(label: str, timing: Timing, peer: Timing | None = None) -> None:
    ratio = f"{peer.seconds / timing.seconds:.1f}x" if peer else ""
    print_row(label, f"{timing.seconds:.2f} s", f"{timing.cpu_seconds:.2f} s", ratio)


def without_uv() -> dict[str, object]:
    return {"PATH": ":".join(part for part in os.environ["PATH"].split(":") if not Path(part, "uv").exists())}


def plan(folder: Path) -> None:
    stack = stacks.Stack(folder)
    variants = [f"v{number}" for number in range(20)]
    lines = [
        f'matrix.platform = ["{stacks.PLATFORM}", "manylinux_s390x", "musllinux_x86_64", "win_amd64", "macosx_arm64"]',
        'matrix.python = ["3.10", "3.11", "3.12", "3.13", "3.14"]',
        f"matrix.variant = {variants}",
        'local-version = "{variant}"',
        'env.DEVICE = "{variant}"',
    ]
    for number in range(20):
        stack.package(f"p{number}")
        needs = [f"p{number // 2}"] if number else []
        lines.append(f'package.p{number} = {{ path = "p{number}", needs = {needs} }}')
    stack.file("\n".join(lines))
    command = [programs.PROGRAM, "plan", "-f", folder]
    show("plan: 20 packages, 500 cells, 100 of them for this machine", measure(command, RUNS))
    show("the same with --json", measure([*command, "--json"], RUNS))


def rerun(folder: Path) -> None:
    left_out = shutil.ignore_patterns(".wheelyard", "wheelhouse")
    shutil.copytree(programs.ROOT / "examples/demo", folder, ignore=left_out)
    command = [programs.PROGRAM, "run", "-f", folder, "--only", "*-cpu"]
    show("the demo's cpu variant, from nothing", time_once(command))
    show("the same, cached", measure(command, RUNS))


def overhead(folder: Path) -> None:
    stack = stacks.Stack(folder)
    stack.native_package("a", "int a(void) { return 1; }")
    stack.file('package.a = { path = "a", test.imports = ["a"] }')
    script = 'cd "$1"; ' + BY_HAND.replace("python -m", '"$2" -m')
    peer = measure(["sh", "-ec", script, "-", folder, sys.executable], RUNS)
    show("one tiny wheel by hand: build, auditwheel, venv and pip", peer)
    from_nothing = 'rm -rf "$1/.wheelyard" "$WHEELYARD_CACHE_DIR/v1"; exec "$0" run -f "$1"'
    command = ["sh", "-ec", from_nothing, programs.PROGRAM, folder]
    show("wheelyard run, with uv", measure(command, RUNS), peer)
    show("wheelyard run, with venv and pip", measure(command, RUNS, without_uv()), peer)


def main(argv: list[str]) -> None:
    parts: dict[str, Callable[[Path], None]] = {"plan": plan, "rerun": rerun, "overhead": overhead}
    if not set(argv) <= set(parts):
        sys.exit(__doc__)
    print_heading("Work", "Time", "Processor time", "Faster than by hand")
    for name in argv or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WHEELYARD_CACHE_DIR"] = f"{folder}/cache"
            parts[name](Path(folder, "stack"))
