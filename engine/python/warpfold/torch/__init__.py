"""PyTorch's cumulative functions, a linear recurrence and segment_reduce, on Warpfold's kernels.

They work with autograd, torch.compile and CUDA graphs, and give the same bits on every run.
"""

from warpfold.torch._cumulative import cummax, cummin, cumprod, cumsum, logcumsumexp
from warpfold.torch._recurrence import linear_recurrence
from warpfold.torch._segments import segment_reduce

__all__ = [
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "linear_recurrence",
    "logcumsumexp",
    "segment_reduce",
]
