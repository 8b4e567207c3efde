"""From the arguments that say how an array is split to a partition, and from ids to offsets."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from warpfold import _native
from warpfold._arrays import MAX_RANK, Arrays, named
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._frameworks import Shape
from warpfold._types import INT64, DTypeLike

Axis = int | Sequence[int] | None


def axes_of(axis: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, axis if isinstance(axis, Sequence) else [axis]))


@functools.lru_cache(maxsize=2 * MAX_RANK)
def _along_axis(axis: int) -> _native.Partition:
    return _native.axes((axis,))


def _segments(arrays: Arrays, offsets: Any, size: int, check: bool) -> _native.Partition:
    marks = named("offsets", offsets)
    if isinstance(offsets, tuple | list):
        if len(marks) != 2 or isinstance(offsets[0], int):
            raise InvalidArgumentError("offsets must be an array, or a pair of them: begins, ends")
        marks = list(zip(("begins", "ends"), offsets, strict=True))
    views = tuple(arrays.read(array, name) for name, array in marks)
    return _native.segments(views, check and arrays.must_check([x for _, x in marks], size))


def partition_of(
    arrays: Arrays,
    shape: Shape,
    axis: Axis,
    block_size: int | None = None,
    offsets: Any = None,
    flags: Any = None,
    keys: Any = None,
    check: bool = True,
) -> _native.Partition:
    if block_size is offsets is flags is keys is None:
        if axis is None:
            return _native.Partition()
        return _along_axis(axis) if type(axis) is int else _native.axes(axes_of(axis))
    given = {"block_size": block_size, "offsets": offsets, "flags": flags, "keys": keys}
    names = [name for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise InvalidArgumentError(f"give only one of {' and '.join(names)}")
    axes = () if axis is None else axes_of(axis)
    if axis is not None and len(axes) != 1:
        raise InvalidArgumentError(f"{names[0]} can cut one axis, but axis is {axis}")
    if axes and not -len(shape) <= axes[0] < len(shape):
        raise InvalidArgumentError(f"axis {axes[0]} is out of range for shape {tuple(shape)}")
    if block_size is not None:
        cut = _native.blocks(operator.index(block_size))
    elif offsets is not None:
        cut = _segments(arrays, offsets, shape[axes[0]] if axes else math.prod(shape), bool(check))
    elif flags is not None:
        cut = _native.head_flags(arrays.read(flags, "flags"))
    else:
        cut = _native.by_key(arrays.read(keys, "keys"))
    return cut.along(axes[0]) if axes else cut


def offsets_from_ids(
    ids: Any,
    count: int,
    *,
    dtype: DTypeLike | None = None,
    check_ids: bool = True,
    engine: Engine | None = None,
) -> Any:
    """The `count` + 1 offsets of the segments, empty ones included, from each item's segment id.

    The ids are integers from 0 to `count` - 1 that never decrease. They are checked as offsets are.
    The offsets are int64, unless `dtype` says otherwise.
    """
    count = operator.index(count)
    if count < 0:
        raise InvalidArgumentError(f"count is {count}, but must not be negative")
    arrays = Arrays(engine, [("ids", ids)])
    view = arrays.read(ids, "ids")
    code = INT64 if dtype is None else arrays.code_of(dtype, "dtype")
    offsets, written = arrays.new((count + 1,), code)
    check = bool(check_ids) and arrays.must_check([ids], ("ids", count))
    arrays.engine.offsets_from_ids(view, written, check, arrays.stream)
    if check and count != 0:
        # They are right by construction, so the calls that take them need not wait again.
        arrays.framework.note_checked([offsets], view[2][0])
    arrays.finish()
    return offsets
