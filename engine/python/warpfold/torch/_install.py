"""install and uninstall."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import torch
from torch import Tensor

from warpfold._arrays import MAX_RANK
from warpfold._engine import HOST, default_engine
from warpfold.torch._cumulative import converted
from warpfold.torch._scan_ops import launch_records, launch_scan
from warpfold.torch._tensors import CODES, wrap_dim

_OPS = {
    "cumsum": "sum",
    "cumprod": "prod",
    "cummax": "max",
    "cummin": "min",
    "logcumsumexp": "logsumexp",
}
_installed: list[torch.library.Library] = []


def _is_supported(name: str, x: Tensor, dtype: torch.dtype) -> bool:
    if x.dtype not in CODES or dtype not in CODES or not 0 < x.ndim <= MAX_RANK or x.has_names():
        return False
    if default_engine()._only_place not in (x.get_device(), None if x.is_cuda else HOST):
        return False
    if name == "logcumsumexp":
        return x.is_floating_point()  # a complex result may be on another branch than PyTorch's
    return not x.is_complex() if name in ("cummax", "cummin") else dtype is not torch.bool


def _kernel(name: str, x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
    """It runs below autograd, so gradients are PyTorch's own formulas."""
    op = _OPS[name]
    is_inexact = x.is_floating_point() or x.is_complex()
    result = dtype or (torch.int64 if op in ("sum", "prod") and not is_inexact else x.dtype)
    if not _is_supported(name, x, result):
        # The overloads that take `out` are still PyTorch's.
        out: Any = x.new_empty(0, dtype=result)
        if op in ("max", "min"):
            out = out, x.new_empty(0, dtype=torch.int64)
        return getattr(torch, name)(x, dim, **({"dtype": dtype} if dtype else {}), out=out)
    dim = wrap_dim(dim, x.ndim)
    if op in ("max", "min"):
        return launch_records(x, op, dim)
    return launch_scan(converted(x, result), None, op, dim, result, False, False)


def install() -> None:
    """Runs PyTorch's cumsum, cumprod, cummax, cummin and logcumsumexp on Warpfold, in every thread.

    It takes CUDA tensors, or CPU tensors if the default engine is the emulator. What Warpfold does
    not support goes to PyTorch. A second call changes nothing.
    """
    if _installed:
        return
    key = "CPU" if default_engine()._only_place == HOST else "CUDA"
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name in _OPS:
            library.impl(name, functools.partial(_kernel, name), key)
    _installed.append(library)


def uninstall() -> None:
    """Undoes `install`, if it is in force."""
    while _installed:
        _installed.pop()._destroy()
