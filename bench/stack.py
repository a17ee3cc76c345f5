"""What a CUDA extension of PyPI's torch costs outside the compiler, beside an earlier wheelyard.

`./dev bench stack EARLIER_PROGRAM`

ccache serves every compile, but for those of the very first run on a machine. It needs 20 GB of disk.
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
    if len(argv) != 1:
        sys.exit(__doc__)
    ours, earlier = programs.PROGRAM, Path(argv[0]).resolve()
    columns = [costs_of(ours, "uv"), costs_of(ours, "pip"), costs_of(earlier, "uv")]
    print_heading("Work", "With uv", "With pip", "The earlier program, with uv", "Times less, with uv")
    for work in columns[0]:
        costs = [column[work] for column in columns]
        figures = (f"{seconds:.2f} s; {written:.0f} MB written" for seconds, written in costs)
        print_row(work, *figures, f"{costs[2][0] / costs[0][0]:.1f}x")
