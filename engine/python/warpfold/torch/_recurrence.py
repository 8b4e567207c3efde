"""linear_recurrence, and the custom operators behind it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import torch
from torch import Tensor

from warpfold._arrays import MAX_RANK
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import native_op
from warpfold._tracing import built_in
from warpfold._types import name_of
from warpfold.torch._derivatives import register_backward, tangent_of
from warpfold.torch._offsets import check_offsets_of
from warpfold.torch._operators import Operator, is_transforming
from warpfold.torch._tensors import (
    CODES,
    accumulator_of,
    along,
    beside,
    broadcasts,
    check,
    check_beside,
    conjugated,
    new_as_laid_out,
    new_like,
    queue_of,
    segment_shape,
    view,
    with_extent,
    wrap_dim,
)
from warpfold.torch._traced_ops import Call

_RECURRENCE = native_op("recurrence")


def _new_results(
    a: Tensor,
    b: Tensor,
    offsets: Tensor | None,
    dim: int,
    dtype: torch.dtype,
    state: torch.dtype | None,
) -> tuple[Tensor, Tensor]:
    """A final state that is not wanted is empty, since an operator cannot return None."""
    h = new_as_laid_out(a if 0 in b.stride() and a.shape == b.shape else b, dtype)
    if state is None:
        return h, b.new_empty(0)
    return h, b.new_empty(segment_shape(b, dim, offsets), dtype=state)


def _widest(a: Tensor, b: Tensor, initial: Tensor | None, dtype: torch.dtype | None) -> torch.dtype:
    widest = torch.promote_types(a.dtype, b.dtype)
    if initial is not None:
        widest = torch.promote_types(widest, initial.dtype)
    return widest if dtype is None else torch.promote_types(widest, dtype)


def _launch(
    a: Tensor,
    b: Tensor,
    initial: Tensor | None,
    offsets: Tensor | None,
    dim: int,
    reverse: bool,
    dtype: torch.dtype,
    state: torch.dtype | None,
) -> tuple[Tensor, Tensor]:
    engine, stream = queue_of(a, "a")
    results = _new_results(a, b, offsets, dim, dtype, state)
    init = () if initial is None else (view(initial),)
    # A seed has no say in the engine's accumulator.
    is_wider = initial is not None and initial.dtype is not dtype
    wide = CODES[_widest(a, b, initial, dtype)] if is_wider else None
    arrays = (view(a), view(b)), (view(results[0]),)
    totals = () if state is None else (view(results[1]),)
    over = along(dim, offsets)
    engine.scan(
        *arrays, _RECURRENCE, over, stream, wide, init, False, reverse, totals, zero_gaps=True
    )
    return results


def _new_gradients(
    a: Tensor, h: Tensor, initial: Tensor | None, wants_a: bool, b_type: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """Those that are not wanted are empty, since an operator cannot return None."""
    like_a = h if a.shape == h.shape else a
    return (
        new_as_laid_out(like_a, a.dtype) if wants_a else a.new_empty(0),
        new_as_laid_out(h, b_type),
        h.new_empty(0) if initial is None else new_like(initial, initial.dtype),
    )


def _launch_backward(
    g: Tensor,
    a: Tensor,
    b: Tensor | None,
    initial: Tensor | None,
    h: Tensor,
    offsets: Tensor | None,
    dim: int,
    reverse: bool,
    b_type: torch.dtype,
) -> tuple[Tensor, Tensor, Tensor]:
    """Only the gradient of `a` reads `b`, which is None if that is not wanted."""
    engine, stream = queue_of(a, "a")
    g = conjugated(g)
    da, db, d_initial = _new_gradients(a, h, initial, b is not None, b_type)
    inputs = view(a), None if b is None else view(b)
    written = None if b is None else view(da), view(db)
    init, d_init = ((), ()) if initial is None else ((view(initial),), (view(d_initial),))
    forward = inputs, (view(h),), _RECURRENCE, along(dim, offsets), stream, None, init
    engine.scan(*forward, reverse=reverse, gradients=((view(g),), written, d_init, ()))
    return conjugated(da), conjugated(db), conjugated(d_initial)


recurrence = Operator(
    "recurrence",
    4,
    _launch,
    lambda a, b, initial, offsets, dim, reverse, *types: _new_results(a, b, offsets, dim, *types),
)
backward = Operator(
    "recurrence_backward",
    6,
    _launch_backward,
    lambda g, a, b, initial, h, offsets, dim, reverse, b_type: _new_gradients(
        a, h, initial, b is not None, b_type
    ),
)


def _call_of(
    a: Tensor,
    b: Tensor,
    initial: Tensor | None,
    offsets: Tensor | None,
    dim: int,
    reverse: bool,
    dtype: torch.dtype,
    state: torch.dtype | None,
) -> Call:
    types = name_of(_widest(a, b, initial, dtype)), name_of(dtype), state and name_of(state)
    seeds = () if initial is None else (initial.unsqueeze(dim) if offsets is None else initial,)
    return Call(built_in.recurrence(*types, reverse, bool(seeds)), (a, b, *seeds), offsets, dim)


def _call_behind(
    g: Tensor,
    a: Tensor,
    b: Tensor | None,
    initial: Tensor | None,
    h: Tensor,
    offsets: Tensor | None,
    dim: int,
    reverse: bool,
    b_type: torch.dtype,
) -> Call:
    if b is None:
        b = torch.zeros((), dtype=b_type, device=h.device).expand(h.shape)
    return _call_of(a, b, initial, offsets, dim, reverse, g.dtype, None)


def _add_to_lasts(
    x: Tensor, values: Tensor, offsets: Tensor | None, dim: int, reverse: bool
) -> Tensor | None:
    """In place, to the last item of each line or segment. Returns the values of empty segments."""
    if offsets is None:
        x.select(dim, 0 if reverse else -1).add_(values)
        return None
    offsets = offsets.long()
    is_empty = beside(offsets.diff() == 0, x, dim)
    steps = (offsets[..., :-1] if reverse else offsets[..., 1:] - 1).clamp(0, x.shape[dim] - 1)
    x.scatter_add_(dim, beside(steps, x, dim).expand(values.shape), values.masked_fill(is_empty, 0))
    return values.masked_fill(~is_empty, 0)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, b, initial, offsets, ctx.dim, ctx.reverse, _, ctx.state = inputs
    ctx.b_type = b.dtype
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(a, b if ctx.needs_input_grad[0] else None, output[0], initial, offsets)


def _gradient(ctx: Any, g: Tensor | None, g_final: Tensor | None) -> tuple[Tensor | None, ...]:
    a, b, h, initial, offsets = ctx.saved_tensors
    dim, reverse, of_empty = ctx.dim, ctx.reverse, None
    if g is None:
        g = torch.zeros_like(h)
    if ctx.state is not None and g_final is not None:
        if h.shape[dim] == 0:
            return None, None, None if initial is None else g_final, *[None] * 5
        # The final state is the last result, before that was rounded.
        g = g.to(g_final.dtype, copy=True)
        if is_transforming():
            g = g + g_final.new_zeros(())  # so that vmap lets it take g_final in place
        of_empty = _add_to_lasts(g, g_final, offsets, dim, reverse)
    da, db, d_initial = backward(g, a, b, initial, h.detach(), offsets, dim, reverse, ctx.b_type)
    if initial is not None and of_empty is not None:
        d_initial = d_initial + of_empty
    return None if b is None else da, db, None if initial is None else d_initial, *[None] * 5


recurrence.register_autograd(_save, _gradient, tangent_of(_call_of))
register_backward(backward, _call_behind)


def _is_fixed(gate: Tensor, whole: Tensor, dim: int) -> bool:
    """Whether every step has the same gates, whose gradients the kernel then sums as it goes.

    Along the last dimension it cannot, and would store wider terms than PyTorch does.
    """
    own = dim - whole.ndim
    is_shared = gate.ndim < -own or gate.shape[own] == 1
    return is_shared and own != -1 and whole.shape[dim] > 1


def _spread(x: Tensor, shape: Sequence[int]) -> Tensor:
    """PyTorch sums the gradient of a broadcast, from terms that f16 could lose."""
    is_narrow = x.dtype is torch.float16 and x.requires_grad and x.numel() < math.prod(shape)
    return (x.float() if is_narrow else x).expand(shape)


@overload
def linear_recurrence(
    a: Tensor,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | None = ...,
    offsets: Tensor | None = ...,
    check_offsets: bool = ...,
    reverse: bool = ...,
    dtype: torch.dtype | None = ...,
    return_final_state: Literal[False] = ...,
) -> Tensor: ...
@overload
def linear_recurrence(
    a: Tensor,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | None = ...,
    offsets: Tensor | None = ...,
    check_offsets: bool = ...,
    reverse: bool = ...,
    dtype: torch.dtype | None = ...,
    return_final_state: Literal[True],
) -> tuple[Tensor, Tensor]: ...
def linear_recurrence(
    a: Tensor,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | None = None,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    return_final_state: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """h[t] = a[t] * h[t - 1] + b[t] along `dim`, or with `reverse` from h[t + 1].

    `a` and `b` broadcast. The state before the first is `initial`, by default 0, which broadcasts
    to their shape without `dim`. The result is of `dtype`, by default the `torch.promote_types` of
    all three. `return_final_state` adds the last state, in the type that it was computed in, to be
    the next call's `initial`.

    `offsets` cut `dim` into sequences, and nothing passes from one to the next. `initial` and the
    final state then keep `dim`, with an item for each sequence.
    """
    check(a, "a")
    check_beside(b, "b", a, "a")
    if initial is not None:
        check_beside(initial, "initial", a, "a")
    if dtype is not None and dtype not in CODES:
        raise UnsupportedError(f"dtype is {dtype!r}, but must be a torch.dtype that is supported")
    widest = _widest(a, b, initial, dtype)
    if dtype is None:
        dtype = widest
    elif (dtype.is_floating_point, dtype.is_complex) != (
        widest.is_floating_point,
        widest.is_complex,
    ):
        raise UnsupportedError(f"dtype is {dtype}, which cannot hold states of {widest}")
    # A kernel mixes floats of any widths, but a gradient needs all its arrays of one kind.
    if not (a.is_floating_point() and b.is_floating_point() and widest.is_floating_point):
        a, b = a.to(widest), b.to(widest)
    gate, term = a, b
    if a.shape != b.shape:
        a, b = torch.broadcast_tensors(a, b)
    if not 1 <= a.ndim <= MAX_RANK:
        raise InvalidArgumentError(f"a and b have {a.ndim} dimensions, but need 1 to {MAX_RANK}")
    dim = wrap_dim(dim, a.ndim)
    if offsets is not None:
        check_offsets_of(a, "a", dim, offsets, check_offsets)
    if initial is not None:
        rows = segment_shape(a, dim, offsets)
        if not broadcasts(initial.shape, rows):
            raise InvalidArgumentError(
                f"initial has shape {tuple(initial.shape)}, "
                f"which does not broadcast to {tuple(rows)}"
            )
        initial = _spread(initial.to(widest), rows)
    if gate.shape != term.shape:
        a = _spread(gate, with_extent(a, dim, 1) if _is_fixed(gate, a, dim) else a.shape)
        b = _spread(term, b.shape)
    state = accumulator_of(widest) if return_final_state else None
    # The gates' gradient reads the states, which may therefore be no coarser than the gates.
    is_coarse = dtype != gate.dtype and gate.requires_grad and torch.is_grad_enabled()
    saved = torch.promote_types(dtype, gate.dtype) if is_coarse else dtype
    h, final = recurrence(a, b, initial, offsets, dim, bool(reverse), saved, state)
    if is_coarse:
        h = h.to(dtype)
    result: Tensor | tuple[Tensor, Tensor] = (h, final) if return_final_state else h
    return result
