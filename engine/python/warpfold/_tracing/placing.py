"""How a framework's arrays become a program's inputs, and its outputs become the results."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from warpfold._errors import InvalidArgumentError
from warpfold._tracing.launch import Extents, Shape
from warpfold._tracing.program import KEPT, Field, Program
from warpfold._tracing.views import View


class Arrays(NamedTuple):
    """A framework's functions."""

    permute: Callable[[Any, tuple[int, ...]], Any]
    broadcast: Callable[[Any, Shape], Any]
    convert: Callable[[Any, str], Any]


@functools.lru_cache(maxsize=KEPT)
def _order_of(axes: tuple[int | None, ...], rank: int) -> tuple[int, ...]:
    """Empty if no axis need move."""
    own = [axis for axis in axes if axis is not None]
    return () if own == sorted(own) else (*own, *(n for n in range(rank) if n not in own))


class Placement(NamedTuple):
    """For each batch axis of a program and then each item axis, the array's own, if it has it.

    Its other axes have an extent of 1. An input first has its `views` taken. Each axis of a result
    is at last made of those that `merges` lists, if it lists any.
    """

    axes: tuple[int | None, ...]
    rank: int
    views: tuple[View, ...] = ()
    merges: tuple[tuple[int, ...], ...] = ()

    def is_plain(self) -> bool:
        return self.axes == tuple(range(self.rank))

    def own_shape(self, placed: Shape) -> Shape:
        return tuple(placed[self.axes.index(n)] if n in self.axes else 1 for n in range(self.rank))

    def viewed(self, x: Any) -> Any:
        for view in self.views:
            x = view.of_array(x)
        return x

    def placed(self, x: Any, arrays: Arrays) -> Any:
        x = self.viewed(x)
        if self.is_plain():
            return x
        given, order = x.shape, _order_of(self.axes, self.rank)
        shape = [1 if axis is None else given[axis] for axis in self.axes]
        return (arrays.permute(x, order) if order else x).reshape(shape)

    def restored(self, y: Any, arrays: Arrays) -> Any:
        """Along a batch axis that the array lacks, every result is the same."""
        if self.is_plain() and not self.merges:
            return y
        shape = self.own_shape(y.shape)
        shape = tuple(math.prod(shape[n] for n in run) for run in self.merges) or shape
        if None in self.axes:
            y = y[tuple(0 if axis is None else slice(None) for axis in self.axes)]
        own = [axis for axis in self.axes if axis is not None]
        return arrays.permute(y, tuple(own.index(axis) for axis in sorted(own))).reshape(shape)


class Lowered(NamedTuple):
    """The program's inputs are the leaves and captured arrays that are `used`, and the seeds."""

    program: Program
    axis: int  # the scanned one, among the batch axes
    dim: int  # and among those of the items
    used: tuple[int, ...]
    inputs: tuple[Placement, ...]
    outputs: tuple[Placement, ...]

    def placed(self, used: Sequence[Any], arrays: Arrays) -> list[Any]:
        return [own.placed(x, arrays) for own, x in zip(self.inputs, used, strict=False)]

    def length(self, inputs: Sequence[Any]) -> Any:
        return next((x.shape[self.axis] for x in inputs if x.shape[self.axis] != 1), 1)

    def seeds(
        self, initial: Sequence[Any], inputs: Sequence[Any], offsets: Any, arrays: Arrays
    ) -> list[Any]:
        """Each has an item for each row, so the framework sums a broadcast one's gradient."""
        if not initial:
            return []
        cuts = None if offsets is None else offsets.shape
        rows = Extents.of(self.program, [x.shape for x in inputs], self.axis, cuts).rows
        fields, placements = self.program.inputs[len(inputs) :], self.inputs[len(inputs) :]
        seeds = []
        for number, (x, field, own) in enumerate(zip(initial, fields, placements, strict=True)):
            shape = wanted = own.own_shape(rows + field.shape)
            if offsets is None:
                wanted = shape[: self.dim] + shape[self.dim + 1 :]
            _check_seed(number, x, field, wanted)
            whole = arrays.broadcast(arrays.convert(x, field.dtype), wanted).reshape(shape)
            seeds.append(arrays.broadcast(own.placed(whole, arrays), rows + field.shape))
        return seeds

    def results(self, outputs: Sequence[Any], has_offsets: bool, arrays: Arrays) -> list[Any]:
        results = [own.restored(y, arrays) for own, y in zip(self.outputs, outputs, strict=True)]
        return [
            y.squeeze(self.dim) if self.program.is_by_row(number) and not has_offsets else y
            for number, y in enumerate(results)
        ]


def _check_seed(number: int, x: Any, field: Field, wanted: Shape) -> None:
    def kind(dtype: object) -> int:
        name = str(dtype)
        return 2 if "complex" in name else 1 if "float" in name else 0

    pairs = zip(x.shape[::-1], wanted[::-1], strict=False)
    if x.ndim > len(wanted) or any(own != other and own != 1 for own, other in pairs):
        raise InvalidArgumentError(
            f"leaf {number} of initial has shape {tuple(x.shape)}, but must broadcast to {wanted}"
        )
    if kind(x.dtype) > kind(field.dtype):
        raise InvalidArgumentError(
            f"leaf {number} of initial is {x.dtype}, but that leaf of the state is {field.dtype}"
        )
