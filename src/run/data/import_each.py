"""Imports the modules that its arguments name, in that order.

A module can end the process with exit code 0, or replace it. So each import that has returned is appended to this
file's neighbour with the suffix .notes.
"""

import importlib
import os
import sys

if __name__ == "__main__":
    process, notes, names = os.getpid(), os.path.splitext(__file__)[0] + ".notes", sys.argv[1:]
    del sys.argv[1:]
    open(notes, "w").close()
    for name in names:
        importlib.import_module(name)
        if os.getpid() != process:  # the module has forked
            os._exit(0)
        with open(notes, "a", encoding="utf-8") as imported:
            imported.write(name + "\n")
