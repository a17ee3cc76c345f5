"""Copies the shared libraries that the program takes from a conda prefix into the wheel, with their licences."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# The libraries of glibc. Anything else from outside the prefix would be missing on users' machines.
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|resolv|util)\.so\.\d+|.*ld-linux.*")
NOTICE = """wheelyard's wheel holds these conda-forge packages, whole or in part; their licences are beside this.
Each package file names its source and holds its recipe, in info/recipe. The shared libraries are installed in
libexec/wheelyard and can be replaced. They are stripped, and the path of the build prefix is blanked in them.
The program also holds parts of GCC's runtime libraries, under the GCC Runtime Library Exception.

"""


@dataclass
class Package:
    name: str
    version: str
    licence: str
    file_name: str
    texts: Path
    files: set[Path]


def installed_packages(prefix: Path) -> list[Package]:
    records = [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    return [
        Package(
            record["name"],
            record["version"],
            record["license"],
            f"conda-forge/{record['subdir']}/{record['fn']}",
            Path(record["extracted_package_dir"], "info/licenses"),
            {(prefix / file).resolve() for file in record["files"]},
        )
        for record in records
    ]


def shared_libraries(program: Path, prefix: Path) -> dict[str, Path]:
    """The files of the prefix that the program loads, by the names that it asks for."""
    variables = {**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib")}
    listing = subprocess.run(["ldd", program], check=True, capture_output=True, text=True, env=variables).stdout
    libraries = {}
    for name, place in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.MULTILINE):
        if Path(place).resolve().is_relative_to(prefix.resolve()):
            libraries[name] = Path(place).resolve()
        elif not GLIBC.fullmatch(name):
            sys.exit(f"{program} needs {name} from outside {prefix}: {place}")
    return libraries


def copy_library(source: Path, target: Path, prefix: Path, strip: str) -> None:
    # OpenSSL and Kerberos look for settings and plug-ins under the prefix, which another user could create.
    written = os.fsencode(prefix)
    target.write_bytes(source.read_bytes().replace(written, b"/nonexistent".ljust(len(written), b"/")[: len(written)]))
    target.chmod(0o755)
    subprocess.run([strip, "--strip-unneeded", target], check=True)


def copy_licences(packages: list[Package], folder: Path) -> None:
    for package in packages:
        if re.search(r"\bA?GPL", package.licence):
            sys.exit(f"{package.name} would be in the wheel, but its licence is {package.licence}")
        # The Boost licence asks for no notice in compiled code, and conda-forge's utfcpp comes without its text.
        if package.licence != "BSL-1.0":
            shutil.copytree(package.texts, folder / package.name)
    lines = [f"{each.name} {each.version}: {each.licence} ({each.file_name})\n" for each in packages]
    (folder / "NOTICE").write_text(NOTICE + "".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--prefix", type=Path, required=True)
    parser.add_argument("--strip", required=True, help="the toolchain's strip")
    parser.add_argument("--libraries", type=Path, required=True, help="where the libraries go")
    parser.add_argument("--licences", type=Path, required=True, help="where the licences go")
    parser.add_argument("--linked-in", nargs="*", default=[], help="the packages that are inside the program")
    arguments = parser.parse_args()

    libraries = shared_libraries(arguments.program, arguments.prefix)
    arguments.libraries.mkdir(parents=True, exist_ok=True)
    for name, source in libraries.items():
        copy_library(source, arguments.libraries / name, arguments.prefix, arguments.strip)

    packages = {package.name: package for package in installed_packages(arguments.prefix)}
    owners = {name for name, package in packages.items() if package.files.intersection(libraries.values())}
    copy_licences([packages[name] for name in sorted(owners.union(arguments.linked_in))], arguments.licences)


if __name__ == "__main__":
    main()
