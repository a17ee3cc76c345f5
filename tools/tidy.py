"""Runs clang-tidy over a unity build's compile commands, the sources for Windows and those of the examples."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = ["clang-tidy-19", "--quiet", "--checks=-clang-analyzer-*"]

# The static analyzer follows paths only through the file that it is given, not through those that a unity file
# includes. It takes seconds for each file, so it reads just the layers that parse untrusted bytes.
ANALYZER = ["clang-tidy-19", "--quiet", "--checks=-bugprone-*,-misc-*,-modernize-*,-performance-*,-readability-*"]
ANALYZED_LAYERS = ["zip", "binary", "wheel", "packaging"]


def sources_of(unit: Path) -> list[Path]:
    return [Path(path) for path in re.findall(r'#include "(/[^"]+\.cpp)"', unit.read_text())]


def source_size(unit: Path) -> int:
    return sum(path.stat().st_size for path in sources_of(unit))


def compile_commands(build: Path, target_pattern: str) -> dict[Path, str]:
    """The command for each file of the CMake targets whose names match."""
    entries = json.loads((build / "compile_commands.json").read_text())
    wanted = re.compile(rf"CMakeFiles/({target_pattern})\.dir/")
    return {Path(entry["file"]): entry["command"] for entry in entries if wanted.search(entry["command"])}


def unit_commands(build: Path, layers: list[str]) -> list[list[str]]:
    units = compile_commands(build, f"({'|'.join(layers)})(_tests)?" if layers else r"\w+")
    return [[*TIDY, "-p", str(build), str(unit)] for unit in sorted(units, key=source_size, reverse=True)]


def analyzer_commands(build: Path, layers: list[str]) -> list[list[str]]:
    commands = []
    for unit, command in compile_commands(build, "|".join(layers)).items():
        words = shlex.split(command)
        commands += [[*ANALYZER, str(source), "--", *words[1 : words.index("-o")]] for source in sources_of(unit)]
    return commands


def example_commands() -> list[list[str]]:
    listed = subprocess.check_output(["git", "ls-files", "examples"], text=True).splitlines()
    folders = {str(parent) for name in listed if name.endswith((".h", ".hpp")) for parent in Path(name).parents}
    flags = ["-isystem", sysconfig.get_paths()["include"], *(f"-I{folder}" for folder in sorted(folders))]
    return [
        [*TIDY, name, "--", *flags, *(["-std=c++17"] if name.endswith(".cpp") else [])]
        for name in listed
        # That example needs the headers of PyTorch.
        if name.endswith((".c", ".cpp")) and not name.startswith("examples/torch-stable/")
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
    build, targets = Path(sys.argv[1]), sys.argv[2:]
    commands = unit_commands(build, targets)
    commands += analyzer_commands(build, [layer for layer in ANALYZED_LAYERS if layer in targets or not targets])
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
