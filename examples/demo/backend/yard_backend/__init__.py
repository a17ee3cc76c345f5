"""Devices for yard_runtime, and jobs for them in YAML."""

from __future__ import annotations

from importlib import import_module

import_module("yard_backend._cpu")


def run(job: str) -> list[float]:
    """Runs a job such as "{device: cpu, values: [1, 2], factor: 3}"."""
    yaml = import_module("yaml")
    fields = yaml.load(job, yaml.CSafeLoader)
    if fields["device"] == "cuda":
        # Only now, because it needs the driver.
        import_module("yard_backend._cuda")
    return list(import_module("yard_runtime").scale(fields["device"], fields["values"], fields["factor"]))
