"""A scatter on the CPU. scatter_max, unlike scatter_sum, runs in the compiled extension."""

import torch  # type: ignore[import-not-found]
from torch_scatter import scatter_max  # type: ignore[import-not-found]

values, positions = scatter_max(torch.tensor([1.0, 5.0, 2.0, 4.0]), torch.tensor([0, 0, 1, 1]))
assert values.tolist() == [5.0, 4.0], values
assert positions.tolist() == [1, 3], positions
print("scatter_max works with torch", torch.__version__)
