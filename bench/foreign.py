"""Times `repair` on PyTorch's Windows and macOS libraries, beside delvewheel and repairwheel."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from support.foreign_wheels import MACOS, WINDOWS, torch_unbundled
from support.programs import PROGRAM, wheelyard
from support.wheels import only_wheel

from bench.timing import measure, print_heading, print_row


def compare(title: str, ours: list[object], peer: list[object], out: Path, runs: int, provided: list[str]) -> None:
    theirs = measure(peer, 1, output=out)
    their_size = only_wheel(out).stat().st_size
    timing = measure(ours, runs, output=out)
    wheelyard("check", only_wheel(out), *provided)
    for name, result, size, ratio in (
        ("wheelyard", timing, only_wheel(out).stat().st_size, ""),
        (peer[0], theirs, their_size, f"**{theirs.seconds / timing.seconds:.1f}x**"),
    ):
        times = f"{result.seconds:.2f} s", f"{result.cpu_seconds:.2f} s"
        print_row(title, name, *times, ratio, f"{result.peak_mb:.0f} MB", f"{size:,}")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench foreign", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of wheelyard; a peer runs once")
    runs = parser.parse_args(argv).runs
    print_heading("Work", "Tool", "Time", "CPU time", "Ratio", "Peak memory", "Output bytes")
    with tempfile.TemporaryDirectory() as work:
        out = Path(work) / "out"
        wheel, libraries = torch_unbundled(WINDOWS)
        runtime = ["msvcp140*.dll", "vcruntime140_threads.dll"]
        flags: list[object] = ["repair", wheel, "-w", out, "--add-path", libraries, "--exclude", ":".join(runtime)]
        flags += ["--ignore-existing", "--with-mangle"]
        provided = [f"--provided={pattern}" for pattern in runtime]
        compare("PyTorch's DLLs", [PROGRAM, *flags], ["delvewheel", *flags], out, runs, provided)

        wheel, libraries = torch_unbundled(MACOS)
        ours: list[object] = [PROGRAM, "repair", wheel, "-w", out, "--ldpaths", libraries]
        compare("PyTorch's dylibs", ours, ["repairwheel", wheel, "-o", out, "-l", libraries], out, runs, [])
