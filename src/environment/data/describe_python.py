"""Prints what wheelyard needs to know of this interpreter, one fact a line.

It imports only what every start has loaded: platform and sysconfig would double the time that it takes.
"""

import _imp
import os
import sys

suffix = _imp.extension_suffixes()[0]
name = "{}.{}{}".format(*sys.version_info[:2], "t" if "{}{}t".format(*sys.version_info[:2]) in suffix else "")
if sys.implementation.name != "cpython":
    name = sys.implementation.name + name
path = sys.executable
if sys.prefix != sys.base_prefix and os.name == "nt":
    path = getattr(sys, "_base_executable", os.path.join(sys.base_prefix, "python.exe"))
elif sys.prefix != sys.base_prefix:
    path = os.path.realpath(path)
    if path.startswith(os.path.realpath(sys.prefix) + os.sep):
        path = os.path.join(sys.base_prefix, "bin", "python" + name)

sys.stdout.buffer.write(os.fsencode(path) + b"\n")
print(name)
print(sys.version.split()[0])
print(" ".join(sys.version.split()), suffix)
