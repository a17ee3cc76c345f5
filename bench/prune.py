"""Times `edit --keep-targets` on PyTorch, beside inflating and deflating the libraries that it changes."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import real
from support.programs import PROGRAM
from support.pruning import keep_targets

from bench.timing import measure, print_heading, print_row

PIECE_SIZE = 2 << 20


def inflate_and_deflate(wheel: str, names: list[str]) -> None:
    """On all cores as pigz would, with zlib at level 6. It writes nothing, and hashes nothing but the CRC."""
    with zipfile.ZipFile(wheel) as archive, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = []
        for name in names:
            with archive.open(name) as member:
                while piece := member.read(PIECE_SIZE):
                    jobs.append(pool.submit(lambda content: len(zlib.compress(content, 6)), piece))
        print(sum(job.result() for job in jobs))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench prune", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of wheelyard; the others run once")
    parser.add_argument("--targets", default="sm_90")
    parser.add_argument("--requirement", default="torch==2.14.1")
    arguments = parser.parse_args(argv)
    full = real.download(arguments.requirement)
    with tempfile.TemporaryDirectory() as work:
        out = Path(work)
        slim, report = keep_targets(full, arguments.targets, out)
        changed = [name for name, file in report.items() if file["dropped_bytes"] > 0]
        print(f"{full.name}: {full.stat().st_size:,} -> {slim.stat().st_size:,} bytes, {len(changed)} files changed\n")
        ours = measure([PROGRAM, "edit", full, "-w", out, "--keep-targets", arguments.targets], arguments.runs)
        timings = {"wheelyard edit --keep-targets": ours}
        for title, wheel in (("as they were", full), ("as pruned", slim)):
            command = [sys.executable, "-m", "bench.prune", wheel, *changed]
            timings[f"Inflating and deflating the changed libraries, {title}"] = measure(command, 1)
    print_heading("Work", "Time", "CPU time", "Ratio", "Peak memory")
    for title, timing in timings.items():
        ratio = "" if timing is ours else f"**{timing.seconds / ours.seconds:.1f}x**"
        print_row(title, f"{timing.seconds:.2f} s", f"{timing.cpu_seconds:.2f} s", ratio, f"{timing.peak_mb:.0f} MB")


if __name__ == "__main__":
    inflate_and_deflate(sys.argv[1], sys.argv[2:])
