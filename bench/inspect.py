"""Times `inspect` on PyTorch, beside unzip followed by cuobjdump on each library."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from support import real
from support.device import cuobjdump
from support.programs import PROGRAM

from bench.timing import measure, print_heading, print_row

# cuobjdump fails on a library that has no device code, so its listing shows whether it worked.
PEER = """
unzip -q "$1" -d "$2" || exit
find "$2" -type f \\( -name '*.so' -o -name '*.so.*' \\) -exec "$3" -all {} \\; >"$2/listing" 2>&1
grep -q '^arch = ' "$2/listing"
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench inspect", description=__doc__)
    parser.add_argument("wheel", nargs="?", type=Path, help="a Linux wheel with CUDA code, in place of torch 2.14.1")
    parser.add_argument("--runs", type=int, default=3, help="of wheelyard; the peer runs once")
    options = parser.parse_args(argv)
    wheel = options.wheel or real.download("torch==2.14.1")
    ours = measure([PROGRAM, "inspect", wheel], options.runs)
    with tempfile.TemporaryDirectory() as work:
        theirs = measure(["sh", "-c", PEER, "sh", wheel, work, cuobjdump()], 1)
    print_heading("Wheel", "Tool", "Time", "CPU time", "Ratio", "Peak memory")
    for name, timing, ratio in (
        ("wheelyard inspect", ours, ""),
        ("unzip, then cuobjdump", theirs, f"**{theirs.seconds / ours.seconds:.1f}x**"),
    ):
        times = f"{timing.seconds:.2f} s", f"{timing.cpu_seconds:.2f} s"
        print_row(" ".join(wheel.name.split("-")[:2]), name, *times, ratio, f"{timing.peak_mb:.0f} MB")
