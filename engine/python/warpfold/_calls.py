"""scan, reduce and select."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from warpfold import _native
from warpfold._arrays import MAX_RANK, Arrays, named, one_or_all, plain_parameters
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._frameworks import Shape, find_framework
from warpfold._shards import Shards, native_shards, tell_the_other_ranks
from warpfold._sources import Op, Predicate, native_op
from warpfold._types import INT64, DTypeLike, optional_code_of

Axis = int | Sequence[int] | None

_KEEPING_THE_TYPE = frozenset({"sum", "prod", "min", "max", "logsumexp"})


def _axes(axis: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, axis if isinstance(axis, Sequence) else [axis]))


@functools.lru_cache(maxsize=2 * MAX_RANK)
def along_axis(axis: int) -> _native.Partition:
    return _native.axes((axis,))


def _partition(
    arrays: Arrays,
    shape: Shape,
    axis: Axis,
    block_size: int | None,
    offsets: Any,
    flags: Any,
    check: bool,
) -> _native.Partition:
    if (axis is None) + (block_size is None) + (offsets is None) + (flags is None) < 3:
        given = {"axis": axis, "block_size": block_size, "offsets": offsets, "flags": flags}
        names = [name for name, value in given.items() if value is not None]
        raise InvalidArgumentError(f"give only one of {' and '.join(names)}")
    if axis is not None:
        return along_axis(axis) if type(axis) is int else _native.axes(_axes(axis))
    if block_size is not None:
        return _native.blocks(operator.index(block_size))
    if offsets is not None:
        return arrays.segments(offsets, math.prod(shape), bool(check))
    return _native.Partition() if flags is None else _native.head_flags(arrays.read(flags, "flags"))


def _with_layout_of(x: Any, view: _native.View, gone: Sequence[int], keepdims: bool) -> Any:
    """A part of `x` in the shape of its reduce, or None if a row-major result has its layout."""
    _, _, shape, strides, _ = view
    kept = [abs(step) for axis, step in enumerate(strides) if axis not in gone]
    if 0 in shape or 0 in kept or kept == sorted(kept, reverse=True):
        return None
    first = slice(1) if keepdims else 0
    return x[tuple(first if axis in gone else slice(None) for axis in range(len(shape)))]


def _outputs(
    arrays: Arrays,
    op: _native.Op,
    inputs: tuple[_native.View, ...],
    dtype: DTypeLike | None,
    out: Any,
    shape: Shape,
    like: Any,
    zeroed: bool = False,
) -> tuple[list[Any], _native.Views]:
    """New ones take the layout of `like`, or if that is None are row-major."""
    codes = op.default_types(inputs, arrays.framework.sums_as_pytorch)
    if out is not None:
        if dtype is not None:
            raise InvalidArgumentError("give only one of dtype and out")
        given = named("out", out)
        views = tuple(None if array is None else arrays.write(array, n) for n, array in given)
        return [array for _, array in given], views
    if dtype is not None:
        wanted = named("dtype", dtype)
        if len(wanted) != len(codes):
            message = f"dtype must be a tuple of {len(codes)}, one for each output"
            raise InvalidArgumentError(message)
        codes = [
            code if kind is None else arrays.code_of(kind, name)
            for code, (name, kind) in zip(codes, wanted, strict=True)
        ]
    results, views = [], ()
    for code in codes:
        made = arrays.new(shape, code, zeroed) if like is None else arrays.new_like(like, code)
        results.append(made[0])
        views += (made[1],)
    return results, views


def scan(
    x: Any,
    op: Op | str = "sum",
    *,
    axis: Axis = None,
    block_size: int | None = None,
    offsets: Any = None,
    flags: Any = None,
    check_offsets: bool = True,
    exclusive: bool = False,
    reverse: bool = False,
    init: Any = None,
    dtype: DTypeLike | None = None,
    accumulator: DTypeLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    out: Any = None,
    return_total: bool = False,
    shards: Shards | None = None,
    engine: Engine | None = None,
) -> Any:
    """The running results of `op`, in the shape of `x`, which is an array or a tuple of them.

    With no axis, block_size, offsets or flags, all items are taken in row-major order. An operator
    with several outputs gives a tuple. With `return_total` the result is a pair: those, and what
    `reduce` would give. A new array has the layout of `x`, unless that is broadcast. With offsets
    it is row-major, with zeros for the items that are in no segment.
    """
    is_plain = (
        block_size is offsets is flags is init is dtype is accumulator is parameters is None
        and out is shards is None
        and not (exclusive or reverse or return_total)
    )
    if is_plain and type(axis) is int and type(op) is str and op in _KEEPING_THE_TYPE:
        framework = find_framework(x)
        result = framework and framework.plain_scan(x, native_op(op), axis, engine)
        if result is not None:
            return result
    try:
        given = named("x", x)
        arrays = Arrays(engine, given)
        inputs = tuple([arrays.read(array, name) for name, array in given])
        native = native_op(op)
        over = _partition(arrays, inputs[0][2], axis, block_size, offsets, flags, check_offsets)
        shape = inputs[0][2]
        like = given[0][1] if offsets is None and 0 not in inputs[0][3] else None
        results, outputs = _outputs(
            arrays, native, inputs, dtype, out, shape, like, offsets is not None
        )
        totals: list[tuple[Any, _native.View | None]] = []
        written: _native.Views = ()
        if return_total:
            rows = tuple(_native.reduced_shape(shape, over))
            totals = [
                (None, None) if view is None else arrays.new(rows, view[1]) for view in outputs
            ]
            written = tuple(view for _, view in totals)
        code, seed = optional_code_of(accumulator, "accumulator"), arrays.seed(init)
        plain = plain_parameters(parameters)
        ranks = native_shards(shards, arrays.place, arrays.stream)
    except Exception:
        tell_the_other_ranks(shards, engine)
        raise
    first = inputs, outputs, native, over, arrays.stream, code, seed
    arrays.engine.scan(*first, bool(exclusive), bool(reverse), written, plain, ranks)
    arrays.finish()
    if return_total:
        return one_or_all(results), one_or_all([array for array, _ in totals])
    return one_or_all(results)


def reduce(
    x: Any,
    op: Op | str = "sum",
    *,
    axis: Axis = None,
    block_size: int | None = None,
    offsets: Any = None,
    check_offsets: bool = True,
    keepdims: bool = False,
    init: Any = None,
    dtype: DTypeLike | None = None,
    accumulator: DTypeLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    out: Any = None,
    shards: Shards | None = None,
    engine: Engine | None = None,
) -> Any:
    """The result of `op` for each row, block or segment of `x`, an array or a tuple of them.

    It stays on the device, also if it is a single item. An operator with several outputs gives a
    tuple.
    """
    try:
        given = named("x", x)
        arrays = Arrays(engine, given)
        inputs = tuple([arrays.read(array, name) for name, array in given])
        native = native_op(op)
        over = _partition(arrays, inputs[0][2], axis, block_size, offsets, None, check_offsets)
        full = inputs[0][2]
        shape = tuple(_native.reduced_shape(full, over))
        gone = range(len(full)) if axis is None else [index % len(full) for index in _axes(axis)]
        if keepdims:
            if block_size is not None or offsets is not None:
                raise InvalidArgumentError("keepdims is for axes, not for block_size or offsets")
            shape = tuple(1 if index in gone else extent for index, extent in enumerate(full))
        like = _with_layout_of(given[0][1], inputs[0], gone, keepdims)
        results, outputs = _outputs(arrays, native, inputs, dtype, out, shape, like)
        code, seed = optional_code_of(accumulator, "accumulator"), arrays.seed(init)
        plain = plain_parameters(parameters)
        ranks = native_shards(shards, arrays.place, arrays.stream)
    except Exception:
        tell_the_other_ranks(shards, engine)
        raise
    arrays.engine.reduce(
        inputs, outputs, native, over, arrays.stream, code, seed, parameters=plain, shards=ranks
    )
    arrays.finish()
    return one_or_all(results)


@functools.cache
def _masked(count: int) -> _native.Predicate:
    if count == 1:
        return _native.masked
    inputs = {f"x{number}": None for number in range(count)} | {"mask": "bool"}
    return Predicate(name="masked", inputs=inputs, keep="return mask;")._native


def select(
    x: Any,
    keep: Any = None,
    *,
    parameters: Mapping[str, complex] | None = None,
    return_indices: bool = False,
    capacity: int | None = None,
    engine: Engine | None = None,
) -> Any:
    """The items of `x` that `keep` accepts, in row-major order and in one dimension.

    `keep` is a Predicate, a mask, or None for the items that are not zero. For a tuple of arrays
    the kept items of each are given. `return_indices` adds their places to the result.

    The call waits to learn how many there are, and gives the start of an array that has room for
    all of `x`. With `capacity` it does not wait: the arrays have that length, with anything past
    the count, which is added to the result as an array.
    """
    given = named("x", x)
    arrays = Arrays(engine, given)
    sources = inputs = tuple([arrays.read(array, name) for name, array in given])
    if isinstance(keep, Predicate):
        predicate = keep._native
    elif keep is None:
        predicate = _native.nonzero
    else:
        predicate = _masked(len(sources))
        inputs += (arrays.read(keep, "keep"),)
    room = math.prod(inputs[0][2]) if capacity is None else operator.index(capacity)
    if room < 0:
        raise InvalidArgumentError(f"capacity is {room}, but must not be negative")
    made = [arrays.new((room,), view[1]) for view in sources]
    places, indices = arrays.new((room,), INT64) if return_indices else (None, None)
    count, counted = arrays.new((), INT64)
    outputs = tuple(view for _, view in made)
    arrays.engine.select(
        inputs, outputs, counted, predicate, indices, plain_parameters(parameters), arrays.stream
    )
    arrays.finish()

    end = int(count) if capacity is None else room
    with arrays.framework.eagerly():
        kept = [array[:end] for array, _ in made]
        results = [tuple(kept) if isinstance(x, tuple | list) else kept[0]]
        if places is not None:
            results.append(places[:end])
    if capacity is not None:
        results.append(count)
    return one_or_all(results)
