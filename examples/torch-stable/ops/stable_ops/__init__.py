import torch  # type: ignore[import-not-found]

from . import _ops  # type: ignore[attr-defined]  # noqa: F401

running_sum = torch.ops.stable_ops.running_sum
