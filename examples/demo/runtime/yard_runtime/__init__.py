"""A tiny array runtime. Back ends give it devices."""

from __future__ import annotations

from importlib import import_module

_core = import_module("yard_runtime._core")


def scale(device: str, values: list[float], factor: float) -> list[float]:
    return list(_core.scale(device, values, factor))
