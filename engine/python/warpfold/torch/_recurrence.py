"""linear_recurrence, and the custom operators behind it."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from warpfold._arrays import MAX_RANK
from warpfold._errors import InvalidArgumentError
from warpfold._sources import native_op
from warpfold.torch._tensors import (
    along,
    check,
    check_beside,
    conjugated,
    is_plain,
    new_like,
    queue_of,
    times,
    view,
    wrap_dim,
)

_RECURRENCE = native_op("recurrence")


def _new_states(a: Tensor, b: Tensor, initial: Tensor | None) -> Tensor:
    dtype = torch.promote_types(a.dtype, b.dtype)
    return new_like(b, dtype if initial is None else torch.promote_types(dtype, initial.dtype))


def _launch(a: Tensor, b: Tensor, initial: Tensor | None, dim: int, reverse: bool) -> Tensor:
    engine, stream = queue_of(a, "a")
    h = _new_states(a, b, initial)
    init = () if initial is None else (view(initial),)
    inputs = view(a), view(b)
    engine.scan(inputs, (view(h),), _RECURRENCE, along(a, dim), stream, None, False, reverse, init)
    return h


def _new_gradients(
    a: Tensor, h: Tensor, initial: Tensor | None, wants_a: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Those that are not wanted are empty, since an operator cannot return None."""
    return (
        new_like(a, a.dtype) if wants_a else a.new_empty(0),
        new_like(h, h.dtype),
        h.new_empty(0) if initial is None else new_like(initial, initial.dtype),
    )


def _launch_backward(
    g: Tensor, a: Tensor, h: Tensor, initial: Tensor | None, dim: int, reverse: bool, wants_a: bool
) -> tuple[Tensor, Tensor, Tensor]:
    engine, stream = queue_of(a, "a")
    g = conjugated(g)
    da, db, d_initial = _new_gradients(a, h, initial, wants_a)
    written = view(da) if wants_a else None, view(db)
    init, d_init = ((), ()) if initial is None else ((view(initial),), (view(d_initial),))
    arrays = (view(a), None), (view(h),), (view(g),), written, d_init
    engine.scan_vjp(arrays, _RECURRENCE, along(a, dim), stream, reverse, init)
    return conjugated(da), conjugated(db), conjugated(d_initial)


recurrence = torch.library.custom_op("warpfold::recurrence", _launch, mutates_args=())
backward = torch.library.custom_op(
    "warpfold::recurrence_backward", _launch_backward, mutates_args=()
)
recurrence.register_fake(lambda a, b, initial, dim, reverse: _new_states(a, b, initial))
backward.register_fake(
    lambda g, a, h, initial, dim, reverse, wants_a: _new_gradients(a, h, initial, wants_a)
)


def shifted(x: Tensor, dim: int, first: Tensor | float, reverse: bool) -> Tensor:
    """Each item's predecessor along `dim`, or in reverse its successor."""
    length = x.shape[dim]
    if length == 0:
        return x
    if not isinstance(first, Tensor):
        first = torch.full_like(x.select(dim, 0), first)
    parts = [first.unsqueeze(dim), x.narrow(dim, int(reverse), length - 1)]
    return torch.cat(parts[::-1] if reverse else parts, dim)


def flow_back(a: Tensor, g: Tensor, dim: int, reverse: bool) -> Tensor:
    """The whole gradient of each state of a recurrence, in a form that has a gradient itself."""
    return linear_recurrence(shifted(a, dim, 0, not reverse).conj(), g, dim, reverse=not reverse)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, _, initial, ctx.dim, ctx.reverse = inputs
    ctx.save_for_backward(a, output, initial)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    a, h, initial = ctx.saved_tensors
    dim, reverse = ctx.dim, ctx.reverse
    wants_a = ctx.needs_input_grad[0]
    if torch.is_grad_enabled() and h.numel() != 0:
        db = flow_back(a, g, dim, reverse)
        da = times(db, shifted(h, dim, 0 if initial is None else initial, reverse).conj())
        start = -1 if reverse else 0
        d_initial = times(a.select(dim, start).conj(), db.select(dim, start))
    else:
        da, db, d_initial = backward(g, a, h, initial, dim, reverse, wants_a)
    return da if wants_a else None, db, None if initial is None else d_initial, None, None


recurrence.register_autograd(_gradient, setup_context=_save)


def linear_recurrence(
    a: Tensor, b: Tensor, dim: int, *, initial: Tensor | None = None, reverse: bool = False
) -> Tensor:
    """h[t] = a[t] * h[t - 1] + b[t] along `dim`, or with `reverse` from h[t + 1].

    `a` and `b` broadcast. The state before the first is `initial`, by default 0, which broadcasts
    to their shape without `dim`. The result has the `torch.promote_types` of all three.
    """
    check(a, "a")
    check_beside(b, "b", a, "a")
    dtype = torch.promote_types(a.dtype, b.dtype)
    if a.shape != b.shape:
        a, b = torch.broadcast_tensors(a, b)
    if not 1 <= a.ndim <= MAX_RANK:
        raise InvalidArgumentError(f"a and b have {a.ndim} dimensions, but need 1 to {MAX_RANK}")
    dim = wrap_dim(dim, a.ndim)
    if initial is not None:
        check_beside(initial, "initial", a, "a")
        dtype = torch.promote_types(dtype, initial.dtype)
        rows = a.shape[:dim] + a.shape[dim + 1 :]
        pairs = zip(initial.shape[::-1], rows[::-1], strict=False)
        if initial.ndim > len(rows) or any(own not in (1, wanted) for own, wanted in pairs):
            raise InvalidArgumentError(
                f"initial has shape {tuple(initial.shape)}, "
                f"which does not broadcast to {tuple(rows)}"
            )
        initial = initial.to(dtype).expand(rows)
    # A kernel mixes floats of any widths, but a gradient needs all its arrays of one kind.
    if not (a.is_floating_point() and b.is_floating_point() and dtype.is_floating_point):
        a, b = a.to(dtype), b.to(dtype)
    if is_plain(a) and is_plain(b) and (initial is None or is_plain(initial)):
        return _launch(a, b, initial, dim, bool(reverse))
    result: Tensor = recurrence(a, b, initial, dim, bool(reverse))
    return result
