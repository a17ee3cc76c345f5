"""Writes the tables of Python's symbols in src/audit/data/, from abi3info and from conda-forge's builds of CPython.

Run it after each new Python: `python3 tools/python_abi.py`. It needs abi3info, micromamba, zstd and LLVM's tools.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import subprocess
import tarfile
import tempfile
import textwrap
import urllib.request
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import abi3info

DATA = Path(__file__).resolve().parents[1] / "src/audit/data"
CACHE = Path(os.environ.get("WHEELYARD_DEV_CACHE", Path.home() / ".cache/wheelyard-dev")) / "python-exports"
PYTHON_NAME = re.compile(r"_?(Py|PY_)(?!Init_)\w*")
# The files of a package that export the C API, and the name that the table has for each.
LIBRARIES = {
    "unix": re.compile(r"bin/python\d\.\d+[mt]?|lib/libpython\d\.\d+[mt]?\.(so\.1\.0|dylib)"),
    "windows": re.compile(r"python3\d+t?\.dll"),
    "forwarder": re.compile(r"python3t?\.dll"),
}

STABLE_HEADING = """\
# Python's stable ABI. tools/python_abi.py wrote this from abi3info {version}, which serves CPython's
# Misc/stable_abi.toml.
#
#   VERSION CONDITION NAME...   the names entered in that version; the condition is a macro of the build, or "-"
"""
EXPORTS_HEADING = """\
# What each CPython exports. tools/python_abi.py wrote this from the conda-forge packages that are listed below.
#
#   library KIND PYTHON...   the columns. "unix" is Linux and macOS, "windows" is python3XY.dll, and "forwarder" is
#                            python3.dll or python3t.dll.
#   MARKS... NAME...         a word for each library, with a mark for each Python: "y" if it exports the names, "-" if
#                            not, and "l" if its release .0 does not but a later one does
#
"""


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def rows(start: str, names: Iterable[str]) -> str:
    return "".join(f"{start} {line}\n" for line in textwrap.wrap(" ".join(sorted(names)), 400))


def stable_abi_table() -> str:
    groups = defaultdict(list)
    for symbol, entry in [*abi3info.FUNCTIONS.items(), *abi3info.DATAS.items()]:
        groups[numbers(str(entry.added)), entry.ifdef.name if entry.ifdef else "-"].append(symbol.name)
    body = "".join(rows(f"3.{added[1]} {condition}", names) for (added, condition), names in sorted(groups.items()))
    return STABLE_HEADING.format(version=importlib.metadata.version("abi3info")) + body


def releases(platform: str) -> dict[str, list[dict[str, Any]]]:
    """The final releases of each Python, such as "3.13t", oldest first."""
    search = ["micromamba", "search", "--override-channels", "-c", "conda-forge", "--json", "--platform", platform]
    found = defaultdict(list)
    for package in json.loads(output_of(*search, "python"))["result"]["pkgs"]:
        if not re.fullmatch(r"\d+\.\d+\.\d+", package["version"]) or re.search("pypy|graalpy|debug", package["build"]):
            continue
        major, minor, _ = numbers(package["version"])
        # Python 2 is there so that its names are known to be Python's.
        if (major, minor) >= (3, 6) or ((major, minor) == (2, 7) and platform == "linux-64"):
            found[f"{major}.{minor}" + "t" * package["build"].endswith("t")].append(package)
    return {
        python: sorted(packages, key=lambda package: (numbers(package["version"]), package["build_number"]))
        for python, packages in found.items()
    }


def package_members(archive: Path) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    if archive.suffix == ".conda":
        with zipfile.ZipFile(archive) as outer:
            (name,) = (name for name in outer.namelist() if name.startswith("pkg-"))
            compressed = Path(outer.extract(name, archive.parent))
        output_of("zstd", "-dq", compressed)
        archive = compressed.with_suffix("")
    with tarfile.open(archive, "r|*") as tar:
        yield from ((tar, member) for member in tar if member.isfile())


def exported_names(path: Path, platform: str) -> list[str]:
    if platform.startswith("win"):
        return re.findall(r"Name: (\w+)", output_of("llvm-readobj", "--coff-exports", path))
    if platform.startswith("osx"):
        return [name[1:] for name in output_of("llvm-nm", "-gj", "--defined-only", path).split()]
    return output_of("llvm-nm", "-Dj", "--defined-only", path).split()


def exports_of(package: dict[str, Any]) -> dict[str, list[str]]:
    """By kind of library."""
    kept = CACHE / f"{package['subdir']}-{package['fn']}.json"
    if not kept.exists():
        found: dict[str, set[str]] = defaultdict(set)
        with tempfile.TemporaryDirectory() as work:
            archive, library = Path(work, package["fn"]), Path(work, "library")
            urllib.request.urlretrieve(package["url"], archive)
            for tar, member in package_members(archive):
                for kind, pattern in LIBRARIES.items():
                    if pattern.fullmatch(member.name) and (content := tar.extractfile(member)):
                        library.write_bytes(content.read())
                        found[kind].update(filter(PYTHON_NAME.fullmatch, exported_names(library, package["subdir"])))
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps({kind: sorted(names) for kind, names in found.items()}))
    return dict(json.loads(kept.read_text()))


def exports_table() -> str:
    marks: dict[str, dict[str, dict[str, str]]] = {kind: {} for kind in LIBRARIES}  # by kind, Python and name
    sources = ""
    for platform in ("linux-64", "osx-arm64", "win-64"):
        used = []
        for python, packages in sorted(releases(platform).items(), key=lambda item: (numbers(item[0]), item[0])):
            newest = exports_of(packages[-1])
            # A name can come or go in a patch release. Linux has the most releases to compare.
            compare = platform == "linux-64" and numbers(python) >= (3, 9) and packages[0]["version"].endswith(".0")
            first = exports_of(packages[0]) if compare else newest
            for package in [packages[0]] * compare + [packages[-1]]:
                used.append(package["version"] + "t" * python.endswith("t"))
            for kind, names in newest.items():
                column = marks[kind].setdefault(python, {})
                for name in first[kind]:
                    column.setdefault(name, "y")
                for name in names:
                    column.setdefault(name, "l")
        listed = f"{platform}: {' '.join(used)}"
        sources += textwrap.fill(listed, 120, initial_indent="# ", subsequent_indent="#   ") + "\n"

    groups = defaultdict(list)
    for name in {name for columns in marks.values() for column in columns.values() for name in column}:
        words = ["".join(column.get(name, "-") for column in columns.values()) for columns in marks.values()]
        groups[" ".join(words)].append(name)
    libraries = "".join(f"library {kind} {' '.join(columns)}\n" for kind, columns in marks.items())
    return EXPORTS_HEADING + sources + libraries + "".join(rows(*group) for group in sorted(groups.items()))


if __name__ == "__main__":
    (DATA / "python-stable-abi.txt").write_text(stable_abi_table())
    (DATA / "python-exports.txt").write_text(exports_table())
