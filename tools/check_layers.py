"""Fails if a source includes from its own row of the architecture, or from one above."""

from __future__ import annotations

import re
import sys
from pathlib import Path

ROWS = [
    ["base"],
    ["zip", "binary", "packaging"],
    ["wheel"],
    ["audit"],
    ["repair"],
    ["stack", "source", "environment", "publish"],
    ["report"],
    ["run", "ci"],
    ["cli"],
]
ROW_OF = {layer: row for row, layers in enumerate(ROWS) for layer in layers}


def main() -> int:
    faults = [
        f"{path}: {path.parts[1]}/ may not include from {used}/"
        for path in sorted(Path("src").rglob("*.[ch]pp"))
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
        if used != path.parts[1] and ROW_OF[used] >= ROW_OF[path.parts[1]]
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
