"""The functions that run the engine's own operators, and their first gradients.

Each also has its meaning as expressions, from which tangents and later derivatives are made.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._sources import choice
from warpfold._tracing import elements
from warpfold._tracing.elements import Complex, Element
from warpfold._tracing.graph import Node, make, select
from warpfold._tracing.program import KEPT, Field, Program
from warpfold.jax._arguments import array_of, axis_of, offsets_of
from warpfold.jax._primitive import Call, Operands

_REDUCTIONS = ("sum", "mean", "prod", "min", "max", "logsumexp")
_COMBINED = {"sum": "add", "mean": "add", "prod": "mul", "logsumexp": "logaddexp"}


def _element(field: Field, of: str = "") -> Any:
    nodes = field.variables(of)
    return Complex(*nodes) if len(nodes) == 2 else nodes[0]


def _program(
    name: str, inputs: Sequence[Field], state: Sequence[Field], *parts: Sequence[Element]
) -> Program:
    """The `parts` are its load, its combine and its store."""
    load, combine, store = (tuple(map(elements.parts, part)) for part in parts)
    output = Field("y", inputs[0].dtype)
    return Program(tuple(inputs), tuple(state), (output,), load, combine, store, built_in=name)


def _with_ties(name: str, x: Field) -> Program:
    """The items that tie for the result share its gradient."""
    state = [Field(own, x.dtype) for own in ("peak", "total", "ties")]
    left, right, whole = ([_element(field, of) for field in state] for of in ("l.", "r.", "state."))
    peak = make(name, left[0], right[0])

    def tied(number: int) -> Node:
        a, b = (
            select(make("eq", side[0], peak), side[number], peak.like(0)) for side in (left, right)
        )
        return a + b

    load = make("stop", _element(x)), _element(x), peak.like(1)
    store = make("custom", whole[0], whole[1], peak.like(1) / whole[2])
    return _program(name, [x], state, load, (peak, tied(1), tied(2)), [store])


def _meaning(name: str, dtype: str, reduces: bool) -> Program:
    x = Field("x", dtype)
    left, right, whole = (_element(x, of) for of in ("l.", "r.", "state."))
    if name in ("min", "max"):
        if reduces:
            return _with_ties(name, x)
        is_later = make("or", make("eq", right, make(name, left, right)), make("ne", right, right))
        return _program(name, [x], [x], [_element(x)], [select(is_later, right, left)], [whole])
    both = elements.apply(_COMBINED[name], left, right)
    if name != "mean":
        return _program(name, [x], [x], [_element(x)], [both], [whole])
    count = Field("count", dtype)
    counts = _element(count, "l.") + _element(count, "r.")
    store = whole / _element(count, "state.")
    return _program(name, [x], [x, count], [_element(x), whole.like(1)], [both, counts], [store])


@functools.lru_cache(maxsize=KEPT)
def _plain(name: str, dtype: str, reduces: bool, reverse: bool) -> Program:
    if elements.is_complex(dtype) and (reduces or name not in ("sum", "prod")):
        raise UnsupportedError(f"the array is {dtype}, but this {name} needs real numbers")
    return dataclasses.replace(_meaning(name, dtype, reduces), reduces=reduces, reverse=reverse)


@functools.lru_cache(maxsize=KEPT)
def _recurrence(dtype: str, reverse: bool, is_seeded: bool) -> Program:
    a, b = state = Field("a", dtype), Field("b", dtype)
    gate = _element(a, "r.")
    term = elements.apply("add", elements.apply("mul", gate, _element(b, "l.")), _element(b, "r."))
    combine = elements.apply("mul", _element(a, "l."), gate), term
    inputs = [a, b, Field("first", dtype, by_row=True)][: 2 + is_seeded]
    program = _program(
        "recurrence", inputs, state, [*map(_element, state)], combine, [_element(b, "state.")]
    )
    return dataclasses.replace(program, reverse=reverse, seeds=(None, 2) if is_seeded else ())


def _run(
    name: str, given: ArrayLike, axis: int, offsets: Any, reduces: bool, reverse: bool
) -> Array:
    x = array_of(given, "the array")
    if name in ("mean", "logsumexp") and not jnp.issubdtype(x.dtype, jnp.inexact):
        x = x.astype(float)
    elif name in ("sum", "prod") and x.dtype == bool:
        x = x.astype(int)
    axis = axis_of(axis, x)
    program = _plain(name, str(x.dtype), reduces, bool(reverse))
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
        first = jnp.broadcast_to(jnp.asarray(initial, dtype), rows)
        inputs.append(jnp.expand_dims(first, axis) if cuts is None else first)
    program = _recurrence(str(dtype), bool(reverse), initial is not None)
    result: Array = Call(program, axis, Operands(tuple(inputs), cuts)).results()[0]
    return result
