"""`./dev bench [NAME [ARG...]]` runs bench/NAME.py; by default, the repair benchmark."""

import importlib
import pkgutil
import sys
from pathlib import Path

NAMES = sorted({module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])} - {"__main__", "timing"})

name, *arguments = sys.argv[1:] or ["repair"]
if name not in NAMES:
    sys.exit(f"usage: ./dev bench [{'|'.join(NAMES)}] [ARG...]")
importlib.import_module(f"bench.{name}").main(arguments)
