"""associative_scan and associative_reduce."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from warpfold._errors import InvalidArgumentError
from warpfold._tracing.lowering import STEPS, Lowered, Operand, check_results, lower
from warpfold._tracing.memo import Memo
from warpfold._tracing.values import Value, constant
from warpfold.jax._arguments import array_of, axis_of, offsets_of
from warpfold.jax._jaxpr import evaluate, operand_of
from warpfold.jax._primitive import Call, Operands

Tree = TypeVar("Tree")

_MEMO: Memo[Lowered] = Memo(jax.Array)

# A NumPy array of up to this many numbers is written into the kernel.
_MOST_LITERALS = 64


def _trace(
    function: Callable[[Any, Any], Any],
    tree: Any,
    leaves: Sequence[Operand],
    axis: int,
    options: dict[str, bool],
) -> tuple[Lowered, list[Any]]:
    side = tree.unflatten([jax.ShapeDtypeStruct(*leaf) for leaf in leaves])
    closed = jax.make_jaxpr(lambda left, right: function(left, right))(side, side)
    results = [operand_of(aval) for aval in closed.out_avals]
    if len(results) != len(leaves):
        raise InvalidArgumentError(
            f"fn must return {len(leaves)} arrays, in the structure of elems"
        )
    check_results(leaves, results)
    is_literal = [
        not isinstance(x, jax.Array) and np.size(x) <= _MOST_LITERALS for x in closed.consts
    ]
    captured = [x for x, is_own in zip(closed.consts, is_literal, strict=True) if not is_own]

    def replay(left: list[Value], right: list[Value], given: list[Value]) -> list[Value]:
        rest = iter(given)
        pairs = zip(closed.consts, is_literal, strict=True)
        consts = [constant(x, str(x.dtype)) if is_own else next(rest) for x, is_own in pairs]
        return evaluate(closed.jaxpr, [*consts, *left, *right])

    return lower(replay, leaves, [*map(operand_of, captured)], axis, **options), captured


def _fold(
    function: Callable[[Any, Any], Any], elems: Any, axis: int, offsets: Any, **options: bool
) -> Any:
    if not callable(function):
        raise InvalidArgumentError(f"fn is {function!r}, but must be a function")
    given, tree = jax.tree.flatten(elems)
    leaves = [array_of(x, f"leaf {number} of elems") for number, x in enumerate(given)]
    if not leaves:
        raise InvalidArgumentError("elems has no array")
    axis = axis_of(axis, leaves[0])
    if any(x.shape[axis : axis + 1] != leaves[0].shape[axis : axis + 1] for x in leaves):
        shapes = [x.shape for x in leaves]
        raise InvalidArgumentError(
            f"every leaf of elems must have one length along axis {axis}, but the shapes are {shapes}"
        )
    cuts = offsets_of(offsets, leaves[0].shape[axis], options["reduces"])
    operands = tuple(
        Operand((*x.shape[:axis], STEPS, *x.shape[axis + 1 :]), str(x.dtype)) for x in leaves
    )
    key = tree, operands, axis, *options.values(), jax.config.read("jax_enable_x64")
    lowered, captured = _MEMO.get(
        function, key, lambda: _trace(function, tree, operands, axis, options)
    )

    arrays: list[Array] = [*leaves, *(jnp.asarray(captured[number]) for number in lowered.used)]
    inputs = tuple(
        p.placed(x, jnp.transpose) for p, x in zip(lowered.placements, arrays, strict=True)
    )
    outputs = Call(lowered.program, lowered.axis, Operands(inputs, cuts)).results()
    pairs = zip(lowered.placements, outputs, leaves, strict=False)
    results = [placement.restored(y, x.ndim, jnp.transpose) for placement, y, x in pairs]
    return tree.unflatten(
        [y.squeeze(axis) for y in results] if options["reduces"] and cuts is None else results
    )


def associative_scan(
    fn: Callable[[Tree, Tree], Tree],
    elems: Tree,
    reverse: bool = False,
    axis: int = 0,
    *,
    offsets: Any = None,
) -> Tree:
    """As jax.lax.associative_scan: the inclusive scan of `elems`, an array or a pytree of them.

    `fn(earlier, later)` must be associative, and is traced into the kernel. `offsets` cut the axis
    into sequences, each of which is scanned alone. Items outside them get 0.
    """
    result: Tree = _fold(fn, elems, axis, offsets, reduces=False, reverse=bool(reverse))
    return result


def associative_reduce(
    fn: Callable[[Tree, Tree], Tree], elems: Tree, axis: int = 0, *, offsets: Any = None
) -> Tree:
    """The last result of `associative_scan`, without the axis, or along it that of each sequence."""
    result: Tree = _fold(fn, elems, axis, offsets, reduces=True, reverse=False)
    return result
