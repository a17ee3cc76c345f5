"""Building wheelyard itself, as its users do, without compiling more often than needed."""

import shutil

from support.programs import DEV_CACHE, ROOT, run

# Paths under this folder stay the same from run to run, so ccache knows every file that has not changed.
WORKSHOP = DEV_CACHE / "own-builds"
CCACHE = {"CCACHE_DIR": WORKSHOP / "ccache", "CCACHE_BASEDIR": WORKSHOP, "CCACHE_NOHASHDIR": "1"}


def copy_checkout(folder):
    """Fills the folder anew with the files that a clone would have, committed or not."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    return folder
