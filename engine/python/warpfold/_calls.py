"""scan and reduce."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from warpfold import _native
from warpfold._arrays import named, one_or_all, plain_parameters
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._frameworks import Shape, find_framework
from warpfold._operands import Operands
from warpfold._partitions import Axis, axes_of, partition_of
from warpfold._shards import Shards, native_shards, tell_the_other_ranks
from warpfold._sources import Op, native_op
from warpfold._types import DTypeLike, optional_code_of

_KEEPING_THE_TYPE = frozenset({"sum", "prod", "min", "max", "logsumexp"})


def _whole_input(arrays: Operands, shape: Shape) -> tuple[Any, _native.View] | None:
    """The first input, unless it is broadcast."""
    if not arrays.inputs or arrays.inputs[0][2] != shape or 0 in arrays.inputs[0][3]:
        return None
    return arrays.given[0][1], arrays.inputs[0]


def _with_layout_of(x: Any, view: _native.View, gone: Sequence[int], keepdims: bool) -> Any:
    """A part of `x` in the shape of its reduce, or None if a row-major result has its layout."""
    _, _, shape, strides, _ = view
    kept = [abs(step) for axis, step in enumerate(strides) if axis not in gone]
    if 0 in shape or kept == sorted(kept, reverse=True):
        return None
    first = slice(1) if keepdims else 0
    return x[tuple(first if axis in gone else slice(None) for axis in range(len(shape)))]


def scan(
    x: Any,
    op: Op | str = "sum",
    *,
    axis: Axis = None,
    block_size: int | None = None,
    offsets: Any = None,
    flags: Any = None,
    keys: Any = None,
    length: Any = None,
    check_offsets: bool = True,
    exclusive: bool = False,
    reverse: bool = False,
    init: Any = None,
    dtype: DTypeLike | None = None,
    accumulator: DTypeLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    tables: Any = None,
    shape: int | Sequence[int] | None = None,
    like: Any = None,
    out: Any = None,
    return_total: bool = False,
    shards: Shards | None = None,
    engine: Engine | None = None,
) -> Any:
    """The running results of `op`, in the shape of `x`, which is an array or a tuple of them.

    With no axis all items are taken in row-major order. One of block_size, offsets, flags and keys
    may cut that line, or each line along the axis. An operator with several outputs gives a tuple.
    With `return_total` the result is a pair: those, and what `reduce` would give. A new array has
    zeros for the items that are in no segment, or past `length`. It has the layout of `x`, unless
    that is broadcast or offsets cut the flattened array.
    """
    is_plain = (
        block_size is offsets is flags is init is dtype is accumulator is parameters is None
        and out is shards is keys is length is tables is shape is None
        and not (exclusive or reverse or return_total)
    )
    if is_plain and type(axis) is int and type(op) is str and op in _KEEPING_THE_TYPE:
        framework = find_framework(x)
        result = framework and framework.plain_scan(x, native_op(op), axis, engine)
        if result is not None:
            return result
    try:
        arrays = Operands(
            engine,
            x,
            op,
            tables,
            length,
            like=like,
            keys=keys,
            flags=flags,
            offsets=offsets,
            out=out,
        )
        native = native_op(op)
        full = arrays.shape(shape, keys if out is None else named("out", out)[0][1])
        over = partition_of(arrays, full, axis, block_size, offsets, flags, keys, check_offsets)
        whole = _whole_input(arrays, full) if offsets is None or axis is not None else None
        results, outputs = arrays.outputs(native, dtype, out, full, whole and whole[0])
        totals: list[tuple[Any, _native.View | None]] = []
        written: _native.Views = ()
        if return_total:
            rows = tuple(_native.reduced_shape(full, over))
            totals = [
                (None, None) if view is None else arrays.new_output(number, rows, view[1])
                for number, view in enumerate(outputs)
            ]
            written = tuple(view for _, view in totals)
        code, seed = optional_code_of(accumulator, "accumulator"), arrays.seed(init)
        plain = plain_parameters(parameters)
        ranks = native_shards(shards, arrays.place, arrays.stream)
    except Exception:
        tell_the_other_ranks(shards, engine)
        raise
    first = arrays.inputs, outputs, native, over, arrays.stream, code, seed
    second = bool(exclusive), bool(reverse), written, plain, ranks, None
    arrays.engine.scan(*first, *second, arrays.tables, full, arrays.length, out is None)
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
    length: Any = None,
    check_offsets: bool = True,
    keepdims: bool = False,
    init: Any = None,
    dtype: DTypeLike | None = None,
    accumulator: DTypeLike | None = None,
    parameters: Mapping[str, complex] | None = None,
    tables: Any = None,
    shape: int | Sequence[int] | None = None,
    like: Any = None,
    out: Any = None,
    shards: Shards | None = None,
    engine: Engine | None = None,
) -> Any:
    """The result of `op` for each row, block or segment of `x`, an array or a tuple of them.

    It stays on the device, also if it is a single item. An operator with several outputs gives a
    tuple. Blocks or segments along an axis take that axis's place in the result.
    """
    try:
        arrays = Operands(engine, x, op, tables, length, like=like, offsets=offsets, out=out)
        native = native_op(op)
        full = arrays.shape(shape)
        over = partition_of(arrays, full, axis, block_size, offsets, None, None, check_offsets)
        rows = tuple(_native.reduced_shape(full, over))
        model = None
        if block_size is offsets is None:
            gone = range(len(full)) if axis is None else [n % len(full) for n in axes_of(axis)]
            if keepdims:
                rows = tuple(1 if index in gone else extent for index, extent in enumerate(full))
            if whole := _whole_input(arrays, full):
                model = _with_layout_of(*whole, gone, keepdims)
        elif keepdims:
            raise InvalidArgumentError("keepdims is for axes, not for block_size or offsets")
        results, outputs = arrays.outputs(native, dtype, out, rows, model)
        code, seed = optional_code_of(accumulator, "accumulator"), arrays.seed(init)
        plain = plain_parameters(parameters)
        ranks = native_shards(shards, arrays.place, arrays.stream)
    except Exception:
        tell_the_other_ranks(shards, engine)
        raise
    arrays.engine.reduce(
        *(arrays.inputs, outputs, native, over, arrays.stream, code, seed),
        parameters=plain,
        shards=ranks,
        tables=arrays.tables,
        shape=full,
        length=arrays.length,
    )
    arrays.finish()
    return one_or_all(results)
