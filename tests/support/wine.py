"""Real Windows CPython, under Wine."""

import contextlib
import os
import subprocess

from support.programs import conda_environment, run


def windows_python():
    return conda_environment("windows-python", "--platform=win-64", "python=3.12")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@contextlib.contextmanager
def wine_prefix(folder):
    """Yields a function that runs a Windows program with no network. Wine's server is stopped afterwards."""
    settings = {
        "WINEPREFIX": str(folder),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    }
    offline = ["unshare", "--map-root-user", "--net"]
    folder.mkdir(parents=True, exist_ok=True)
    # The server and its services outlive each program, and would hold a pipe open.
    for command in (["wineserver", "--persistent"], ["wineboot", "--init"]):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([*offline, *command], env={**os.environ, **settings}, check=True, timeout=600, **quiet)
    try:
        yield lambda *command, **options: run(*offline, "wine", *command, env=settings, input="", **options)
    finally:
        run("wineserver", "--kill", env=settings, code=None)
        run("wineserver", "--wait", env=settings, code=None)
