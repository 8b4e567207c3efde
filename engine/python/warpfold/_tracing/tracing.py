"""Records `pre`, `combine` and `post` in turn, each on the shapes that the one before it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from warpfold._errors import InvalidArgumentError
from warpfold._tracing import elements
from warpfold._tracing.attempt import Layer, Recorded
from warpfold._tracing.lowering import Options, lower
from warpfold._tracing.placing import Lowered
from warpfold._tracing.refusals import inside
from warpfold._tracing.trees import Functions
from warpfold._tracing.values import Operand, Value

# The length of the scanned axis, where no function may depend on it. No other axis is likely to
# have it.
STEPS = 1009

Record = Callable[[Callable[..., Any], Sequence[Operand]], Recorded]


class _OneStep:
    """A `combine` that sees arrays without the scanned axis."""

    def __init__(self, inner: Recorded, dim: int) -> None:
        self._inner, self._dim = inner, dim
        self.captured, self.captured_operands = inner.captured, inner.captured_operands
        self.results = inner.results

    def replay(self, inputs: Sequence[Value], captured: Sequence[Value]) -> list[Value]:
        dim = self._dim
        steps = [
            Value(x.elements.squeeze(dim), _without(x.shape, dim), _without(x.axes, dim), x.dtype)
            for x in inputs
        ]
        results = self._inner.replay(steps, captured)
        return [y.reshaped((*y.shape[:dim], 1, *y.shape[dim:])) for y in results]


def _without(values: tuple[Any, ...], place: int) -> tuple[Any, ...]:
    return values[:place] + values[place + 1 :]


def scanned_axis(shapes: Sequence[Any], dim: int, name: str) -> int:
    """Counted from the start. `name` says what has the `shapes`."""
    rank = len(shapes[0])
    if not -rank <= dim < rank:
        raise InvalidArgumentError(
            f"axis {dim} is out of range for {name}, whose first shape is {tuple(shapes[0])}"
        )
    dim %= rank
    for number, shape in enumerate(shapes):
        if len(shape) <= dim or shape[dim] != shapes[0][dim]:
            raise InvalidArgumentError(
                f"every leaf of {name} must have one length along axis {dim}, but leaf {number} "
                f"has shape {tuple(shape)} and leaf 0 has {tuple(shapes[0])}"
            )
    return dim


def _check_results(leaves: Sequence[Operand], results: Sequence[Operand]) -> None:
    def kind(dtype: str) -> object:
        return elements.is_inexact(dtype), elements.is_complex(dtype), dtype == "bool"

    for number, (leaf, result) in enumerate(zip(leaves, results, strict=True)):
        if leaf.shape != result.shape or kind(leaf.dtype) != kind(result.dtype):
            raise InvalidArgumentError(
                f"the function must return what it takes, but leaf {number} goes in as "
                f"{leaf.dtype} {leaf.shape} and comes out as {result.dtype} {result.shape}"
            )


def trace(
    record: Record,
    functions: Functions,
    leaves: Sequence[Operand],
    dim: int,
    options: Options,
    drops_axis: bool,
) -> tuple[Lowered, list[Any]]:
    """Returns the captured arrays too. If it `drops_axis`, `combine` sees one step."""
    pre = post = None
    items = leaves
    if functions.pre is not None:
        with inside("pre"):
            pre = record(functions.pre, leaves)
        items = pre.results
    dim = scanned_axis([x.shape for x in items], dim, "the result of pre")
    sides = [Operand(_without(x.shape, dim), x.dtype) if drops_axis else x for x in items]
    combine = record(functions.combine, sides * 2)
    _check_results(sides, combine.results)
    if functions.post is not None:
        with inside("post"):
            post = record(functions.post, [*items, *leaves])
    layer = Layer(leaves, items, dim, pre, _OneStep(combine, dim) if drops_axis else combine, post)
    return lower(layer, options), [x for x, _ in layer.captured.values()]
