import stable_ops
import torch  # type: ignore[import-not-found]

assert stable_ops.running_sum(torch.tensor([1.0, 2.0, 39.0])).tolist() == [1.0, 3.0, 42.0]
print("running_sum works with torch", torch.__version__)
