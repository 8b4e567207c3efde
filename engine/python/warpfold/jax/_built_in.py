"""The functions that run the engine's own operators."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import choice
from warpfold._tracing import built_in
from warpfold.jax._arguments import array_of, axis_of, offsets_of
from warpfold.jax._primitive import Call, Operands

_REDUCTIONS = ("sum", "mean", "prod", "min", "max", "logsumexp")


def _run(
    name: str, given: ArrayLike, axis: int, offsets: Any, reduces: bool, reverse: bool
) -> Array:
    x = array_of(given, "the array")
    if name in ("mean", "logsumexp") and not jnp.issubdtype(x.dtype, jnp.inexact):
        x = x.astype(float)
    elif name in ("sum", "prod") and x.dtype == bool:
        x = x.astype(int)
    axis, dtype = axis_of(axis, x), str(x.dtype)
    if jnp.iscomplexobj(x) and (reduces or name not in ("sum", "prod")):
        raise UnsupportedError(f"the array is {dtype}, but this {name} needs real numbers")
    if reduces:
        program = built_in.reduce(name, dtype, dtype, False)
    else:
        program = built_in.scan(name, dtype, False, bool(reverse))
    result: Array = Call(
        program, axis, Operands((x,), offsets_of(offsets, x.shape[axis]))
    ).results()[0]
    return result


def cumsum(
    operand: ArrayLike, axis: int = 0, reverse: bool = False, *, offsets: Any = None
) -> Array:
    """As jax.lax.cumsum.

    `offsets` cut the axis into sequences, each of which is scanned alone. Items outside them get 0.
    """
    return _run("sum", operand, axis, offsets, False, reverse)


def cumprod(
    operand: ArrayLike, axis: int = 0, reverse: bool = False, *, offsets: Any = None
) -> Array:
    """As jax.lax.cumprod, with the `offsets` of `cumsum`."""
    return _run("prod", operand, axis, offsets, False, reverse)


def cummax(
    operand: ArrayLike, axis: int = 0, reverse: bool = False, *, offsets: Any = None
) -> Array:
    """As jax.lax.cummax, with the `offsets` of `cumsum`. The later of a tie gets the gradient."""
    return _run("max", operand, axis, offsets, False, reverse)


def cummin(
    operand: ArrayLike, axis: int = 0, reverse: bool = False, *, offsets: Any = None
) -> Array:
    """As jax.lax.cummin, with the `offsets` of `cumsum`. The later of a tie gets the gradient."""
    return _run("min", operand, axis, offsets, False, reverse)


def cumlogsumexp(
    operand: ArrayLike, axis: int = 0, reverse: bool = False, *, offsets: Any = None
) -> Array:
    """As jax.lax.cumlogsumexp, with the `offsets` of `cumsum`."""
    return _run("logsumexp", operand, axis, offsets, False, reverse)


def segment_reduce(data: ArrayLike, reduce: str, *, offsets: Any, axis: int = 0) -> Array:
    """The "sum", "mean", "prod", "min", "max" or "logsumexp" of each segment of the axis."""
    choice("reduce", reduce, _REDUCTIONS)
    if offsets is None:
        raise InvalidArgumentError("offsets is None, but n segments need n + 1")
    return _run(reduce, data, axis, offsets, True, False)


def linear_recurrence(
    a: ArrayLike,
    b: ArrayLike,
    axis: int = 0,
    *,
    initial: ArrayLike | None = None,
    offsets: Any = None,
    reverse: bool = False,
) -> Array:
    """h[t] = a[t] * h[t - 1] + b[t] along the axis, or with `reverse` from h[t + 1].

    `a` and `b` broadcast. The state before the first is `initial`, by default 0, which broadcasts
    to their shape without the axis. With `offsets` it has an item for each sequence along the axis.
    """
    dtype = jnp.result_type(a, b, *(() if initial is None else (initial,)))
    shape = jnp.broadcast_shapes(jnp.shape(a), jnp.shape(b))
    inputs = [
        array_of(x, name).astype(dtype).reshape((1,) * (len(shape) - jnp.ndim(x)) + jnp.shape(x))
        for name, x in (("a", a), ("b", b))
    ]
    axis = axis_of(axis, inputs[0])
    cuts = offsets_of(offsets, shape[axis])
    if initial is not None:
        rows = (*shape[:axis], *(() if cuts is None else (cuts.size - 1,)), *shape[axis + 1 :])
        # JAX sums the gradient of a broadcast, from terms that f16 could lose.
        first = jnp.asarray(initial, dtype).astype("float32" if dtype == "float16" else dtype)
        first = jnp.broadcast_to(first, rows)
        inputs.append(jnp.expand_dims(first, axis) if cuts is None else first)
    program = built_in.recurrence(str(dtype), str(dtype), None, bool(reverse), initial is not None)
    result: Array = Call(program, axis, Operands(tuple(inputs), cuts)).results()[0]
    return result
