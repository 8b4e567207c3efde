"""segment_reduce, and the custom operators behind it."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from warpfold import _native
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import choice, native_op
from warpfold.torch._cumulative import cumsum
from warpfold.torch._tensors import (
    check,
    check_beside,
    is_plain,
    new_like,
    queue_of,
    view,
    wrap_dim,
)

_REDUCTIONS = ("sum", "mean", "prod", "min", "max")


def _new_results(x: Tensor, offsets: Tensor) -> Tensor:
    return x.new_empty(offsets.shape[0] - 1)


def _launch(x: Tensor, offsets: Tensor, op: str) -> Tensor:
    """The segments are of all of `x`, in row-major order."""
    engine, stream = queue_of(x, "data")
    offsets = offsets.contiguous()
    y = _new_results(x, offsets)
    over = _native.segments(view(offsets), False)
    engine.reduce((view(x),), (view(y),), native_op(op), over, stream)
    return y


def _launch_backward(g: Tensor, x: Tensor, offsets: Tensor, op: str) -> Tensor:
    engine, stream = queue_of(x, "data")
    offsets = offsets.contiguous()
    dx = new_like(x, x.dtype)
    arrays = (view(x),), (), (view(g),), (view(dx),), ()
    engine.reduce_vjp(arrays, native_op(op), _native.segments(view(offsets), False), stream)
    return dx


segments = torch.library.custom_op("warpfold::segments", _launch, mutates_args=())
backward = torch.library.custom_op("warpfold::segments_backward", _launch_backward, mutates_args=())
segments.register_fake(lambda x, offsets, op: _new_results(x, offsets))
backward.register_fake(lambda g, x, offsets, op: new_like(x, x.dtype))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, offsets, ctx.op = inputs
    ctx.save_for_backward(x, offsets)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    return backward(g, *ctx.saved_tensors, ctx.op), None, None


segments.register_autograd(_gradient, setup_context=_save)


def _reduce_flat(x: Tensor, offsets: Tensor, op: str) -> Tensor:
    return (_launch if is_plain(x) and is_plain(offsets) else segments)(x, offsets, op)


def _reduce_lines(data: Tensor, offsets: Tensor, op: str, axis: int) -> Tensor:
    """Lays the lines along `axis` end to end. What lies between two is a segment of no interest."""
    lines = data.movedim(axis, -1)
    outer, length = lines.shape[:-1], lines.shape[-1]
    starts = torch.arange(math.prod(outer), device=data.device).view(*outer, 1) * length
    spread = offsets.reshape(*offsets.shape[:-1], *[1] * (data.ndim - 1 - axis), offsets.shape[-1])
    if op == "prod" and lines.requires_grad and torch.is_grad_enabled():
        # A NaN between the lines would reach the gradients of its neighbours there.
        places = torch.arange(length, device=data.device)
        lines = lines.masked_fill((places < spread[..., :1]) | (places >= spread[..., -1:]), 1)
    ends = starts + spread.clamp(0, length)
    flat = torch.nn.functional.pad(ends.flatten(), (0, 1), value=data.numel())
    return _reduce_flat(lines, flat, op).view(ends.shape)[..., :-1].movedim(-1, axis).contiguous()


def _can_wait_for(x: Tensor) -> bool:
    return is_plain(x) and not (x.is_cuda and torch.cuda.is_current_stream_capturing())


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
    if not unsafe and _can_wait_for(offsets):
        size = data.shape[axis]
        ends = offsets[..., -1]
        is_wrong = ends != size if name == "lengths" else (ends > size) | (offsets[..., 0] < 0)
        if (is_wrong | (offsets.diff() < 0).any(-1)).any():
            rule = "not be negative, and sum" if name == "lengths" else "never fall, and lie from 0"
            raise InvalidArgumentError(f"{name} must {rule} to the {size} items along the axis")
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

    Unless `unsafe`, it waits to check the lengths or offsets. It never does while it is compiled or
    captured.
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
    op = "sum" if reduce == "mean" and initial is not None else reduce
    if data.ndim == 1:
        result = _reduce_flat(data, offsets, op)
    else:
        result = _reduce_lines(data, offsets, op, axis)

    if initial is None:
        return result
    if reduce == "mean":
        counts = offsets.diff().clamp(min=1)
        return (result + initial) / counts.view(*counts.shape, *[1] * (data.ndim - 1 - axis))
    if reduce in ("min", "max") and not math.isnan(initial):
        return result.masked_fill(
            result < initial if reduce == "max" else result > initial, initial
        )
    return result + initial if reduce == "sum" else result * initial
