"""The custom operators behind the cumulative functions. Their `dim` is not negative."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

from warpfold import _native
from warpfold._engine import default_engine
from warpfold._sources import native_op
from warpfold._tracing import built_in
from warpfold._types import name_of
from warpfold.torch._derivatives import register_backward, tangent_of
from warpfold.torch._operators import Gradients, Operator
from warpfold.torch._tensors import CODES, PYTORCH, along, conjugated, new_like, queue_of, view
from warpfold.torch._traced_ops import Call

OPS = {name: native_op(name) for name in ("sum", "prod", "logsumexp")}
plain_scan = PYTORCH.tensors.scan
_COMPLEX_LOGSUMEXP = _native.pytorch_op("complex logsumexp")
_RECORDS = {op: _native.pytorch_op(f"cum{op}") for op in ("max", "min")}
_RECORDS_GRADIENT = _native.pytorch_op("cummax and cummin gradient")


def launch_scan(
    x: Tensor,
    offsets: Tensor | None,
    op: str,
    dim: int,
    dtype: torch.dtype,
    exclusive: bool,
    reverse: bool,
) -> Tensor:
    y: Tensor | None = None
    if dtype is x.dtype and offsets is None and not exclusive:
        y = plain_scan(default_engine()._natives, x, OPS[op], dim, reverse)
    if y is not None:
        return y
    engine, stream = queue_of(x, "input")
    y = new_like(x, dtype)
    native = _COMPLEX_LOGSUMEXP if op == "logsumexp" and dtype.is_complex else OPS[op]
    first = (view(x),), (view(y),), native, along(dim, offsets), stream, CODES[dtype], ()
    engine.scan(*first, exclusive, reverse, zero_gaps=True)
    return y


def launch_records(x: Tensor, op: str, dim: int) -> tuple[Tensor, Tensor]:
    engine, stream = queue_of(x, "input")
    values, indices = new_like(x, x.dtype), new_like(x, torch.int64)
    engine.scan((view(x),), (view(values), view(indices)), _RECORDS[op], along(dim), stream)
    return values, indices


def _launch_backward(
    g: Tensor,
    x: Tensor,
    y: Tensor,
    offsets: Tensor | None,
    op: str,
    dim: int,
    exclusive: bool,
    reverse: bool,
) -> Tensor:
    engine, stream = queue_of(x, "input")
    g = conjugated(g)
    dx = new_like(x, x.dtype)
    forward = (view(x),), (view(y),), OPS[op], along(dim, offsets), stream, None, ()
    engine.scan(*forward, exclusive, reverse, gradients=((view(g),), (view(dx),), (), ()))
    return conjugated(dx)


def _launch_records_backward(g: Tensor, indices: Tensor, dim: int) -> Tensor:
    engine, stream = queue_of(g, "input")
    dx = new_like(g, g.dtype)
    inputs = view(g), view(indices)
    engine.scan(inputs, (view(dx),), _RECORDS_GRADIENT, along(dim), stream, None, (), True, True)
    return dx


scan = Operator("scan", 2, launch_scan, lambda x, offsets, op, dim, dtype, *_: new_like(x, dtype))
records = Operator(
    "records",
    1,
    launch_records,
    lambda x, op, dim: (new_like(x, x.dtype), new_like(x, torch.int64)),
)
backward = Operator("scan_backward", 4, _launch_backward, lambda g, x, *_: new_like(x, x.dtype))
records_backward = Operator(
    "records_backward", 2, _launch_records_backward, lambda g, indices, dim: new_like(g, g.dtype)
)


def _call_of(
    x: Tensor, offsets: Tensor | None, op: str, dim: int, dtype: torch.dtype, *modes: bool
) -> Call:
    return Call(built_in.scan(op, name_of(dtype), *modes), (x,), offsets, dim)


def _call_behind(
    g: Tensor, x: Tensor, y: Tensor, offsets: Tensor | None, op: str, dim: int, *modes: bool
) -> Call:
    return _call_of(x, offsets, op, dim, y.dtype, *modes)


def _save_scan(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, offsets, ctx.op, ctx.dim, _, ctx.exclusive, ctx.reverse = inputs
    ctx.dtype = x.dtype
    if ctx.op != "sum":
        ctx.save_for_backward(offsets, x, output)
    elif offsets is not None:
        ctx.save_for_backward(offsets)


def _scan_gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    offsets, *saved = ctx.saved_tensors or (None,)
    modes = ctx.exclusive, ctx.reverse
    if ctx.op == "sum":
        dx = scan(g, offsets, "sum", ctx.dim, g.dtype, ctx.exclusive, not ctx.reverse)
    elif ctx.op == "logsumexp" and g.is_complex():
        call = _call_of(saved[0], offsets, ctx.op, ctx.dim, g.dtype, *modes)
        dx = cast(Tensor, call.pull([g], (0,))[0])
    else:
        dx = backward(g, saved[0], saved[1].detach(), offsets, ctx.op, ctx.dim, *modes)
    return dx if dx.dtype is ctx.dtype else dx.to(ctx.dtype), None, None, None, None, None, None


def _save_records(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.dim = inputs[2]
    ctx.save_for_backward(output[1])


def _records_gradient(ctx: Any, g: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    (indices,) = ctx.saved_tensors
    return records_backward(g, indices, ctx.dim), None, None


def _records_tangent(
    inputs: Sequence[Any], tangents: Gradients, outputs: Sequence[Tensor]
) -> Gradients:
    return [None if tangents[0] is None else tangents[0].gather(inputs[2], outputs[1]), None]


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, indices, ctx.dim = inputs
    ctx.save_for_backward(indices)


def _second_records_gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    return g.gather(ctx.dim, *ctx.saved_tensors), None, None


scan.register_autograd(_save_scan, _scan_gradient, tangent_of(_call_of))
register_backward(backward, _call_behind)
records.register_autograd(_save_records, _records_gradient, _records_tangent)
records_backward.register_autograd(_save_indices, _second_records_gradient, records_backward.linear)
