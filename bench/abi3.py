"""Times `check`, with all its rules, beside abi3audit on published abi3 wheels."""

from __future__ import annotations

import argparse
import tempfile

from support.programs import PROGRAM
from support.python_wheels import STABLE_ABI, download

from bench.timing import measure, print_heading, print_row


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench abi3", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each tool; the median counts")
    runs = parser.parse_args(argv).runs
    wheels = [download(*release) for release in STABLE_ABI]
    jobs = {f"{name}, {platform}": [wheel] for (name, _, platform), wheel in zip(STABLE_ABI, wheels, strict=True)}
    print_heading("Wheels", "wheelyard", "abi3audit", "Ratio", "Peak memory", "abi3audit's")
    with tempfile.TemporaryDirectory() as cache:
        for title, paths in {**jobs, "All in one command": wheels}.items():
            ours = measure([PROGRAM, "check", "--strict", *paths], runs)
            theirs = measure(["abi3audit", "--strict", *paths], runs, {"XDG_CACHE_HOME": cache})
            times = f"{ours.seconds * 1000:.0f} ms", f"{theirs.seconds * 1000:.0f} ms"
            memory = f"{ours.peak_mb:.0f} MB", f"{theirs.peak_mb:.0f} MB"
            print_row(title, *times, f"**{theirs.seconds / ours.seconds:.1f}x**", *memory)
