"""Tensors whose elements are expressions.

An axis that a function treats only pointwise is a batch axis, and one element stands for all of it.
Every axis of an operand starts as one. An operation that tells its elements apart raises Unroll.
A wide axis is spared that if a view of the inputs, or a reshape of the results, can do the work.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from warpfold._tracing import elements
from warpfold._tracing.elements import CannotTraceError
from warpfold._tracing.graph import COMPARISONS, in_order
from warpfold._tracing.views import View

Shape = tuple[int, ...]


class Operand(NamedTuple):
    shape: Shape
    dtype: str


# Far more than the steps of any state that fits.
_MOST_ELEMENTS = 1 << 15

# An axis of this extent is wide. Each slice is one more array, so a few elements are sliced only
# from an axis that is too wide to unroll.
_WIDE = 32
_TOO_WIDE = 128
_FEW = 8


class Axis:
    """The batch axes of the operands that have met, and so are one. Each is (operand, number)."""

    def __init__(self, operand: int, number: int) -> None:
        self.members = {(operand, number)}
        self._beside: set[Axis] = set()  # the other axes of the tensors that have this one
        self._joined: Axis | None = None

    @property
    def root(self) -> Axis:
        return self if self._joined is None else self._joined.root

    def join(self, other: Axis) -> None:
        own, other = self.root, other.root
        if own is other:
            return
        own.members |= other.members
        own._beside |= other._beside
        other._joined = own
        own.keep_apart(())

    def keep_apart(self, others: Iterable[Axis]) -> None:
        """A tensor that has a batch axis twice mixes its elements."""
        own = self.root
        own._beside.update(others)
        if any(other.root is own for other in own._beside):
            raise Unroll(own)


class Unroll(Exception):
    def __init__(self, axis: Axis, meets_constants: bool = False) -> None:
        self.members = axis.root.members
        self.meets_constants = meets_constants
        self.site = self.advice = ""


class Value:
    """`elements` has an extent of 1 for a batch axis, and may have for one that is broadcast."""

    def __init__(
        self, items: Any, shape: Sequence[int], axes: Sequence[Axis | None], dtype: str
    ) -> None:
        self.elements = np.asarray(items, object)
        self.shape: Shape = tuple(shape)
        self.axes = tuple(None if n == 1 else axis for n, axis in zip(shape, axes, strict=True))
        self.dtype = dtype
        # Gives a view of it, by computing it again from views of the inputs.
        self.redo: Callable[[View], Value] | None = None
        batch = [axis for axis in self.axes if axis is not None]
        for number, axis in enumerate(batch):
            axis.keep_apart(batch[:number] + batch[number + 1 :])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __add__(self, other: Value | complex) -> Value:
        return apply("add", self, other)

    def __sub__(self, other: Value | complex) -> Value:
        return apply("sub", self, other)

    def __mul__(self, other: Value | complex) -> Value:
        return apply("mul", self, other)

    def __truediv__(self, other: Value | complex) -> Value:
        return apply("div", self, other)

    def to(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        return pointwise(lambda x: elements.convert(x, dtype), dtype, self)

    def unrolled(self, *numbers: int) -> Value:
        """With an element for each place along those axes."""
        extents = list(self.elements.shape)
        for number in numbers:
            if (axis := self.axes[number]) is not None:
                raise Unroll(axis)
            extents[number] = self.shape[number]
        _check_size(extents)
        return Value(np.broadcast_to(self.elements, extents), self.shape, self.axes, self.dtype)

    def transposed(self, order: Sequence[int]) -> Value:
        if list(order) == list(range(self.ndim)):
            return self
        shape, axes = [self.shape[n] for n in order], [self.axes[n] for n in order]
        return Value(self.elements.transpose(order), shape, axes, self.dtype)

    def swapped(self, first: int, second: int) -> Value:
        order = list(range(self.ndim))
        if order:
            order[first], order[second] = order[second], order[first]
        return self.transposed(order)

    def placed(self, places: Sequence[int], rank: int) -> Value:
        """With its axes at those places, and axes of 1 between them."""
        order = sorted(range(self.ndim), key=places.__getitem__)
        shape = [self.shape[places.index(n)] if n in places else 1 for n in range(rank)]
        return self.transposed(order).reshaped(shape)

    def broadcast(self, shape: Sequence[int]) -> Value:
        if tuple(shape) == self.shape:
            return self
        missing = len(shape) - self.ndim
        items = self.elements.reshape((1,) * missing + self.elements.shape)
        whole = Value(items, shape, (None,) * missing + self.axes, self.dtype)
        whole.redo = lambda view: self.viewed(view).broadcast(view.shape_of(whole.shape))
        return whole

    def viewed(self, view: View) -> Value:
        """If it broadcasts along that axis, so does the result."""
        if self.ndim < -view.axis or (self.shape[view.axis] == 1 and not view.factors):
            return self
        if self.shape[view.axis] == 1:
            view = view._replace(factors=(1,) * len(view.factors))
        if view.factors:
            return self.reshaped(view.shape_of(self.shape))
        return self.taken(view.axis, view.places)

    def reshaped(self, shape: Sequence[int]) -> Value:
        if tuple(shape) == (1,) * (len(shape) - self.ndim) + self.shape:
            return self.broadcast(shape)
        value = self
        extents, axes = [1] * len(shape), list[Axis | None]([None] * len(shape))
        runs = _matching_axes(self.shape, shape)
        for old, new in runs:
            factors = tuple(shape[n] for n in new)
            is_wide = math.prod(factors) >= _WIDE and any(self.axes[n] for n in old)
            if is_wide and len(old) == 1 < len(new) and self.redo:
                return self.redo(View(old[0] - self.ndim, factors=factors)).reshaped(shape)
            if is_wide and len(old) > 1 and all(len(merged) == 1 for _, merged in runs):
                return Merged(self, shape)
            if len(old) == len(new) == 1:
                extents[new[0]], axes[new[0]] = self.elements.shape[old[0]], self.axes[old[0]]
            elif any(self.axes[n] or self.elements.shape[n] != 1 for n in old):
                value = value.unrolled(*old)
                for number in new:
                    extents[number] = shape[number]
        return Value(value.elements.reshape(extents), shape, axes, self.dtype)

    def taken(self, number: int, places: Sequence[int]) -> Value:
        number %= self.ndim
        if places == range(self.shape[number]):
            return self
        shape = (*self.shape[:number], len(places), *self.shape[number + 1 :])
        if self.axes[number] is None and self.elements.shape[number] == 1:
            return Value(self.elements, shape, self.axes, self.dtype)
        is_wide = self.shape[number] >= (_WIDE if len(places) >= _FEW else _TOO_WIDE)
        if (
            isinstance(places, range)
            and places.step > 0
            and is_wide
            and self.axes[number]
            and self.redo
        ):
            return self.redo(View(number - self.ndim, places))
        chosen = self.unrolled(number).elements.take(np.array(places, int), number)
        return Value(chosen, shape, self.axes, self.dtype)

    def at(self, number: int, place: int) -> Value:
        number %= self.ndim
        rest = self.shape[:number] + self.shape[number + 1 :]
        return self.taken(number, [place % self.shape[number]]).reshaped(rest)

    def unstacked(self, number: int) -> list[Value]:
        whole = self.unrolled(number)
        return [whole.at(number, place) for place in range(self.shape[number])]


class Merged(Value):
    """It can meet other values pointwise, and be a result. Any other use unrolls its `source`."""

    def __init__(self, source: Value, shape: Sequence[int]) -> None:
        self.source, self.shape, self.dtype, self.redo = source, tuple(shape), source.dtype, None
        runs = {new[0]: tuple(old) for old, new in _matching_axes(source.shape, shape)}
        self.merges = tuple(runs.get(number, ()) for number in range(len(shape)))

    def unroll(self) -> Unroll:
        axes = (self.source.axes[n] for run in self.merges if len(run) > 1 for n in run)
        return Unroll(next(axis for axis in axes if axis))

    def __getattr__(self, name: str) -> Any:
        raise self.unroll() if name in ("elements", "axes") else AttributeError(name)

    def reshaped(self, shape: Sequence[int]) -> Value:
        return self.source.reshaped(shape)


def _check_size(extents: Sequence[int]) -> None:
    if math.prod(extents) > _MOST_ELEMENTS:
        raise CannotTraceError(f"it would unroll {math.prod(extents)} elements")


def _matching_axes(old: Sequence[int], new: Sequence[int]) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of axes that have as many elements in each shape, less axes of 1."""
    shapes = [[extent or 2**61 - 1 for extent in shape] for shape in (old, new)]
    left = [[n for n, extent in enumerate(shape) if extent != 1] for shape in shapes]
    runs: list[tuple[list[int], list[int]]] = []
    while left[0]:
        runs.append(([], []))
        sizes = [1, 1]
        while sizes[0] != sizes[1] or sizes[0] == 1:
            side = int(sizes[1] < sizes[0])
            if not left[side]:
                raise CannotTraceError("it reshapes a tensor that has no elements")
            runs[-1][side].append(left[side].pop(0))
            sizes[side] *= shapes[side][runs[-1][side][-1]]
    return runs


def constant(numbers: Any, dtype: str) -> Value:
    array = np.asarray(numbers)
    _check_size(array.shape)
    items = np.frompyfunc(lambda number: elements.constant(number, dtype), 1, 1)(array)
    return Value(items, array.shape, [None] * array.ndim, dtype)


def _met(values: Sequence[Value], number: int) -> Axis | None:
    """The batch axis that they have there, if any."""
    axes = [axis for value in values if (axis := value.axes[number]) is not None]
    for axis in axes:
        axes[0].join(axis)
    if axes and (unrolled := [x for x in values if x.elements.shape[number] != 1]):
        nodes = in_order(node for x in unrolled[0].elements.flat for node in elements.parts(x))
        raise Unroll(axes[0], all(node.op != "variable" for node in nodes))
    return axes[0] if axes else None


def pointwise(function: Callable[..., Any], dtype: str, *values: Value) -> Value:
    shape = np.broadcast_shapes(*(value.shape for value in values))
    aligned = [value.broadcast(shape) for value in values]
    if merged := next((value for value in aligned if isinstance(value, Merged)), None):
        split = (value.reshaped(merged.source.shape) for value in aligned)
        return pointwise(function, dtype, *split).reshaped(shape)
    axes = [_met(aligned, number) for number in range(len(shape))]
    arrays = [value.elements for value in aligned]
    _check_size(np.broadcast_shapes(*(array.shape for array in arrays)))
    result = Value(np.frompyfunc(function, len(arrays), 1)(*arrays), shape, axes, dtype)
    result.redo = functools.cache(
        lambda view: pointwise(function, dtype, *(value.viewed(view) for value in values))
    )
    return result


def apply(op: str, *args: Value | complex) -> Value:
    """The arguments are of one type, bar a select's condition. Numbers take that type."""
    values = [arg for arg in args[op == "select" :] if isinstance(arg, Value)]
    given = dtype = values[0].dtype
    if op in (*COMPARISONS, "gt", "ge", "is_finite", "is_infinite"):
        dtype = "bool"
    elif op in ("abs", "real", "imag", "angle") and elements.is_complex(dtype):
        dtype = elements.part_type(dtype)
    elif op in ("complex", "polar"):
        dtype = "complex128" if dtype == "float64" else "complex64"
    operands = (arg if isinstance(arg, Value) else constant(arg, given) for arg in args)
    return pointwise(functools.partial(elements.apply, op), dtype, *operands)


def concatenated(values: Sequence[Value], number: int) -> Value:
    if len(values) == 1:
        return values[0]
    number %= values[0].ndim
    values = [value.unrolled(number) for value in values]
    axes = [_met(values, n) for n in range(values[0].ndim)]
    extents = [max(each) for each in zip(*(x.elements.shape for x in values), strict=True)]
    before, after = extents[:number], extents[number + 1 :]
    arrays = [np.broadcast_to(x.elements, (*before, x.shape[number], *after)) for x in values]
    whole = np.concatenate(arrays, number)
    shape = (*values[0].shape[:number], whole.shape[number], *values[0].shape[number + 1 :])
    return Value(whole, shape, axes, values[0].dtype)


def stacked(values: Sequence[Value], number: int) -> Value:
    shape = list(np.broadcast_shapes(*(value.shape for value in values)))
    number %= len(shape) + 1
    wider = [*shape[:number], 1, *shape[number:]]
    return concatenated([value.broadcast(shape).reshaped(wider) for value in values], number)


def padded(
    value: Value, number: int, low: int, high: int, filler: Value, between: int = 0
) -> Value:
    if not (low or high or between):
        return value
    items = {low + n * (between + 1): item for n, item in enumerate(value.unstacked(number))}
    blank = filler.broadcast(value.shape[:number] + value.shape[number + 1 :])
    return stacked([items.get(place, blank) for place in range(max(items) + 1 + high)], number)


def indexed(value: Value, shape: Sequence[int], sources: Sequence[Value | int]) -> Value:
    """Each of its axes has an index that broadcasts to `shape`, or else an axis of that."""
    picked = [(n, source) for n, source in enumerate(sources) if isinstance(source, Value)]
    kept = [source for source in sources if not isinstance(source, Value)]
    value = value.unrolled(*(number for number, _ in picked))
    result = None
    for place in np.ndindex(*(value.shape[number] for number, _ in picked)):
        part, is_it = value, constant(True, "bool")
        for (number, index), wanted in reversed(list(zip(picked, place, strict=True))):
            part = part.at(number, wanted)
            is_it = apply("and", is_it, apply("eq", index, wanted))
        part = part.placed(kept, len(shape))
        result = part if result is None else apply("select", is_it, part, result)
    if result is None:
        raise CannotTraceError("it indexes an axis that has no elements")
    return result.broadcast(shape)
