"""Lists, when Python ends, the modules and libraries that it loaded from outside its environment.

A .pth file in the test environment imports this module. It appends the paths to its neighbour with the suffix .notes.
"""

from __future__ import annotations

import atexit
import os
import sys


def mapped_code() -> list[str]:
    """Only Linux tells."""
    if not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", "rb") as maps:
        rows = [line.rstrip(b"\n").replace(b" (deleted)", b"").split(None, 5) for line in maps]
    return [os.fsdecode(row[5]) for row in rows if len(row) == 6 and b"x" in row[1] and row[5].startswith(b"/")]


def note_loaded() -> None:
    # A lazy module would load itself if it were asked.
    files = [vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)]
    known = (os.path.join(sys.prefix, ""), os.path.join(os.path.dirname(os.__file__), ""))
    try:
        modules = [os.path.abspath(file) for file in files if isinstance(file, str)]
        text = "".join(path + "\n" for path in {*modules, *mapped_code()} if not path.startswith(known))
        with open(os.path.splitext(__file__)[0] + ".notes", "ab", buffering=0) as notes:
            notes.write(text.encode("utf-8", "surrogateescape"))
    except OSError:  # the test has given up its rights
        pass


atexit.register(note_loaded)
