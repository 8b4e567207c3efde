"""PyTorch's cumulative functions, a linear recurrence and calls on segments, on Warpfold's kernels.

They work with autograd, torch.compile and CUDA graphs, and give the same bits on every run.
"""

import torch

from warpfold._versions import why_too_old

# Before the operators are registered, which an older release refuses with no hint of the cause.
if _reason := why_too_old(torch):
    raise ImportError(_reason)

from warpfold.torch._ahead import compile_ahead
from warpfold.torch._cumulative import cummax, cummin, cumprod, cumsum, logcumsumexp
from warpfold.torch._recurrence import linear_recurrence
from warpfold.torch._segments import segment_reduce
from warpfold.torch._softmax import segment_softmax

__all__ = [
    "compile_ahead",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "linear_recurrence",
    "logcumsumexp",
    "segment_reduce",
    "segment_softmax",
]
