"""Times an aarch64 build of a C++ project with the cross compiler, beside the same build with an emulated compiler.

Only the compiler differs. In a container, CMake, ninja and the shell would be emulated too.
"""

from __future__ import annotations

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path

from support.programs import DEV_CACHE, PROGRAM, run
from support.toolchains import cache_with_downloads

from bench.timing import print_heading, print_row, time_once

STACK = """format = 1
matrix = {{ python = ["3.12"], platform = ["manylinux_aarch64"] }}
build = {{ toolchain = "manylinux_2_28", python-from = "conda-forge" }}
package.project = {{ sdist = "{}", repair.enabled = false }}
package.warm-up = {{ sdist = "markupsafe==3.0.3", repair.enabled = false }}
"""
TRIPLE = "aarch64-conda-linux-gnu"


def emulated_compilers() -> Path:
    """conda-forge's GCC for aarch64 machines. A script stands for each program, so that it needs no binfmt entry."""
    prefix: Path = DEV_CACHE / "emulated-gcc"
    if not (prefix / "complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge"]
        packages = ["gxx_impl_linux-aarch64=13", "sysroot_linux-aarch64=2.28"]
        run(*create, "--platform=linux-aarch64", *packages, env={"CONDA_OVERRIDE_GLIBC": "2.28"})
        qemu = shlex.join(["qemu-aarch64-static", "-L", str(prefix / TRIPLE / "sysroot")])
        for path in [*prefix.glob("bin/*"), *prefix.glob(f"{TRIPLE}/bin/*"), *prefix.glob("libexec/gcc/*/*/*")]:
            if path.is_symlink() or not path.is_file() or ".so" in path.name or path.read_bytes()[:4] != b"\x7fELF":
                continue
            moved = path.rename(f"{path}.emulated")
            path.write_text(f'#!/bin/sh\nexec {qemu} -0 "$0" {shlex.quote(str(moved))} "$@"\n')
            path.chmod(0o755)
        (prefix / "complete").touch()
    return prefix / "bin"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench cross", description=__doc__)
    parser.add_argument("--project", default="mapbox-earcut==2.0.0", help="a requirement that has an sdist")
    project = parser.parse_args(argv).project
    emulated = emulated_compilers()
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder, "wheelyard.toml")
        stack.write_text(STACK.format(project))
        env = {"WHEELYARD_CACHE_DIR": cache_with_downloads(Path(folder, "cache"))}
        build = [PROGRAM, "run", "-f", stack, "--stage=build"]
        time_once([*build, "--package=warm-up"], env)
        # Whatever is done only once counts against the cross compiler.
        ours = time_once([*build, "--package=project"], env)
        compilers = [f"--set=env.CC={emulated}/{TRIPLE}-gcc", f"--set=env.CXX={emulated}/{TRIPLE}-g++"]
        theirs = time_once([*build, "--package=project", *compilers], env)
    print_heading(project, "Cross compiler", "Emulated compiler", "Ratio")
    for title, mine, other in [("Time", ours.seconds, theirs.seconds), ("CPU", ours.cpu_seconds, theirs.cpu_seconds)]:
        print_row(title, f"{mine:.0f} s", f"{other:.0f} s", f"**{other / mine:.1f}x**")
