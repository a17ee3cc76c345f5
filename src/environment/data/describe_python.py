"""Prints what wheelyard needs to know of this interpreter, one fact a line."""

import os
import platform
import sys
import sysconfig

name = "{}.{}{}".format(*sys.version_info[:2], "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "")
if sys.implementation.name != "cpython":
    name = sys.implementation.name + name
path = sys.executable
if sys.prefix != sys.base_prefix:
    path = os.path.realpath(path)
    if path.startswith(os.path.realpath(sys.prefix) + os.sep):
        path = os.path.join(sys.base_prefix, "bin", "python" + name)

print(path)
print(name)
print(platform.python_version())
print(" ".join(sys.version.split()), sysconfig.get_config_var("EXT_SUFFIX"))
