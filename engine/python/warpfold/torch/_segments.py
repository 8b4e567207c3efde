"""segment_reduce, and the custom operators behind it."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.types import Number

from warpfold import _partitions
from warpfold._arrays import MAX_RANK
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import choice, native_op
from warpfold._tracing import built_in
from warpfold._types import name_of
from warpfold.torch._cumulative import cumsum
from warpfold.torch._derivatives import register_backward, tangent_of
from warpfold.torch._offsets import check_form, check_offsets_of, check_values, folded_offsets
from warpfold.torch._operators import Operator
from warpfold.torch._tensors import (
    accumulator_of,
    along,
    beside,
    can_be_read,
    check,
    folded,
    new_like,
    queue_of,
    segment_shape,
    view,
    wrap_dim,
)
from warpfold.torch._traced_ops import Call

_REDUCTIONS = ("sum", "mean", "prod", "min", "max", "logsumexp")


def _new_results(x: Tensor, offsets: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    return x.new_empty(segment_shape(x, dim, offsets), dtype=dtype)


def _launch(
    x: Tensor, offsets: Tensor, op: str, dim: int, seed: Number | None, dtype: torch.dtype
) -> Tensor:
    engine, stream = queue_of(x, "data")
    y = _new_results(x, offsets, dim, dtype)
    init = () if seed is None else (seed,)
    engine.reduce((view(x),), (view(y),), native_op(op), along(dim, offsets), stream, None, init)
    return y


def launch_backward(
    g: Tensor, x: Tensor, offsets: Tensor, op: str, dim: int, seed: Number | None
) -> Tensor:
    engine, stream = queue_of(x, "data")
    dx = new_like(x, x.dtype)
    forward = (view(x),), (), native_op(op), along(dim, offsets), stream, None
    engine.reduce(
        *forward, () if seed is None else (seed,), gradients=((view(g),), (view(dx),), (), ())
    )
    return dx


segments = Operator(
    "segments",
    2,
    _launch,
    lambda x, offsets, op, dim, seed, dtype: _new_results(x, offsets, dim, dtype),
)
backward = Operator("segments_backward", 3, launch_backward, lambda g, x, *_: new_like(x, x.dtype))


def _call_of(
    x: Tensor, offsets: Tensor, op: str, dim: int, seed: Number | None, dtype: torch.dtype
) -> Call:
    seeds: tuple[Tensor, ...] = ()
    if seed is not None and op != "sum":
        first = torch.full((), seed, dtype=accumulator_of(x.dtype), device=x.device)
        seeds = (first.expand(segment_shape(x, dim, offsets)),)
    program = built_in.reduce(op, name_of(x.dtype), name_of(dtype), bool(seeds))
    return Call(program, (x, *seeds), offsets, dim)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, offsets, *ctx.options, _ = inputs
    ctx.save_for_backward(x, offsets)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    x, offsets = ctx.saved_tensors
    return backward(g, x, offsets, *ctx.options), None, None, None, None, None


segments.register_autograd(_save, _gradient, tangent_of(_call_of))
register_backward(
    backward, lambda g, x, offsets, op, dim, seed: _call_of(x, offsets, op, dim, seed, g.dtype)
)


def _offsets_of(
    data: Tensor, lengths: Tensor | None, offsets: Tensor | None, axis: int, unsafe: bool
) -> Tensor:
    if offsets is not None:
        check_offsets_of(data, "data", axis, offsets, not unsafe)
        return offsets
    if lengths is None:
        raise InvalidArgumentError("give either lengths or offsets")
    check_form("lengths", lengths, data, "data", axis)
    offsets = torch.nn.functional.pad(cumsum(lengths, -1), (1, 0))
    if unsafe or check_values("lengths", lengths, data.shape[axis]):
        return offsets
    # Lengths of another sum make offsets that the kernel reports.
    return offsets.masked_fill(offsets[..., -1:] != data.shape[axis], -1)


def _result_type(data: Tensor, reduce: str) -> torch.dtype:
    if data.is_floating_point() or reduce in ("min", "max"):
        return data.dtype
    return torch.int64 if reduce in ("sum", "prod") else torch.get_default_dtype()


def _reduce(data: Tensor, offsets: Tensor, reduce: str, axis: int, initial: float | None) -> Tensor:
    dtype = _result_type(data, reduce)
    if initial is None or reduce not in ("mean", "min", "max") or not dtype.is_floating_point:
        seed = float(initial) if initial is not None and dtype.is_floating_point else initial
        return segments(data, offsets, reduce, axis, seed, dtype)
    if reduce == "mean":
        means = segments(data, offsets, reduce, axis, None, accumulator_of(dtype))
        counts = beside(offsets.long().diff(), data, axis)
        shares = initial / counts.clamp(min=1).to(means.dtype)
        return (means.masked_fill(counts == 0, 0) + shares).to(dtype)
    result = segments(data, offsets, reduce, axis, None, dtype)
    if math.isnan(initial):
        return result * initial
    return result.masked_fill(result < initial if reduce == "max" else result > initial, initial)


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
    """As torch.segment_reduce: the sum, mean, prod, min, max or logsumexp of each segment.

    Lengths or offsets of one dimension serve every line along `axis`. A sum or a product of
    integers is int64, and their mean or logsumexp is of the default float type.

    Unless `unsafe`, it waits to check lengths or offsets that it has not seen as they are now.
    While it is compiled or captured it cannot, and a later call reports what the kernel has found.
    """
    check(data, "data")
    reduce = {"amin": "min", "amax": "max"}.get(reduce, reduce)
    choice("reduce", reduce, _REDUCTIONS)
    if indices is not None:
        raise UnsupportedError("indices is not supported, as in PyTorch; give lengths or offsets")
    if data.is_complex() or data.ndim == 0:
        raise UnsupportedError(
            f"data is {data.ndim}-d {data.dtype}, but must be a row of real numbers"
        )
    axis = wrap_dim(axis, data.ndim)
    offsets = _offsets_of(data, lengths, offsets, axis, unsafe)
    if data.ndim <= MAX_RANK:
        return _reduce(data, offsets, reduce, axis, initial)
    result = _reduce(folded(data, axis), folded_offsets(offsets, data, axis), reduce, 1, initial)
    return result.view(segment_shape(data, axis, offsets))


def _launch_offsets(ids: Tensor, count: int) -> Tensor:
    engine, stream = queue_of(ids, "ids")
    offsets = ids.new_empty(count + 1, dtype=torch.int64)
    engine.offsets_from_ids(view(ids), view(offsets), False, stream)
    return offsets


_offsets = Operator(
    "offsets_from_ids",
    1,
    _launch_offsets,
    lambda ids, count: ids.new_empty(count + 1, dtype=torch.int64),
)


def offsets_from_ids(ids: Tensor, count: int, *, check_ids: bool = True) -> Tensor:
    """As `warpfold.offsets_from_ids`, but it compiles, and then the kernel checks the ids."""
    check(ids, "ids")
    if can_be_read(ids):
        offsets: Tensor = _partitions.offsets_from_ids(ids, count, check_ids=check_ids)
        return offsets
    return _offsets(ids, count)
