"""Compiles each layer for macOS with zig: compile_for_macos.py ZIG BUILD_FOLDER [LAYER...]

The build folder is a unity build for this machine, which supplies the sources and the definitions.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FLAGS = ["-target", "aarch64-macos.11.0", "-std=c++20", "-O0", "-g0", "-fno-sanitize=undefined"]
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"]
# The host's headers of the libraries. They are linked into one folder, because their own also holds glibc's.
HEADERS = "archive*.h CLI curl date fmt isa-l* libdeflate.h lz4*.h nlohmann openssl toml++ unicode yaml.h z*.h"
NESTED_HEADERS = ["libxml2", "utf8cpp"]


def link_headers(target: Path) -> None:
    system = Path("/usr/include")
    folders = [system, *system.glob(f"{os.uname().machine}-linux-gnu")]
    found = [(folder, path) for folder in folders for pattern in HEADERS.split() for path in folder.glob(pattern)]
    found += [(system / name, system / name) for name in NESTED_HEADERS]
    for folder, path in found:
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            link = target / file.relative_to(folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.exists():
                link.symlink_to(file)


def layer_of(entry: dict[str, str]) -> str:
    return entry["command"].partition("CMakeFiles/")[2].partition(".dir/")[0]


def compiles(zig: str, entry: dict[str, str], scratch: Path) -> bool:
    own = [word for word in shlex.split(entry["command"]) if word.startswith(("-D", f"-I{ROOT}"))]
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        command = [zig, "c++", *FLAGS, *WARNINGS, *own, "-isystem", str(scratch / "headers")]
        command += ["-c", entry["file"], "-o", f"{folder}/layer.o"]
        caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], folder)
        result = subprocess.run(command, env=os.environ | caches, capture_output=True, text=True, check=False)
    print(f"{layer_of(entry)}: {'failed' if result.returncode else 'ok'}\n{result.stderr}", end="", flush=True)
    return result.returncode == 0


def main(zig: str, build: str, *layers: str) -> int:
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    if unknown := set(layers) - set(map(layer_of, entries)):
        sys.exit(f"there is no layer {', '.join(sorted(unknown))}")
    chosen = [entry for entry in entries if not layers or layer_of(entry) in layers]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        link_headers(Path(scratch, "headers"))
        results = list(pool.map(lambda entry: compiles(zig, entry, Path(scratch)), chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
