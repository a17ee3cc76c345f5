"""Writes the files of docs/ that are made from the program, whose path is the one argument."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INTRODUCTION = """# Commands

This page is the `--help` of every command; `./dev docs` writes it.

- Results go to standard output; progress and messages go to standard error.
- The exit code is 0 when the work is done, 1 when it failed or found errors, and 2 for bad usage or a bad stack file.
  `show` and `repair` follow [auditwheel's codes](repair.md).
- A terminal gets colour and live progress, and a pipe gets plain lines. `NO_COLOR` turns colour off.
- `-v` and `-h` go with every command. Of a flag that takes one value, the last wins.
"""


def output(program: Path, *arguments: str) -> str:
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def section(help_text: str, title: str) -> list[str]:
    """The lines under a heading of the help, less those that continue another."""
    body = help_text.partition(f"\n{title}:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S.*)", body, re.MULTILINE)


def all_help(program: Path, *command: str) -> dict[str, str]:
    """The help of a command and of those under it, by their full names."""
    text = output(program, *command, "--help")
    found = {" ".join(["wheelyard", *command]): text}
    for line in section(text, "Commands"):
        found.update(all_help(program, *command, line.split()[0]))
    return found


def commands_page(program: Path) -> str:
    parts = [
        f"{'##' if name.count(' ') < 2 else '###'} {name}\n\n```text\n{text}```\n"
        for name, text in all_help(program).items()
    ]
    return "\n".join([INTRODUCTION, *parts])


def generated_files(program: Path) -> dict[str, str]:
    return {"docs/commands.md": commands_page(program), "docs/wheelyard.schema.json": output(program, "schema")}


if __name__ == "__main__":
    for name, text in generated_files(Path(sys.argv[1])).items():
        (ROOT / name).write_text(text)
