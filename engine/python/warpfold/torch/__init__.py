"""Scans and reduces for PyTorch: its cumulative functions, any function of yours, and segments.

They work with autograd, torch.func, torch.compile and CUDA graphs, and are reproducible.
"""

import torch

from warpfold._versions import why_too_old

# Before the operators are registered, which an older release refuses with no hint of the cause.
if _reason := why_too_old(torch):
    raise ImportError(_reason)

from warpfold.torch._ahead import compile_ahead
from warpfold.torch._associative import associative_reduce, associative_scan
from warpfold.torch._cumulative import cummax, cummin, cumprod, cumsum, logcumsumexp
from warpfold.torch._install import install, uninstall
from warpfold.torch._recurrence import linear_recurrence
from warpfold.torch._segments import offsets_from_ids, segment_reduce
from warpfold.torch._softmax import segment_softmax

__all__ = [
    "associative_reduce",
    "associative_scan",
    "compile_ahead",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "install",
    "linear_recurrence",
    "logcumsumexp",
    "offsets_from_ids",
    "segment_reduce",
    "segment_softmax",
    "uninstall",
]
