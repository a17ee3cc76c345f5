"""Runs pip so that it judges markers for another Python or system. The first argument has their values, as JSON.

pip's --python-version and --platform only choose files. pip has no option for markers, so this replaces the function
that it asks. The caller tells from pip's report whether that worked.
"""

import contextlib
import importlib
import json
import runpy
import sys
from typing import Any

target = json.loads(sys.argv.pop(1))
with contextlib.suppress(ImportError, AttributeError):
    markers: Any = importlib.import_module("pip._vendor.packaging.markers")
    values = {**markers.default_environment(), **target}
    markers.default_environment = values.copy
runpy.run_module("pip", run_name="__main__", alter_sys=True)
