"""Makes the valid inputs that fuzzing starts from: each <name>_seeds.py fills FOLDER/<name> with its make(folder)."""

import importlib
import sys
from pathlib import Path

for path in sorted(Path(__file__).parent.glob("*_seeds.py")):
    folder = Path(sys.argv[1]) / path.stem.removesuffix("_seeds")
    folder.mkdir(parents=True, exist_ok=True)
    importlib.import_module(path.stem).make(folder)
