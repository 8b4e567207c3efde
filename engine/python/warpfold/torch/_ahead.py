"""compile_ahead."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold.torch._cumulative import cummax, cummin, cumprod, cumsum, logcumsumexp
from warpfold.torch._recurrence import linear_recurrence
from warpfold.torch._tensors import CODES

_ALIGNED = 16  # items, which fill whole vectors in every type


def _telling_lengths(longest: int) -> list[int]:
    """A kernel serves a wide range of lengths, and either all or only the aligned ones."""
    lengths = {longest, longest - 1, longest // _ALIGNED * _ALIGNED}
    length = 1
    while length < longest:
        lengths |= {length, length | 1, length // _ALIGNED * _ALIGNED}
        length += 1 + length // 4
    return sorted(length for length in lengths if 0 < length <= longest)


def compile_ahead(
    function: Callable[..., Any],
    dtype: torch.dtype,
    longest: int,
    /,
    *,
    shape: Sequence[int] = (8, -1),
    device: torch.device | str = "cuda",
    gradient: bool = True,
    **options: Any,
) -> None:
    """Compiles and loads the kernels of `function`, for every length up to `longest`.

    `function` is a cumulative function or linear_recurrence, and `options` are passed to it. Its
    inputs are contiguous tensors of `shape`, in which -1 stands for the scanned dimension. It is
    run on such tensors, and with `gradient` its backward pass is too.
    """
    if function not in (cumsum, cumprod, cummax, cummin, logcumsumexp, linear_recurrence):
        raise InvalidArgumentError(
            f"function is {function!r}, but must be a scan of warpfold.torch"
        )
    if dtype not in CODES:
        raise UnsupportedError(f"dtype is {dtype!r}, but must be a torch.dtype that is supported")
    if list(shape).count(-1) != 1:
        raise InvalidArgumentError(f"shape is {tuple(shape)}, but must have exactly one -1")
    if operator.index(longest) < 1:
        raise InvalidArgumentError(f"longest is {longest}, but must be at least 1")
    gradient = gradient and (dtype.is_floating_point or dtype.is_complex)
    for length in _telling_lengths(longest):
        extents = [length if extent == -1 else extent for extent in shape]
        with torch.inference_mode(False), torch.set_grad_enabled(gradient):
            x = torch.ones(extents, dtype=dtype, device=device, requires_grad=gradient)
            inputs = (x, x) if function is linear_recurrence else (x,)
            result = function(*inputs, list(shape).index(-1), **options)
            y = result[0] if isinstance(result, tuple) else result
            if gradient:
                torch.autograd.grad(y, x, torch.ones_like(y))
