"""The cumulative functions, with PyTorch's signatures and results."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.compiler import is_compiling

from warpfold._arrays import MAX_RANK
from warpfold._engine import default_engine
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold.torch import _scan_ops
from warpfold.torch._offsets import check_offsets_of, folded_offsets
from warpfold.torch._scan_ops import OPS, plain_scan
from warpfold.torch._tensors import CODES, check, check_beside, folded, wrap_dim

_HALVES = (torch.float16, torch.bfloat16)


def _is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Itself, if a kernel's own conversion of each item gives what `Tensor.to` would."""
    if dtype in (torch.float32, torch.float64):
        return x.to(dtype) if x.is_complex() else x
    return x.to(dtype) if _is_inexact(x.dtype) or _is_inexact(dtype) else x


def _usual_type(x: Tensor) -> torch.dtype:
    dtype = x.dtype
    if dtype in _HALVES and x.is_cuda and torch.is_autocast_enabled("cuda"):
        return torch.float32
    return dtype if _is_inexact(dtype) else torch.int64


def _scan(
    x: Tensor,
    op: str,
    dim: int,
    dtype: torch.dtype | None,
    out: Tensor | None,
    offsets: Tensor | None,
    check_offsets: bool,
    exclusive: bool,
    reverse: bool,
) -> Tensor:
    if dtype is None and out is offsets is None and not (exclusive or is_compiling()):
        result: Tensor | None = plain_scan(
            default_engine()._natives, x, OPS[op], dim, bool(reverse)
        )
        if result is not None:
            return result
    check(x, "input")
    if out is not None:
        check_beside(out, "out", x, "input")
        dtype = dtype or out.dtype
    dim = wrap_dim(dim, x.ndim)
    if offsets is not None:
        check_offsets_of(x, "input", dim, offsets, check_offsets)
    if dtype is None:
        dtype = _usual_type(x)
    elif dtype not in CODES:
        raise UnsupportedError(f"dtype is {dtype}, which is not supported")
    else:
        x = converted(x, dtype)
    modes = bool(exclusive), bool(reverse)
    if not 0 < x.ndim <= MAX_RANK:
        offsets = None if offsets is None else folded_offsets(offsets, x, dim)
        y = _scan_ops.scan(folded(x, dim), offsets, op, 1, dtype, *modes).view(x.shape)
    else:
        y = _scan_ops.scan(x, offsets, op, dim, dtype, *modes)
    return y if out is None else _fill(out, y)


def _fill(out: Tensor, result: Tensor) -> Tensor:
    if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
        raise InvalidArgumentError("out is given, but the result would need a gradient")
    if out.dtype != result.dtype:
        raise InvalidArgumentError(f"out is {out.dtype}, but the result is {result.dtype}")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _records(
    x: Tensor, op: str, dim: int, out: tuple[Tensor, Tensor] | None
) -> tuple[Tensor, Tensor]:
    check(x, "input")
    if x.is_complex():
        raise UnsupportedError(f"input is {x.dtype}, but cum{op} needs real numbers")
    dim = wrap_dim(dim, x.ndim)
    if not 0 < x.ndim <= MAX_RANK:
        values, indices = (part.view(x.shape) for part in _records(folded(x, dim), op, 1, None))
    else:
        values, indices = _scan_ops.records(x, op, dim)
    if out is None:
        return values, indices
    for part in out:
        check_beside(part, "out", x, "input")
    return _fill(out[0], values), _fill(out[1], indices)


def cumsum(
    input: Tensor,
    dim: int,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """As torch.cumsum.

    `offsets` cut `dim` into sequences, each of which is scanned alone. Items outside them get 0.
    An `exclusive` result leaves out its own item, and a `reverse` scan starts from the last.
    """
    return _scan(input, "sum", dim, dtype, out, offsets, check_offsets, exclusive, reverse)


def cumprod(
    input: Tensor,
    dim: int,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """As torch.cumprod, with the options of `cumsum`."""
    return _scan(input, "prod", dim, dtype, out, offsets, check_offsets, exclusive, reverse)


def logcumsumexp(
    input: Tensor,
    dim: int,
    *,
    out: Tensor | None = None,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """As torch.logcumsumexp, with the options of `cumsum`.

    A complex result may differ from PyTorch's by a multiple of 2 pi i.
    """
    check(input, "input")
    if not _is_inexact(input.dtype):
        raise UnsupportedError(f"input is {input.dtype}, but logcumsumexp needs floats")
    options = out, offsets, check_offsets, exclusive, reverse
    return _scan(input, "logsumexp", dim, input.dtype, *options)


def cummax(
    input: Tensor, dim: int, *, out: tuple[Tensor, Tensor] | None = None
) -> torch.return_types.cummax:
    """As torch.cummax."""
    return torch.return_types.cummax(_records(input, "max", dim, out))


def cummin(
    input: Tensor, dim: int, *, out: tuple[Tensor, Tensor] | None = None
) -> torch.return_types.cummin:
    """As torch.cummin."""
    return torch.return_types.cummin(_records(input, "min", dim, out))
