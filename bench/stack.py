"""What a CUDA extension of PyPI's torch costs outside the compiler, beside an earlier wheelyard.

`./dev bench stack EARLIER_PROGRAM [uv] [pip]`

ccache serves every compile. It needs 20 GB of disk.
"""

from __future__ import annotations

import resource
import sys
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from bench.timing import print_heading, print_row

extension = import_module("support.cuda_extension")
programs = import_module("support.programs")

Cost = tuple[float, float]  # processor seconds, and megabytes written


def cost_of(program: Path, folder: Path, variables: Mapping[str, object]) -> Cost:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    programs.run(program, "run", cwd=folder, env=variables, timeout=None)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, (after.ru_oublock - before.ru_oublock) * 512 / 1e6


def costs_of(program: Path, installer: str) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        stack = extension.cuda_stack(Path(folder), installer)
        variables = stack.env | {"WHEELYARD_CACHE_DIR": Path(folder, "cache")}
        if program != programs.PROGRAM:
            # Otherwise it bundles them, and is timed on other work.
            stack.file(extension.STACK.replace('"libcuda.so*"', '"libcuda.so*", "libcudart.so*", "libcublas*"'))
        costs = {"The first run": cost_of(program, stack.root, variables)}
        extension.edit_one_line(stack)
        costs["One line of Python edited"] = cost_of(program, stack.root, variables)
        costs["Nothing changed"] = sorted(cost_of(program, stack.root, variables) for _ in range(3))[1]
        return costs


def main(argv: list[str]) -> None:
    if not argv or not set(argv[1:]) <= {"uv", "pip"}:
        sys.exit(__doc__)
    print_heading("Work", "Processor time", "Written", "The earlier program", "Written", "Times less")
    for installer in argv[1:] or ["uv", "pip"]:
        ours, earlier = (costs_of(program, installer) for program in (programs.PROGRAM, Path(argv[0]).resolve()))
        for work, (seconds, written) in ours.items():
            their_seconds, their_written = earlier[work]
            figures = f"{seconds:.2f} s", f"{written:.0f} MB", f"{their_seconds:.2f} s", f"{their_written:.0f} MB"
            print_row(f"{work}, with {installer}", *figures, f"{their_seconds / seconds:.1f}x")
