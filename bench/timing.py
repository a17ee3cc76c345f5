"""Timing whole processes, side by side."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# No benchmark uses the user's cache. This one is emptied before each timed run, so a benchmark of a warm cache names
# another.
COLD_CACHE = tempfile.TemporaryDirectory()
os.environ["WHEELYARD_CACHE_DIR"] = f"{COLD_CACHE.name}/cache"


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process


def time_once(command: Sequence[object], env: Mapping[str, object] | None = None) -> Timing:
    """GNU time reports the memory: a child forked from this process would inherit its peak."""
    shutil.rmtree(f"{COLD_CACHE.name}/cache", ignore_errors=True)
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
    with tempfile.NamedTemporaryFile("r") as usage:
        words = ["time", "-o", usage.name, "-f", "%M", *map(str, command)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        start = time.perf_counter()
        result = subprocess.run(words, env=variables, capture_output=True, text=True, errors="replace", check=False)
        seconds = time.perf_counter() - start
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if result.returncode != 0:
            raise RuntimeError(f"{' '.join(words[5:])} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
        peak_kb = float(usage.read())
    # GNU time gives CPU time only in hundredths.
    return Timing(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak_kb * 1024 / 1e6)


def measure(
    command: Sequence[object], runs: int, env: Mapping[str, object] | None = None, output: Path | None = None
) -> Timing:
    """The run with the median time. `output` is a folder that is emptied before each."""
    timings = []
    for _ in range(runs):
        if output:
            shutil.rmtree(output, ignore_errors=True)
        timings.append(time_once(command, env))
    return sorted(timings, key=lambda timing: timing.seconds)[runs // 2]


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))
