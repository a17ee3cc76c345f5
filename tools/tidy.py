"""Runs clang-tidy over a unity build's compile commands, the sources for Windows and those of the examples."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = ["clang-tidy-19", "--quiet"]


def source_size(unit: Path) -> int:
    included = re.findall(r'#include "(/[^"]+\.cpp)"', unit.read_text())
    return sum(Path(path).stat().st_size for path in included)


def unit_commands(build: Path, targets: list[str]) -> list[list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    wanted = re.compile(rf"CMakeFiles/({'|'.join(targets)})(_tests)?\.dir/" if targets else "")
    units = [Path(entry["file"]) for entry in entries if wanted.search(entry["command"])]
    return [[*TIDY, "-p", str(build), str(unit)] for unit in sorted(units, key=source_size, reverse=True)]


def example_commands() -> list[list[str]]:
    listed = subprocess.check_output(["git", "ls-files", "examples"], text=True).splitlines()
    folders = {str(parent) for name in listed if name.endswith((".h", ".hpp")) for parent in Path(name).parents}
    flags = ["-isystem", sysconfig.get_paths()["include"], *(f"-I{folder}" for folder in sorted(folders))]
    return [
        [*TIDY, name, "--", *flags, *(["-std=c++17"] if name.endswith(".cpp") else [])]
        for name in listed
        if name.endswith((".c", ".cpp"))
    ]


def windows_commands() -> list[list[str]]:
    library = Path(
        subprocess.check_output(["x86_64-w64-mingw32-g++-posix", "-print-libgcc-file-name"], text=True).strip()
    )
    headers = library.parent / "include/c++"
    flags = ["--target=x86_64-w64-mingw32", "-std=c++20", "-Isrc", "-D_WIN32_WINNT=0x0A00", "-DWIN32_LEAN_AND_MEAN"]
    flags += ["-DNOMINMAX", "-DNOGDI", f"-isystem{headers}", f"-isystem{headers}/x86_64-w64-mingw32"]
    # For fmt, whose headers are the host's.
    flags += ["-idirafter", "/usr/include"]
    return [[*TIDY, str(path), "--", *flags] for path in sorted(Path("src").rglob("*_windows.cpp"))]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    # The command line's layer is the program's own target.
    targets = ["wheelyard" if layer == "cli" else layer for layer in sys.argv[2:]]
    commands = unit_commands(Path(sys.argv[1]), targets)
    if not targets or "examples" in targets:
        commands += example_commands()
    if not targets or "windows" in targets:
        commands += windows_commands()
    if not commands:
        sys.exit(f"nothing to lint for {' '.join(targets)}")
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)) as pool:
        results = list(pool.map(passes, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} units clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
