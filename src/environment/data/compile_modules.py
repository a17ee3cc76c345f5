"""Compiles modules as an import would: compile_modules.py FOLDER.

FOLDER/sources has their paths, each ended by a NUL. The bytecode of the first is written to FOLDER/0, and so on.
"""

import contextlib
import os
import py_compile
import sys
import warnings

warnings.simplefilter("ignore")
folder = sys.argv[1]
with open(os.path.join(folder, "sources"), "rb") as listing:
    sources = [os.fsdecode(path) for path in listing.read().split(b"\0")[:-1]]
for number, source in enumerate(sources):
    with contextlib.suppress(OSError, py_compile.PyCompileError):
        target = os.path.join(folder, str(number))
        py_compile.compile(source, target, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
