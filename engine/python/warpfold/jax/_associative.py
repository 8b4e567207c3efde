"""associative_scan and associative_reduce."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from warpfold._errors import InvalidArgumentError
from warpfold._tracing.lowering import Options
from warpfold._tracing.memo import Memo
from warpfold._tracing.placing import Arrays, Lowered
from warpfold._tracing.tracing import STEPS, scanned_axis, trace
from warpfold._tracing.trees import Flattened, Functions, Trees
from warpfold._tracing.values import Operand
from warpfold.jax._arguments import array_of, offsets_of
from warpfold.jax._jaxpr import Recording, operand_of
from warpfold.jax._primitive import Call, Operands

_TREES = Trees(
    jax.tree.flatten,
    lambda leaves, structure: structure.unflatten(leaves),
    lambda x: hasattr(x, "dtype"),
    "fn",
)
_ARRAYS = Arrays(jnp.transpose, jnp.broadcast_to, jnp.astype)

# With the structures of the items and of the results.
_MEMO: Memo[tuple[Lowered, Any, Any]] = Memo(jax.Array)


def _fold(
    functions: Functions, elems: Any, axis: int, offsets: Any, initial: Any, options: Options
) -> Any:
    functions.check(_TREES)
    given, structure = jax.tree.flatten(elems)
    leaves = [array_of(x, f"leaf {number} of elems") for number, x in enumerate(given)]
    if not leaves:
        raise InvalidArgumentError("elems has no array")
    axis = operator.index(axis)
    operands = tuple(map(operand_of, leaves))
    if functions.pre is None:
        axis = scanned_axis([x.shape for x in leaves], axis, "elems")
        if functions.post is None:
            operands = tuple(
                Operand((*shape[:axis], STEPS, *shape[axis + 1 :]), dtype)
                for shape, dtype in operands
            )

    def traced() -> tuple[tuple[Lowered, Any, Any], list[Any]]:
        flat = Flattened(_TREES, functions, structure)
        lowered, captured = trace(Recording, flat.functions(), operands, axis, options, False)
        return (lowered, flat.items, flat.results), captured

    key = structure, operands, axis, options, jax.config.read("jax_enable_x64")
    (lowered, items, results), captured = _MEMO.get(tuple(functions), key, traced)

    arrays = [*leaves, *captured]
    inputs = lowered.placed([jnp.asarray(arrays[number]) for number in lowered.used], _ARRAYS)
    cuts = offsets_of(offsets, lowered.length(inputs), options.needs_items)
    if options.has_initial:
        first = map(jnp.asarray, _TREES.leaves_like(items, initial, "initial must have"))
        inputs += lowered.seeds(list(first), inputs, cuts, _ARRAYS)
    outputs = Call(lowered.program, lowered.axis, Operands(tuple(inputs), cuts)).results()
    return _TREES.returned(lowered.results(outputs, cuts is not None, _ARRAYS), results, items)


def associative_scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    reverse: bool = False,
    axis: int = 0,
    *,
    offsets: Any = None,
    pre: Callable[[Any], Any] | None = None,
    post: Callable[[Any, Any], Any] | None = None,
    initial: Any = None,
    return_final_state: bool = False,
) -> Any:
    """As jax.lax.associative_scan: the inclusive scan of `elems`, an array or a pytree of them.

    `fn(earlier, later)` must be associative, and is traced into the kernel. So are `pre` and
    `post`, with which the result is post(scan(pre(elems)), elems). `offsets` cut the axis into
    sequences, each of which is scanned alone. Items outside them get 0.

    `initial` and the final state are like one item, or with `offsets` have one for each sequence.
    """
    options = Options(False, bool(reverse), initial is not None, bool(return_final_state))
    return _fold(Functions(pre, fn, post), elems, axis, offsets, initial, options)


def associative_reduce(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    axis: int = 0,
    *,
    offsets: Any = None,
    pre: Callable[[Any], Any] | None = None,
    initial: Any = None,
) -> Any:
    """The last result of `associative_scan`, without the axis, or that of each sequence."""
    options = Options(True, False, initial is not None, False)
    return _fold(Functions(pre, fn, None), elems, axis, offsets, initial, options)
