"""Runs a module in a virtual environment, from a Python that was started with -S on the oldest system.

The arguments are GLIBC PYTHON LIBRARY_PATH MODULE ARGUMENT... The programs that the module starts are the host's, so
they get the environment's own Python and LD_LIBRARY_PATH. This process's dynamic loader has read the variable already.
"""

import importlib
import os
import runpy
import sys

glibc, sys.executable, library_path, module = sys.argv[1:5]
del sys.argv[1:5]
if os.confstr("CS_GNU_LIBC_VERSION") != f"glibc {glibc}":
    sys.exit(f"Python runs on {os.confstr('CS_GNU_LIBC_VERSION')}, not on glibc {glibc}")
os.environ["LD_LIBRARY_PATH"] = library_path
if not library_path:
    del os.environ["LD_LIBRARY_PATH"]
sys.prefix = sys.exec_prefix = os.path.dirname(os.path.dirname(sys.executable))
sys.path[0] = os.getcwd()  # as with -m
importlib.import_module("site").main()
runpy.run_module(module, run_name="__main__")
