"""Makes a virtual environment in milliseconds: make_venv.py FOLDER SHARED.

Installing pip would take seconds. Instead one copy under SHARED goes on the path of every environment. It lies outside
site-packages, so a script that upgrades pip leaves it alone.
"""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path


def pip_wheel() -> Path | None:
    """The wheel that ensurepip would install; distributions keep it in a folder of their own."""
    spec = importlib.util.find_spec("ensurepip")
    folders = [sysconfig.get_config_var("WHEEL_PKG_DIR")]
    if spec and spec.origin:
        folders.append(Path(spec.origin).parent / "_bundled")
    return next((wheel for folder in folders if folder for wheel in sorted(Path(folder).glob("pip-*.whl"))[-1:]), None)


def shared_pip(shared: Path) -> Path | None:
    wheel = pip_wheel()
    installed = importlib.util.find_spec("pip")
    if wheel:
        origin = wheel
    elif installed and installed.origin:
        origin = Path(installed.origin)
    else:
        return None
    folder = shared / f"{origin.stem}-{origin.stat().st_size}-{int(origin.stat().st_mtime)}"
    if not folder.is_dir():
        shared.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=shared) as temporary:
            fresh = Path(temporary, "pip")
            if wheel:
                shutil.unpack_archive(str(wheel), str(fresh), "zip")
            else:
                shutil.copytree(origin.parent, fresh / "pip")
            try:
                fresh.rename(folder)
            except OSError:
                if not folder.is_dir():  # else another step was first
                    raise
    return folder


def main(folder: Path, shared: Path) -> None:
    venv.EnvBuilder(symlinks=True).create(folder)
    pip = shared_pip(shared)
    if pip:
        # In ASCII whatever the path, because Python reads this file in the encoding of the locale.
        line = f"import os, sys; sys.path.append(os.fsdecode({os.fsencode(pip)!r}))\n"
        (next(folder.glob("lib/*/site-packages")) / "wheelyard-pip.pth").write_text(line)
    # Even without a pip to run, because the next one on PATH would install into the user's Python.
    python = shlex.quote(str(folder / "bin/python"))
    for name in ("pip", "pip3"):
        script = folder / "bin" / name
        script.write_text(f'#!/bin/sh\nexec {python} -m pip "$@"\n')
        script.chmod(0o755)


main(Path(sys.argv[1]), Path(sys.argv[2]))
