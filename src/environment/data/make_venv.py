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


def add_pip_on_windows(folder: Path, pip: Path | None) -> None:
    scripts = folder / "Scripts"
    if not pip:
        (scripts / "pip.bat").write_text('@"%~dp0python.exe" -m pip %*\n')
        return
    # In ASCII, because Pythons disagree on the encoding of this file.
    (folder / "Lib/site-packages/wheelyard-pip.pth").write_text(f"import sys; sys.path.append({str(pip)!a})\n")
    # Programs, since a batch file would end the script that runs it without `call`.
    sys.path.insert(0, str(pip))
    maker = importlib.import_module("pip._vendor.distlib.scripts").ScriptMaker(None, str(scripts))
    maker.executable = f'"{scripts / "python.exe"}"'
    maker.variants = {""}
    maker.make_multiple([f"{name} = pip._internal.cli.main:main" for name in ("pip", "pip3")])


def add_pip(folder: Path, pip: Path | None) -> None:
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


def main(folder: Path, shared: Path) -> None:
    on_windows = os.name == "nt"
    venv.EnvBuilder(symlinks=not on_windows).create(folder)
    (add_pip_on_windows if on_windows else add_pip)(folder, shared_pip(shared))


main(Path(sys.argv[1]), Path(sys.argv[2]))
