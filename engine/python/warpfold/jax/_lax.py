"""JAX's primitives on traced values. Each takes the result's shape and type first."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpfold._tracing import algebra
from warpfold._tracing.elements import CannotTraceError
from warpfold._tracing.refusals import Rules
from warpfold._tracing.values import (
    Operand,
    Value,
    apply,
    concatenated,
    constant,
    indexed,
    padded,
    stacked,
)

RULES = Rules()


def _pointwise(op: str, out: Operand, *args: Value, **_: object) -> Value:
    return apply(op, *(arg.to(args[0].dtype) for arg in args)).to(out.dtype)


def _reduce(op: str, out: Operand, x: Value, axes: Sequence[int], **_: object) -> Value:
    return algebra.reduced(op, x, axes)


def _place(op: str, out: Operand, x: Value, axes: Sequence[int], **_: object) -> Value:
    return algebra.extreme(op, x, axes[0], out.dtype)[1]


def _scan(op: str, out: Operand, x: Value, axis: int, reverse: bool) -> Value:
    return algebra.scanned(op, x, axis, reverse)


_SAME = """add sub mul div neg exp exp2 expm1 log log1p sqrt rsqrt cbrt sin cos tan asin acos atan
sinh cosh tanh asinh acosh atanh erf erfc abs sign floor ceil atan2 pow max min lt le gt ge eq
ne and or xor not real imag conj complex is_finite shift_left log2"""
_RENAMED = {
    **{"add_any": "add", "logistic": "sigmoid", "erf_inv": "erfinv", "rem": "fmod"},
    **{"stop_gradient": "stop", "shift_right_arithmetic": "shift_right"},
}
_REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}
RULES |= {op: functools.partial(_pointwise, op) for op in _SAME.split()}
RULES |= {name: functools.partial(_pointwise, op) for name, op in _RENAMED.items()}
RULES |= {f"reduce_{name}": functools.partial(_reduce, op) for name, op in _REDUCTIONS.items()}
RULES |= {f"reduce_{op}": functools.partial(_reduce, op) for op in ("and", "or", "xor")}
RULES |= {f"cum{name}": functools.partial(_scan, op) for name, op in _REDUCTIONS.items()}
RULES |= {f"arg{op}": functools.partial(_place, op) for op in ("max", "min")}
RULES |= {
    "square": lambda out, x: x * x,
    "one_minus_square": lambda out, x: (constant(1, x.dtype) - x) * (constant(1, x.dtype) + x),
    **dict.fromkeys(("fma", "fmuladd"), lambda out, a, b, c, **_: a * b + c),
    "polynomial": lambda out, x, *terms, **_: functools.reduce(lambda y, c: y * x + c, terms[::-1]),
    "integer_pow": lambda out, x, y: algebra.power(x, y),
    "round": lambda out, x, rounding_method: apply("rint" if rounding_method else "round", x),
    "clamp": lambda out, low, x, high: apply("min", apply("max", x, low), high),
    "transpose": lambda out, x, permutation: x.transposed(permutation),
    "squeeze": lambda out, x, **_: x.reshaped(out.shape),
    "concatenate": lambda out, *xs, dimension: concatenated(xs, dimension),
    "stack": lambda out, *xs, axis: stacked(xs, axis),
    "unstack": lambda out, x, axis: x.unstacked(axis),
    "platform_index": lambda out, platforms: constant(platforms.index(None), out.dtype),
    "lu": lambda out, a: algebra.lu(a),
    "cholesky": lambda out, a: algebra.cholesky(a),
}
RULES.of("convert_element_type copy pvary name sharding_constraint")(
    lambda out, x, **_: x.to(out.dtype)
)


@RULES.of("shift_right_logical")
def _shift_right(out: Operand, x: Value, by: Value) -> Value:
    unsigned = "u" + x.dtype.removeprefix("u")
    return apply("shift_right", x.to(unsigned), by.to(unsigned)).to(out.dtype)


@RULES.of("select_n")
def _select(out: Operand, which: Value, result: Value, *others: Value) -> Value:
    for number, other in enumerate(others, 1):
        result = apply(
            "select", which if which.dtype == "bool" else apply("eq", which, number), other, result
        )
    return result


@RULES.of("broadcast_in_dim")
def _broadcast(out: Operand, x: Value, broadcast_dimensions: Sequence[int], **_: object) -> Value:
    return x.placed(broadcast_dimensions, len(out.shape))


@RULES.of("reshape")
def _reshape(out: Operand, x: Value, dimensions: Sequence[int] | None, **_: object) -> Value:
    return (x.transposed(dimensions) if dimensions else x).reshaped(out.shape)


@RULES.of("iota")
def _iota(out: Operand, dimension: int, **_: object) -> Value:
    return constant(np.arange(out.shape[dimension]), out.dtype).placed([dimension], len(out.shape))


@RULES.of("slice")
def _slice(
    out: Operand,
    x: Value,
    start_indices: Sequence[int],
    limit_indices: Sequence[int],
    strides: Sequence[int] | None,
) -> Value:
    for axis, bounds in enumerate(
        zip(start_indices, limit_indices, strides or [1] * x.ndim, strict=True)
    ):
        x = x.taken(axis, range(*bounds))
    return x


@RULES.of("rev")
def _rev(out: Operand, x: Value, dimensions: Sequence[int]) -> Value:
    for axis in dimensions:
        x = x.taken(axis, range(x.shape[axis])[::-1])
    return x


@RULES.of("tile")
def _tile(out: Operand, x: Value, reps: Sequence[int]) -> Value:
    for axis, times in enumerate(reps):
        if times != 1 and x.shape[axis] != 1:
            x = concatenated([x] * times, axis)
    return x


@RULES.of("split")
def _split(out: Sequence[Operand], x: Value, sizes: Sequence[int], axis: int) -> list[Value]:
    ends = np.cumsum(sizes).tolist()
    return [x.taken(axis, range(end - size, end)) for size, end in zip(sizes, ends, strict=True)]


@RULES.of("pad")
def _pad(out: Operand, x: Value, filler: Value, padding_config: Sequence[Sequence[int]]) -> Value:
    for axis, (low, high, between) in enumerate(padding_config):
        x = padded(x, axis, low, high, filler, between)
    return x


def _clamped(start: Value, most: int) -> Value:
    return apply("min", apply("max", start, 0), most)


def _steps(count: int, axis: int, rank: int, dtype: str) -> Value:
    return constant(np.arange(count), dtype).placed([axis], rank)


@RULES.of("dynamic_slice")
def _dynamic_slice(out: Operand, x: Value, *starts: Value, slice_sizes: Sequence[int]) -> Value:
    sources = [
        n
        if size == x.shape[n]
        else _clamped(start, x.shape[n] - size) + _steps(size, n, x.ndim, start.dtype)
        for n, (start, size) in enumerate(zip(starts, slice_sizes, strict=True))
    ]
    return indexed(x, out.shape, sources)


def _updated(x: Value, update: Value, starts: dict[int, Value], op: str | None = None) -> Value:
    """A window of `x`, from those places on, is replaced or combined with the update."""
    sources: list[Value | int] = list(range(x.ndim))
    is_inside = constant(True, "bool")
    for axis, start in starts.items():
        if update.shape[axis] != x.shape[axis]:
            sources[axis] = place = _steps(x.shape[axis], axis, x.ndim, start.dtype) - start
            is_inside = apply(
                "and",
                is_inside,
                apply("and", apply("ge", place, 0), apply("lt", place, update.shape[axis])),
            )
    moved = indexed(update, x.shape, sources)
    return apply("select", is_inside, apply(op, x, moved) if op else moved, x)


@RULES.of("dynamic_update_slice")
def _dynamic_update_slice(out: Operand, x: Value, update: Value, *starts: Value) -> Value:
    return _updated(
        x,
        update,
        {n: _clamped(start, x.shape[n] - update.shape[n]) for n, start in enumerate(starts)},
    )


def _scatter(
    op: str | None,
    out: Operand,
    x: Value,
    indices: Value,
    update: Value,
    dimension_numbers: Any,
    **_: object,
) -> Value:
    if indices.ndim != 1:
        raise CannotTraceError("it may update one element or slice at a time")
    kept = [axis for axis in range(x.ndim) if axis not in dimension_numbers.inserted_window_dims]
    starts = dict.fromkeys(range(x.ndim), constant(0, indices.dtype))
    starts |= zip(dimension_numbers.scatter_dims_to_operand_dims, indices.unstacked(0), strict=True)
    return _updated(x, update.placed(kept, x.ndim), starts, op)


RULES["scatter"] = functools.partial(_scatter, None)
RULES |= {
    f"scatter-{op}": functools.partial(_scatter, op) for op in ("add", "sub", "mul", "min", "max")
}


@RULES.of("gather")
def _gather(
    out: Operand,
    x: Value,
    indices: Value,
    dimension_numbers: Any,
    slice_sizes: Sequence[int],
    mode: Any,
    fill_value: Any,
    **_: object,
) -> Value:
    numbers, rank = dimension_numbers, len(out.shape)
    batch = [axis for axis in range(rank) if axis not in numbers.offset_dims]
    starts = dict(
        zip(
            numbers.start_index_map,
            (part.placed(batch, rank) for part in indices.unstacked(indices.ndim - 1)),
            strict=True,
        )
    )
    paired = dict(
        zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
    )
    windows = iter(numbers.offset_dims)
    sources: list[Value | int] = []
    is_inside = constant(True, "bool")
    for axis, size in enumerate(slice_sizes):
        if axis in paired:
            sources.append(batch[paired[axis]])
            continue
        window = None if axis in numbers.collapsed_slice_dims else next(windows)
        given = starts.get(axis, constant(0, indices.dtype))
        start = _clamped(given, x.shape[axis] - size)
        is_inside = apply("and", is_inside, apply("eq", start, given))
        if window is None:
            sources.append(start)
        else:
            sources.append(
                window if size == x.shape[axis] else start + _steps(size, window, rank, start.dtype)
            )
    result = indexed(x, out.shape, sources)
    return apply("select", is_inside, result, fill_value) if mode.name == "FILL_OR_DROP" else result


@RULES.of("dot_general")
def _dot(out: Operand, a: Value, b: Value, dimension_numbers: Any, **_: object) -> Value:
    summed, batch = dimension_numbers
    names: list[list[Any]] = [
        [(side, axis) for axis in range(x.ndim)] for side, x in enumerate((a, b))
    ]
    for first, second in (*zip(*summed, strict=True), *zip(*batch, strict=True)):
        names[1][second] = names[0][first]
    free = [name for name in names[0] + names[1] if (name in names[0]) != (name in names[1])]
    operands = [(a.to(out.dtype), names[0]), (b.to(out.dtype), names[1])]
    return algebra.contracted(operands, [*((0, axis) for axis in batch[0]), *free])


@RULES.of("triangular_solve")
def _triangular_solve(
    out: Operand,
    a: Value,
    b: Value,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Value:
    a = apply("conj", a) if conjugate_a else a
    if transpose_a == left_side:
        a, lower = a.swapped(-1, -2), not lower
    if left_side:
        return algebra.solve_triangular(a, b, lower, unit_diagonal)
    return algebra.solve_triangular(a, b.swapped(-1, -2), lower, unit_diagonal).swapped(-1, -2)
