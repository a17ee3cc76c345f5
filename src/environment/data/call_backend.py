"""Calls one hook of a PEP 517 back end: call_backend.py REQUEST ANSWER, both JSON files."""

from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any


def load_backend(name: str, backend_path: list[str]) -> Any:
    root = Path.cwd().resolve()
    folders = [(root / folder).resolve() for folder in backend_path]
    if any(root != folder and root not in folder.parents for folder in folders):
        sys.exit("error: backend-path in pyproject.toml leads out of the project")
    sys.path[:] = [*map(str, folders), *(entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent)]
    module, _, attributes = name.partition(":")
    try:
        backend = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not (module + ".").startswith(f"{error.name}."):
            raise
        sys.exit(f"error: cannot import the build back end {name}: is it among build-system.requires?")
    if folders and not any(folder in Path(backend.__file__ or "").resolve().parents for folder in folders):
        sys.exit(f"error: the build back end {name} is not in its backend-path")
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend


def main(request_path: str, answer_path: str) -> None:
    request = json.loads(Path(request_path).read_bytes())
    os.unlink(request_path)
    for name in request["unset"]:
        os.environ.pop(name, None)
    hook = getattr(load_backend(request["backend"], request["backend_path"]), request["hook"], None)
    # As pip and build pass them: a list only for a setting with several values.
    settings = {name: values[0] if len(values) == 1 else values for name, values in request["config_settings"].items()}
    answer = hook(*request["arguments"], settings or None) if hook else None
    Path(answer_path).write_text(json.dumps(answer, default=list))


def leave_if_answered(answer_path: str, process: int) -> None:
    """Taking an imported torch apart is a sixth of a hook's time."""
    if os.getpid() == process and os.path.exists(answer_path):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    # It runs after the back end's own threads and exit handlers.
    atexit.register(leave_if_answered, sys.argv[2], os.getpid())
    # Importing torch makes a million objects that last, and the collector would go over them again and again.
    if sys.implementation.name == "cpython":
        gc.set_threshold(100_000)
    main(*sys.argv[1:])
