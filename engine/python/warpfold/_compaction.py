"""The calls whose results have a length that only the device knows.

Each waits to learn that length, and gives the start of arrays that have room for the whole input.
With `capacity` it does not wait: the arrays have that length, with anything past the count, which
is added to the result as an array. A later call can take that count as its `length`.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from warpfold import _native
from warpfold._arrays import one_or_all, plain_parameters
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._operands import Operands
from warpfold._partitions import partition_of
from warpfold._sources import Op, Predicate, native_op
from warpfold._types import INT64, DTypeLike, optional_code_of


@functools.cache
def _masked(count: int) -> _native.Predicate:
    if count == 1:
        return _native.masked
    inputs = {f"x{number}": None for number in range(count)} | {"mask": "bool"}
    return Predicate(name="masked", inputs=inputs, keep="return mask;")._native


class _Room:
    """For the results of `most` items, unless the caller gives a capacity."""

    def __init__(self, arrays: Operands, most: int, capacity: int | None) -> None:
        self._arrays = arrays
        self._waits = capacity is None
        self.length = most if capacity is None else operator.index(capacity)
        if self.length < 0:
            raise InvalidArgumentError(f"capacity is {capacity}, but must not be negative")
        self._count, self.count = arrays.new((), INT64)

    def new(self, codes: Sequence[int]) -> tuple[list[Any], tuple[_native.View, ...]]:
        made = [self._arrays.new((self.length,), code) for code in codes]
        return [array for array, _ in made], tuple(view for _, view in made)

    def used(self) -> int | None:
        """None if the call must not wait."""
        return int(self._count) if self._waits else None

    def trimmed(self, results: Sequence[Any], end: int | None, axis: int = 0) -> list[Any]:
        with self._arrays.framework.eagerly():
            return [x if end is None else x[(slice(None),) * axis + (slice(end),)] for x in results]

    def returned(self, *results: Any) -> Any:
        return one_or_all(results if self._waits else (*results, self._count))


def _select(
    arrays: Operands,
    keep: Any,
    *,
    as_tuple: bool,
    partitions: bool,
    parameters: Mapping[str, complex] | None,
    return_indices: bool,
    capacity: int | None,
    dtype: DTypeLike | None,
    shape: int | Sequence[int] | None,
    length: Any,
) -> Any:
    codes = arrays.codes(dtype, [view[1] for view in arrays.inputs])
    if isinstance(keep, Predicate):
        predicate = keep._native
    elif keep is None:
        predicate = _native.nonzero
    else:
        predicate = _masked(len(codes))
        arrays.inputs += (arrays.read(keep, "keep"),)
    full = arrays.shape(shape)
    room = _Room(arrays, math.prod(full), capacity)
    kept, outputs = room.new(codes)
    others, rejected = room.new(codes if partitions else [])
    places, indices = room.new([INT64] if return_indices else [])
    arrays.engine.select(
        *(arrays.inputs, outputs, room.count, predicate, indices[0] if indices else None),
        *(plain_parameters(parameters), arrays.tables, full, arrays.length, rejected),
        stream=arrays.stream,
    )
    arrays.finish()

    end = room.used()
    sides = [room.trimmed(kept, end)]
    if partitions and end is not None:
        items = room.length if length is None else min(max(int(length.sum()), 0), room.length)
        others = room.trimmed(others, items - end)
    if partitions:
        sides.append(others)
    results = [tuple(side) if as_tuple else side[0] for side in sides]
    return room.returned(*results, *room.trimmed(places, end))


def select(
    x: Any,
    keep: Any = None,
    *,
    parameters: Mapping[str, complex] | None = None,
    tables: Any = None,
    return_indices: bool = False,
    capacity: int | None = None,
    length: Any = None,
    dtype: DTypeLike | None = None,
    shape: int | Sequence[int] | None = None,
    like: Any = None,
    engine: Engine | None = None,
) -> Any:
    """The items of `x` that `keep` accepts, in row-major order and in one dimension.

    `keep` is a Predicate, a mask, or None for the items that are not zero. For a tuple of arrays
    the kept items of each are given. `return_indices` adds their places to the result. With
    `capacity` the call does not wait: the arrays have that length, and the count is added too.
    """
    mask = None if isinstance(keep, Predicate) else keep
    return _select(
        Operands(engine, x, keep, tables, length, like=like, keep=mask),
        keep,
        as_tuple=isinstance(x, tuple | list),
        partitions=False,
        parameters=parameters,
        return_indices=return_indices,
        capacity=capacity,
        dtype=dtype,
        shape=shape,
        length=length,
    )


def partition(
    x: Any,
    keep: Any = None,
    *,
    parameters: Mapping[str, complex] | None = None,
    tables: Any = None,
    return_indices: bool = False,
    capacity: int | None = None,
    length: Any = None,
    dtype: DTypeLike | None = None,
    engine: Engine | None = None,
) -> Any:
    """As `select`, but it gives the kept items and then the others, each in order.

    With `capacity` both have that length. The indices and the count are of the kept items.
    """
    return _select(
        Operands(engine, x, keep, tables, length),
        keep,
        as_tuple=isinstance(x, tuple | list),
        partitions=True,
        parameters=parameters,
        return_indices=return_indices,
        capacity=capacity,
        dtype=dtype,
        shape=None,
        length=length,
    )


def reduce_by_key(
    keys: Any,
    x: Any,
    op: Op | str = "sum",
    *,
    axis: int | None = None,
    capacity: int | None = None,
    length: Any = None,
    init: Any = None,
    dtype: DTypeLike | None = None,
    accumulator: DTypeLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    tables: Any = None,
    engine: Engine | None = None,
) -> Any:
    """The first key of each run of equal `keys`, and the result of `op` for the run's items of `x`.

    With an axis, the keys have one dimension and serve every line along it. With `capacity` the
    call does not wait: the results have room for that many runs, and the count is added to them.
    """
    arrays = Operands(engine, x, op, tables, length, keys=keys)
    native, key = native_op(op), arrays.read(keys, "keys")
    full = arrays.shape(None, keys)
    over = partition_of(arrays, full, axis, keys=keys)
    along = 0 if axis is None else operator.index(axis) % len(full)
    room = _Room(arrays, math.prod(full) if axis is None else full[along], capacity)
    rows = (room.length,) if axis is None else (*full[:along], room.length, *full[along + 1 :])
    firsts, (unique,) = room.new([key[1]])
    results, outputs = arrays.outputs(native, dtype, None, rows)
    arrays.engine.reduce(
        *(arrays.inputs, outputs, native, over, arrays.stream),
        accumulator=optional_code_of(accumulator, "accumulator"),
        init=arrays.seed(init),
        parameters=plain_parameters(parameters),
        tables=arrays.tables,
        length=arrays.length,
        unique_keys=unique,
        count=room.count,
    )
    arrays.finish()
    end = room.used()
    return room.returned(*room.trimmed(firsts, end), one_or_all(room.trimmed(results, end, along)))


def unique_consecutive(
    keys: Any,
    *,
    return_counts: bool = False,
    capacity: int | None = None,
    length: Any = None,
    dtype: DTypeLike | None = None,
    engine: Engine | None = None,
) -> Any:
    """The first key of each run of equal `keys`, in row-major order.

    `return_counts` adds the length of each run, as int64 unless `dtype` says otherwise. With
    `capacity` the call does not wait: the arrays have that length, and the count is added too.
    """
    if return_counts:
        options = {"capacity": capacity, "length": length, "dtype": dtype, "engine": engine}
        return reduce_by_key(keys, (), "count", **options)
    arrays = Operands(engine, (), None, None, length, keys=keys)
    key = arrays.read(keys, "keys")
    room = _Room(arrays, math.prod(key[2]), capacity)
    firsts, (unique,) = room.new([key[1]])
    arrays.engine.reduce(
        *((), (None,), native_op("count"), _native.by_key(key), arrays.stream),
        length=arrays.length,
        unique_keys=unique,
        count=room.count,
    )
    arrays.finish()
    return room.returned(*room.trimmed(firsts, room.used()))
