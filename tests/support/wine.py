"""Real Windows CPython and wheelyard.exe, under Wine."""

import contextlib
import os
import subprocess
from pathlib import Path

from support.programs import ROOT, conda_environment, run
from support.stacks import Stack

WINDOWS_PROGRAM = Path(os.environ.get("WHEELYARD_EXE", ROOT / "build/windows/wheelyard.exe"))
WINDOWS_CELL = "cp312-win_amd64"
# No network, and no random addresses. Debian's Wine has no preloader, so a heap at a random place can take a page that
# Windows programs need. About one start in 3,000 then fails, with no message if it is that of a console.
LAUNCHER = ["unshare", "--map-root-user", "--net", "setarch", "--addr-no-randomize"]


def windows_python():
    return conda_environment("windows-python", "--platform=win-64", "python=3.12")


def windows_gcc():
    """The folder of a gcc.exe."""
    return conda_environment("windows-gcc", "--platform=win-64", "m2w64-gcc") / "Library/mingw-w64/bin"


def windows_bash():
    """The folder of MSYS2's bash.exe. Under Wine it cannot fork, so it runs only its own commands."""
    return conda_environment("windows-bash", "--platform=win-64", "m2-bash") / "Library/usr/bin"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """Runs Windows programs with no network."""

    def __init__(self, folder):
        self.settings = {
            "WINEPREFIX": str(folder),
            "WINEDEBUG": "-all",
            # With wbemprox, Python's platform module reaches a function that Wine 8 lacks, and aborts.
            "WINEDLLOVERRIDES": "mscoree,mshtml,wbemprox,winemenubuilder.exe,winedbg.exe=",
            "LC_ALL": "C.UTF-8",
        }

    def __call__(self, *command, env=None, **options):
        options.setdefault("timeout", 300)
        return run(*LAUNCHER, "wine", *command, env={**self.settings, **(env or {})}, input="", **options)

    def start(self, *command, env, **options):
        variables = {**os.environ, **self.settings, **env}
        return subprocess.Popen([*LAUNCHER, "wine", *command], env=variables, stdin=subprocess.DEVNULL, **options)


@contextlib.contextmanager
def wine_prefix(folder):
    """Yields a Wine. Its server is stopped afterwards."""
    wine = Wine(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # The server and its services outlive each program, and would hold a pipe open.
    for command in (["wineserver", "--persistent"], ["wineboot", "--init"]):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([*LAUNCHER, *command], env={**os.environ, **wine.settings}, check=True, timeout=600, **quiet)
    try:
        yield wine
    finally:
        run("wineserver", "--kill", env=wine.settings, code=None)
        run("wineserver", "--wait", env=wine.settings, code=None)


class WindowsStack(Stack):
    """A stack that wheelyard.exe runs, with Python 3.12 on PATH."""

    def __init__(self, root, wine):
        super().__init__(root)
        assert WINDOWS_PROGRAM.exists(), "`./dev build windows` makes wheelyard.exe"
        self.wine = wine
        self.env = {
            "WINEPATH": windows_path(windows_python()),
            "WHEELYARD_CACHE_DIR": windows_path(os.environ["WHEELYARD_CACHE_DIR"]),
            "PIP_NO_INDEX": "1",
        }

    def wheelyard(self, *arguments, env=None, **options):
        return self.wine(WINDOWS_PROGRAM, *arguments, cwd=self.root, env={**self.env, **(env or {})}, **options)

    def start(self, *arguments):
        output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return self.wine.start(WINDOWS_PROGRAM, *arguments, cwd=self.root, env=self.env, **output)

    def step(self, name, in_cell=None):
        return super().step(name, in_cell or WINDOWS_CELL)
