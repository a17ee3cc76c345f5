"""Fails if a source includes from its own row of the architecture or from one above, or if a header has no opening."""

from __future__ import annotations

import re
import sys
from pathlib import Path

# The folders of src/, bottom row first. A folder includes only from rows before its own.
ROWS = [
    "base",
    "zip binary packaging",
    "wheel store script ci_host",
    "audit",
    "repair check",
    "environment",
    "stack source publish",
    "report",
    "lock cache",
    "plan",
    "run",
    "ci",
    "bisect init",
    "cli",
    "main.cpp",
]

# The same rule inside a folder that has subfolders. A name is a subfolder, or one of the folder's own files without
# its suffix; "." stands for the rest of those files.
INNER_ROWS = {
    "base": [".", "text", "os", "io", "process", "net"],
    "audit": [".", "providers", "graph", "linux windows macos", "python", "tags torch", "whole_wheel"],
    "binary": [".", "elf pe macho", "device dispatch"],
    "repair": [".", "linux windows macos", "repair", "describe"],
    "check": [".", "symbols layout", "rules diff", "check"],
    "environment": ["machine tools", "provision", "install"],
    "publish": [".", "index conda", "upload", "publish"],
    "report": [".", "html"],
    "run": [".", "steps", "dispatcher", "executor", "run", "shell"],
    "ci": ["jobs", "github"],
    "init": ["project statements", "workflows", "."],
}


def row_numbers(rows: list[str]) -> dict[str, int]:
    return {name: number for number, row in enumerate(rows) for name in row.split()}


def inner_name(path: Path) -> str:
    """The name under which `path`, which is relative to src/, stands in its folder's INNER_ROWS."""
    if len(path.parts) > 2:
        return path.parts[1]
    return path.stem if path.stem in row_numbers(INNER_ROWS.get(path.parts[0], [])) else "."


def include_fault(source: Path, header: Path) -> str | None:
    """Why `source` may not include `header`. Both are relative to src/."""
    layer, used_layer = source.parts[0], header.parts[0]
    if layer != used_layer:
        rows, user, used, prefix = ROWS, layer, used_layer, ""
    elif header.parts[1] == "data" or header.suffix != ".hpp":
        return None  # the build generates it
    else:
        rows, user, used, prefix = INNER_ROWS.get(layer, ["."]), inner_name(source), inner_name(header), f"{layer}/"
    row = row_numbers(rows)
    for name in (user, used):
        if name not in row:
            return f"{prefix}{name} has no row in tools/check_layers.py"
    return None if user == used or row[used] < row[user] else f"{prefix}{user} may not include {header}"


def faults_in(src: Path) -> list[str]:
    faults = []
    for path in sorted(src.rglob("*.[ch]pp")):
        text = path.read_text()
        if path.suffix == ".hpp" and not text.startswith("#pragma once\n\n// "):
            faults.append(f"{path}: the header does not open with a comment on what it is for")
        for header in re.findall(r'^#include "([^"]+)"', text, re.MULTILINE):
            if fault := include_fault(path.relative_to(src), Path(header)):
                faults.append(f"{path}: {fault}")
    return faults


def main() -> int:
    faults = faults_in(Path("src"))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
