"""Reductions, products and solves of small tensors, unrolled. Matrices are the last two axes."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable, Sequence

from warpfold._tracing.elements import CannotTraceError
from warpfold._tracing.values import Value, apply, constant, stacked

Rows = list[list[Value]]


def _terms(x: Value, axes: Sequence[int]) -> list[Value]:
    terms = [x]
    for axis in sorted((axis % x.ndim for axis in axes if x.ndim), reverse=True):
        terms = [term for whole in terms for term in whole.unstacked(axis)]
    if not terms:
        raise CannotTraceError("it reduces an axis that has no elements")
    return terms


def reduced(op: str, x: Value, axes: Sequence[int]) -> Value:
    terms = _terms(x, axes)
    total = functools.reduce(functools.partial(apply, op), terms)
    if op not in ("max", "min") or len(terms) < 3 or "float" not in x.dtype:
        return total
    # Ties share the gradient equally.
    peak = apply("stop", total)
    hits = [apply("eq", term, peak).to(x.dtype) for term in terms]
    ties = functools.reduce(Value.__add__, hits)
    pairs = [part for term, hit in zip(terms, hits, strict=True) for part in (term, hit / ties)]
    return apply("custom", peak, *pairs)


def scanned(op: str, x: Value, axis: int, reverse: bool = False) -> Value:
    step = -1 if reverse else 1
    running = itertools.accumulate(x.unstacked(axis)[::step], functools.partial(apply, op))
    return stacked(list(running)[::step], axis)


def extreme(op: str, x: Value, axis: int, index_type: str) -> tuple[Value, Value]:
    """The first of the greatest or least, where a NaN wins, and its place."""
    best, *others = _terms(x, [axis])
    place = constant(0, index_type).broadcast(best.shape)
    for number, other in enumerate(others, 1):
        holds = apply("or", apply("ge" if op == "max" else "le", best, other), is_nan(best))
        best, place = apply("select", holds, best, other), apply("select", holds, place, number)
    return best, place


def is_nan(x: Value) -> Value:
    return apply("ne", x, x)


def logsumexp(x: Value, axes: Sequence[int]) -> Value:
    """Its gradient is 0 where every term is -inf."""
    terms = _terms(x, axes)
    peak = apply("stop", functools.reduce(functools.partial(apply, "max"), terms))
    shift = apply("select", apply("is_finite", peak), peak, 0)
    total = functools.reduce(Value.__add__, [apply("exp", term - shift) for term in terms])
    is_void = apply("eq", total, 0)
    return apply(
        "select", is_void, -math.inf, apply("log", apply("select", is_void, 1, total)) + shift
    )


def power(x: Value, exponent: int) -> Value:
    one = constant(1, x.dtype).broadcast(x.shape)
    if exponent <= 0:
        return one / power(x, -exponent) if exponent else one
    half = power(x * x, exponent // 2) if exponent > 1 else one
    return half * x if exponent % 2 else half


def contracted(
    operands: Sequence[tuple[Value, Sequence[Hashable]]], result: Sequence[Hashable]
) -> Value:
    """As einsum: each operand has a name for each of its axes."""
    names = list(dict.fromkeys([*result, *(name for _, own in operands for name in own)]))
    factors = [x.placed([names.index(name) for name in own], len(names)) for x, own in operands]
    summed = range(len(result), len(names))
    # Their product could be far too large for the error to name the cause.
    factors = [factor.unrolled(*summed) for factor in factors]
    return reduced("add", functools.reduce(Value.__mul__, factors), summed)


def matmul(a: Value, b: Value) -> Value:
    own = [[*range(2 - x.ndim, 0), *ends] for x, ends in ((a, "ik"), (b, "kj"))]
    names = [each if x.ndim > 1 else ["k"] for x, each in zip((a, b), own, strict=True)]
    free = [name for name, x in (("i", a), ("j", b)) if x.ndim > 1]
    batch = range(2 - max(a.ndim, b.ndim), 0)
    return contracted([(a, names[0]), (b, names[1])], [*batch, *free])


def _rows(matrix: Value) -> Rows:
    return [row.unstacked(-1) for row in matrix.unstacked(-2)]


def _matrix(rows: Rows) -> Value:
    return stacked([stacked(row, -1) for row in rows], -2)


def _eliminated(rows: Rows, width: int) -> list[Value]:
    """Leaves L and U in the first `width` columns, and swaps the others too. Returns the pivots."""
    pivots = []
    for k in range(min(len(rows), width)):
        sizes = stacked([apply("abs", row[k]) for row in rows[k:]], -1)
        pivots.append(extreme("max", sizes, -1, "int32")[1] + k)
        for i in range(k + 1, len(rows)):
            is_pivot, pairs = apply("eq", pivots[k], i), list(zip(rows[k], rows[i], strict=True))
            rows[k] = [apply("select", is_pivot, b, a) for a, b in pairs]
            rows[i] = [apply("select", is_pivot, a, b) for a, b in pairs]
        # A singular matrix still has a determinant.
        divisor = apply("select", apply("eq", rows[k][k], 0), 1, rows[k][k])
        for row in rows[k + 1 :]:
            row[k] = row[k] / divisor
            for j in range(k + 1, width):
                row[j] = row[j] - row[k] * rows[k][j]
    return pivots


def lu(matrix: Value) -> tuple[Value, Value, Value]:
    """With partial pivoting: both factors in one matrix, the pivots, and the order of the rows."""
    rows = [[*row, constant(number, "int32")] for number, row in enumerate(_rows(matrix))]
    pivots = _eliminated(rows, matrix.shape[-1])
    order = [row.pop().broadcast(matrix.shape[:-2]) for row in rows]
    return _matrix(rows), stacked(pivots, -1), stacked(order, -1)


def determinant(matrix: Value) -> Value:
    rows = _rows(matrix)
    product = constant(1, matrix.dtype)
    for k, pivot in enumerate(_eliminated(rows, len(rows))):
        product = product * rows[k][k]
        product = apply("select", apply("eq", pivot, k), product, apply("neg", product))
    return product


def solve_triangular(a: Value, b: Value, is_lower: bool, has_unit_diagonal: bool) -> Value:
    """The columns of `b` stay a batch axis, if they are one."""
    rows, solved = _rows(a.reshaped((*a.shape[:-2], 1, *a.shape[-2:]))), b.unstacked(-2)
    order = range(len(rows))[:: 1 if is_lower else -1]
    for done, i in enumerate(order):
        for j in order[:done]:
            solved[i] = solved[i] - rows[i][j] * solved[j]
        if not has_unit_diagonal:
            solved[i] = solved[i] / rows[i][i]
    return stacked(solved, -2)


def solve(a: Value, b: Value) -> Value:
    own = _rows(a.reshaped((*a.shape[:-2], 1, *a.shape[-2:])))
    rows = [[*row, right] for row, right in zip(own, b.unstacked(-2), strict=True)]
    _eliminated(rows, len(rows))
    swapped = stacked([row.pop() for row in rows], -2)
    factors = _matrix(rows).reshaped(a.shape)
    return solve_triangular(factors, solve_triangular(factors, swapped, True, True), False, False)


def cholesky(matrix: Value) -> Value:
    """The lower factor, from the lower triangle."""
    rows = _rows(matrix)
    for i, row in enumerate(rows):
        for j in range(len(rows)):
            for k in range(j):
                row[j] = row[j] - row[k] * apply("conj", rows[j][k])
            if j > i:
                row[j] = constant(0, matrix.dtype)
            else:
                row[j] = apply("sqrt", row[j]) if i == j else row[j] / rows[j][j]
    return _matrix(rows)
