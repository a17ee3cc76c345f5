"""Prints what wheelyard needs to know of this interpreter, one fact a line.

It runs without `site` and imports only what is built in, which halves the time that it takes.
"""

import _imp
import sys

suffix = _imp.extension_suffixes()[0]
name = "{}.{}{}".format(*sys.version_info[:2], "t" if "{}{}t".format(*sys.version_info[:2]) in suffix else "")
if sys.implementation.name != "cpython":
    name = sys.implementation.name + name


def outside_venv(path: str) -> str:
    """The interpreter that a virtual environment was made from."""
    slash = "\\" if sys.platform == "win32" else "/"
    venv = path.rsplit(slash, 2)[0]
    try:
        open(venv + slash + "pyvenv.cfg", "rb").close()
    except OSError:
        return path
    import os

    if os.name == "nt":
        return str(getattr(sys, "_base_executable", os.path.join(sys.base_prefix, "python.exe")))
    path = os.path.realpath(path)
    is_copy = path.startswith(os.path.realpath(venv) + os.sep)
    return os.path.join(sys.base_prefix, "bin", "python" + name) if is_copy else path


program = outside_venv(sys.executable).encode(sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())
sys.stdout.buffer.write(program + b"\n")
print(name)
print(sys.version.split()[0])
print(" ".join(sys.version.split()), suffix)
