"""segment_reduce, and the custom operators behind it."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from warpfold import _checked, _native
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import choice, native_op
from warpfold.torch._cumulative import cumsum
from warpfold.torch._operators import Operator
from warpfold.torch._tensors import (
    accumulator_of,
    can_be_read,
    check,
    check_beside,
    new_like,
    queue_of,
    view,
    wrap_dim,
)

_REDUCTIONS = ("sum", "mean", "prod", "min", "max")


def _new_results(x: Tensor, offsets: Tensor, dtype: torch.dtype) -> Tensor:
    return x.new_empty(offsets.shape[0] - 1, dtype=dtype)


def _launch(x: Tensor, offsets: Tensor, op: str, seed: float | None, dtype: torch.dtype) -> Tensor:
    """The segments are of all of `x`, in row-major order."""
    engine, stream = queue_of(x, "data")
    offsets = offsets.contiguous()
    y = _new_results(x, offsets, dtype)
    over = _native.segments(view(offsets), False)
    init = () if seed is None else (seed,)
    engine.reduce((view(x),), (view(y),), native_op(op), over, stream, None, init)
    return y


def _launch_backward(g: Tensor, x: Tensor, offsets: Tensor, op: str, seed: float | None) -> Tensor:
    engine, stream = queue_of(x, "data")
    offsets = offsets.contiguous()
    dx = new_like(x, x.dtype)
    over = _native.segments(view(offsets), False)
    init, gradients = () if seed is None else (seed,), ((view(g),), (view(dx),), ())
    engine.reduce((view(x),), (), native_op(op), over, stream, None, init, gradients=gradients)
    return dx


segments = Operator(
    "segments", 2, _launch, lambda x, offsets, op, seed, dtype: _new_results(x, offsets, dtype)
)
backward = Operator(
    "segments_backward", 3, _launch_backward, lambda g, x, offsets, op, seed: new_like(x, x.dtype)
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, offsets, ctx.op, ctx.seed, _ = inputs
    ctx.save_for_backward(x, offsets)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    return backward(g, *ctx.saved_tensors, ctx.op, ctx.seed), None, None, None, None


segments.register_autograd(_save, _gradient)


def _reduce(
    data: Tensor, offsets: Tensor, axis: int, op: str, seed: float | None, dtype: torch.dtype
) -> Tensor:
    """Lays the lines along `axis` end to end. What lies between two is a segment of no interest."""
    if data.ndim == 1:
        return segments(data, offsets, op, seed, dtype)
    lines = data.movedim(axis, -1)
    outer, length = lines.shape[:-1], lines.shape[-1]
    starts = torch.arange(math.prod(outer) + 1, device=data.device) * length
    spread = offsets.reshape(*offsets.shape[:-1], *[1] * (data.ndim - 1 - axis), offsets.shape[-1])
    if op == "prod" and lines.requires_grad and torch.is_grad_enabled():
        # A NaN between the lines would reach the gradients of its neighbours there.
        places = torch.arange(length, device=data.device)
        lines = lines.masked_fill((places < spread[..., :1]) | (places >= spread[..., -1:]), 1)
    # An offset outside its line must stay wrong, for the kernel to report.
    ends = (starts[:-1].view(*outer, 1) + spread).masked_fill((spread < 0) | (spread > length), -1)
    flat = torch.cat([ends.flatten(), starts[-1:]])
    results = segments(lines, flat, op, seed, dtype)
    return results.view(ends.shape)[..., :-1].movedim(-1, axis).contiguous()


def _check_values(name: str, given: Tensor, offsets: Tensor, size: int) -> None:
    """It waits, and names the first that is wrong."""
    if name == "lengths":
        is_wrong, rule = (
            (given < 0) | (given > size),
            f"must be from 0 to the {size} items along the axis",
        )
    else:
        is_wrong = (offsets < 0) | (offsets > size) | (offsets.diff(prepend=offsets[..., :1]) < 0)
        rule = f"must never fall, and lie from 0 to the {size} items along the axis"
    sums = offsets[..., -1]
    if not (is_wrong.any() | (name == "lengths" and (sums != size).any())):
        return
    if not is_wrong.any():
        found = sums[sums != size].flatten()[0].item()
        raise InvalidArgumentError(
            f"lengths must sum to the {size} items along the axis, not {found}"
        )
    place = is_wrong.nonzero()[0].tolist()
    raise InvalidArgumentError(f"{name}{place} is {given[tuple(place)].item()}, but {name} {rule}")


def _offsets_of(
    data: Tensor, lengths: Tensor | None, offsets: Tensor | None, axis: int, unsafe: bool
) -> Tensor:
    name, given = ("lengths", lengths) if offsets is None else ("offsets", offsets)
    if given is None:
        raise InvalidArgumentError("give either lengths or offsets")
    check_beside(given, name, data, "data")
    if given.dtype not in (torch.int32, torch.int64):
        raise UnsupportedError(f"{name} is {given.dtype}, but must be int32 or int64")
    if given.ndim != axis + 1 or given.shape[:-1] != data.shape[:axis]:
        raise InvalidArgumentError(
            f"{name} has shape {tuple(given.shape)}, but must have the dimensions of data before "
            f"the axis, {tuple(data.shape[:axis])}, and one more"
        )
    if offsets is None:
        offsets = torch.nn.functional.pad(cumsum(given, -1), (1, 0))
    elif offsets.shape[-1] == 0:
        raise InvalidArgumentError("offsets is empty, but n segments need n + 1")
    size = data.shape[axis]
    if unsafe:
        return offsets
    if can_be_read(given) and not _checked.has_passed(given, (name, size)):
        _check_values(name, given, offsets, size)
        _checked.note_passed(given, (name, size))
    elif name == "lengths":
        # Lengths of another sum make offsets that the kernel reports.
        return offsets.masked_fill(offsets[..., -1:] != size, -1)
    return offsets


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """As torch.segment_reduce: the sum, mean, prod, min or max of each segment along `axis`.

    Unless `unsafe`, it waits to check lengths or offsets that it has not seen as they are now.
    While it is compiled or captured it cannot, and a later call reports what the kernel has found.
    """
    check(data, "data")
    reduce = {"amin": "min", "amax": "max"}.get(reduce, reduce)
    choice("reduce", reduce, _REDUCTIONS)
    if indices is not None:
        raise UnsupportedError("indices is not supported, as in PyTorch; give lengths or offsets")
    if not data.is_floating_point() or data.ndim == 0:
        raise UnsupportedError(f"data is {data.ndim}-d {data.dtype}, but must be a row of floats")
    axis = wrap_dim(axis, data.ndim)
    offsets = _offsets_of(data, lengths, offsets, axis, unsafe)
    if initial is None or reduce in ("sum", "prod"):
        seed = None if initial is None else float(initial)
        return _reduce(data, offsets, axis, reduce, seed, data.dtype)
    if reduce == "mean":
        means = _reduce(data, offsets, axis, reduce, None, accumulator_of(data.dtype))
        counts = offsets.diff()
        counts = counts.view(*counts.shape, *[1] * (data.ndim - 1 - axis))
        shares = initial / counts.clamp(min=1).to(means.dtype)
        return (means.masked_fill(counts == 0, 0) + shares).to(data.dtype)
    result = _reduce(data, offsets, axis, reduce, None, data.dtype)
    if math.isnan(initial):
        return result * initial
    return result.masked_fill(result < initial if reduce == "max" else result > initial, initial)
