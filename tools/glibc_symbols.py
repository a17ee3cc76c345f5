"""Writes src/audit/data/glibc-symbols.txt: python tools/glibc_symbols.py OLD_LIB_FOLDER NEW_LIB_FOLDER...

The folders hold glibc's libraries: first of 2.17, then of the newest release for x86-64, then for other architectures.
"""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

HEADER = """\
# The symbols that older releases of glibc lack, or have in a library that Python need not have loaded. A binary that
# was not linked to a symbol's library imports it without a version, so only this list can tell which glibc it needs.
#
#   new MINOR SYMBOL...               first in glibc 2.MINOR
#   moved MINOR LIBRARY SYMBOL...     in libc.so.6 since glibc 2.MINOR, and before that only in LIBRARY
#
# tools/glibc_symbols.py writes this file from the symbol tables of glibc.
"""
OLDEST_POLICY = 5
CLOCKS = ["clock_getcpuclockid", "clock_getres", "clock_gettime", "clock_nanosleep", "clock_settime"]


def first_versions(*libraries: Path) -> dict[str, int]:
    """The minor version of glibc in which each exported symbol first appeared."""
    first: dict[str, int] = {}
    for library in libraries:
        table = subprocess.check_output(["readelf", "-W", "--dyn-syms", library], text=True)
        for name, minor in re.findall(r" \d+ (\w+)@@?GLIBC_2\.(\d+)", table):
            first[name] = min(int(minor), first.get(name, 999))
    return first


def table(old: Path, new: Path, others: list[Path]) -> str:
    rows = defaultdict(list)
    everywhere = [first_versions(folder / "libc.so.6", folder / "libm.so.6") for folder in [new, *others]]
    # A symbol of librt may have got a new version on its way into libc.
    old_names = ["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1"]
    always_loaded = first_versions(*(old / name for name in old_names))
    apart = {name: first_versions(old / name) for name in ("librt.so.1", "libanl.so.1", "libresolv.so.2")}
    for name in everywhere[0]:
        minor = min(versions.get(name, 999) for versions in [*everywhere, always_loaded])
        home = next((library for library, symbols in apart.items() if name in symbols), None)
        if name in CLOCKS:
            rows[17, "moved 17 librt.so.1"].append(name)
        elif home and name not in always_loaded:
            rows[34, f"moved 34 {home}"].append(name)
        elif minor > OLDEST_POLICY:
            rows[minor, f"new {minor}"].append(name)
    lines = []
    for (_, start), names in sorted(rows.items()):
        lines += textwrap.wrap(" ".join(sorted(names)), 120, initial_indent=f"{start} ", subsequent_indent=f"{start} ")
    return HEADER + "\n" + "\n".join(lines) + "\n"


if __name__ == "__main__":
    folders = [Path(argument) for argument in sys.argv[1:]]
    target = Path(__file__).parents[1] / "src/audit/data/glibc-symbols.txt"
    target.write_text(table(folders[0], folders[1], folders[2:]))
