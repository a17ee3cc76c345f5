"""Makes a test import the installed wheels, even where a checkout of the same name comes first on sys.path.

A .pth file in the test environment imports this module. Its neighbour with the suffix .txt lists the top-level names.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class InstalledFirst:
    def __init__(self) -> None:
        self.folder = os.path.dirname(__file__)
        with open(os.path.splitext(__file__)[0] + ".txt", encoding="utf-8") as listing:
            self.names = set(listing.read().split())

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [self.folder]) if name in self.names else None
        # A namespace package has no origin, and its parts may lie in several folders.
        return spec if spec and spec.origin else None


sys.meta_path.insert(0, InstalledFirst())
