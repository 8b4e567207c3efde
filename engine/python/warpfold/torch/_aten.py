"""PyTorch's operations on traced values. Each takes the result's shape and type first.

An operation that is not here may be one that PyTorch can decompose into these.
"""

from __future__ import annotations

import collections
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpfold._tracing import algebra
from warpfold._tracing.elements import CannotTraceError, is_complex, part_type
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


def _as(x: Value | complex, dtype: str) -> Value:
    return x.to(dtype) if isinstance(x, Value) else constant(x, dtype)


def _pointwise(op: str, out: Operand, *args: Value | complex) -> Value:
    return apply(op, *(_as(arg, out.dtype) for arg in args))


def _compared(op: str, out: Operand, a: Value, b: Value | complex, common: str) -> Value:
    return apply(op, _as(a, common), _as(b, common))


def _logical(op: str, out: Operand, *args: Value) -> Value:
    return apply(op, *(arg.to("bool") for arg in args))


def _of_own_type(op: str, out: Operand, *args: Value) -> Value:
    return apply(op, *args).to(out.dtype)


COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_SAME = """mul neg exp exp2 expm1 log log2 log10 log1p sqrt rsqrt sin cos tan asin acos atan sinh
cosh tanh asinh acosh atanh erf erfc erfinv sigmoid floor ceil trunc atan2 hypot copysign fmod
logaddexp sign"""
_RENAMED = {
    **{"maximum": "max", "minimum": "min", "clamp_min": "max", "clamp_max": "min", "sgn": "sign"},
    **{"remainder": "floor_remainder", "floor_divide": "floor_quotient", "detach": "stop"},
    **{f"bitwise_{op}": op for op in ("and", "or", "xor", "not")},
    **{"bitwise_left_shift": "shift_left", "bitwise_right_shift": "shift_right"},
    **{"__lshift__": "shift_left", "__rshift__": "shift_right"},
}
_OF_OWN_TYPE = {
    **{op: op for op in ("abs", "angle", "real", "imag", "complex", "polar")},
    **{"conj_physical": "conj", "isinf": "is_infinite", "isfinite": "is_finite"},
}
RULES |= {op: functools.partial(_pointwise, op) for op in _SAME.split()}
RULES |= {name: functools.partial(_pointwise, op) for name, op in _RENAMED.items()}
RULES |= {name: functools.partial(_of_own_type, op) for name, op in _OF_OWN_TYPE.items()}
RULES |= {op: functools.partial(_compared, op) for op in COMPARISONS}
RULES |= {f"logical_{op}": functools.partial(_logical, op) for op in ("and", "or", "xor", "not")}


def _skipping_nan(op: str, a: Value, b: Value) -> Value:
    return apply(
        "select", algebra.is_nan(a), b, apply("select", algebra.is_nan(b), a, apply(op, a, b))
    )


def _scaled(x: Value | complex, factor: complex, dtype: str) -> Value:
    return _as(x, dtype) if factor == 1 else _as(x, dtype) * factor


RULES |= {
    "add": lambda out, a, b, alpha=1: _as(a, out.dtype) + _scaled(b, alpha, out.dtype),
    "sub": lambda out, a, b, alpha=1: _as(a, out.dtype) - _scaled(b, alpha, out.dtype),
    "rsub": lambda out, a, b, alpha=1: _as(b, out.dtype) - _scaled(a, alpha, out.dtype),
    "reciprocal": lambda out, x: _pointwise("div", out, 1, x),
    "isnan": lambda out, x: algebra.is_nan(x),
    "relu": lambda out, x: apply("select", apply("le", x, 0), 0, x),
    "round": lambda out, x: apply("rint", x),
    "view_as_real": lambda out, x: stacked([apply("real", x), apply("imag", x)], -1),
    "view_as_complex": lambda out, x: apply("complex", *x.unstacked(-1)),
    "where": lambda out, c, a, b: apply(
        "select", c.to("bool"), _as(a, out.dtype), _as(b, out.dtype)
    ),
    "masked_fill": lambda out, x, mask, value: apply("select", mask, _as(value, out.dtype), x),
    "permute": lambda out, x, dims: x.transposed([dim % x.ndim for dim in dims]),
    "broadcast_in_dim": lambda out, x, shape, dims: x.placed(dims, len(shape)).broadcast(shape),
    "transpose": lambda out, x, first, second: x.swapped(first, second),
    "select": lambda out, x, dim, index: x.at(dim, index),
    "unbind": lambda out, x, dim=0: x.unstacked(dim % x.ndim),
    "cat": lambda out, xs, dim=0: concatenated([x.to(out.dtype) for x in xs], dim),
    "stack": lambda out, xs, dim=0: stacked([x.to(out.dtype) for x in xs], dim),
    "eye": lambda out, *_, **__: constant(np.eye(*out.shape), out.dtype),
    "signbit": lambda out, x: apply("lt", apply("copysign", constant(1, x.dtype), x), 0),
    "fmax": lambda out, a, b: _skipping_nan("max", _as(a, out.dtype), _as(b, out.dtype)),
    "fmin": lambda out, a, b: _skipping_nan("min", _as(a, out.dtype), _as(b, out.dtype)),
    "linalg_det": lambda out, a: algebra.determinant(a),
    "linalg_inv": lambda out, a: algebra.solve(a, constant(np.eye(a.shape[-1]), a.dtype)),
}
for _name, _number in (("zeros", 0), ("ones", 1)):
    RULES.of(f"{_name} {_name}_like new_{_name}")(
        lambda out, *_, number=_number, **__: constant(number, out.dtype).broadcast(out.shape)
    )
RULES.of("full full_like new_full scalar_tensor fill")(
    lambda out, *args, **_: _as(args[-1], out.dtype).broadcast(out.shape)
)
RULES.of("view reshape _unsafe_view squeeze unsqueeze flatten unflatten")(
    lambda out, x, *_, **__: x.reshaped(out.shape)
)
RULES.of(
    "expand alias clone contiguous to _to_copy convert_element_type resolve_conj resolve_neg "
    "copy_strided"
)(lambda out, x, *_, **__: x.to(out.dtype).broadcast(out.shape))
RULES.of("matmul mm bmm mv dot")(lambda out, a, b: algebra.matmul(a, b))


@RULES.of("div")
def _div(out: Operand, a: Value, b: Value | complex, rounding_mode: str | None = None) -> Value:
    quotient = _pointwise("floor_quotient" if rounding_mode == "floor" else "div", out, a, b)
    return apply("trunc", quotient) if rounding_mode == "trunc" else quotient


@RULES.of("pow")
def _pow(out: Operand, a: Value | complex, b: Value | complex) -> Value:
    if isinstance(b, int | float) and abs(b) <= 64 and b == int(b):
        return algebra.power(_as(a, out.dtype), int(b))
    if "float" not in part_type(out.dtype):
        raise CannotTraceError("an integer's exponent must be a small constant")
    return _pointwise("pow", out, a, b)


@RULES.of("clamp")
def _clamp(
    out: Operand, x: Value, min: Value | float | None = None, max: Value | float | None = None
) -> Value:
    """A value on a bound keeps its whole gradient."""
    x = x.to(out.dtype)
    for op, bound in (("lt", min), ("gt", max)):
        if bound is not None:
            edge = _as(bound, out.dtype)
            x = apply("select", apply(op, x, edge), edge, x)
    return x


@RULES.of("arange")
def _arange(out: Operand, *bounds: float, **_: object) -> Value:
    return constant(np.arange(*bounds), out.dtype)


@RULES.of("slice")
def _slice(
    out: Operand,
    x: Value,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Value:
    return x.taken(dim, range(x.shape[dim])[start:end:step])


@RULES.of("split split_with_sizes")
def _split(out: Sequence[Operand], x: Value, sizes: object, dim: int = 0) -> list[Value]:
    ends = [0, *itertools.accumulate(part.shape[dim] for part in out)]
    return [x.taken(dim, range(*bounds)) for bounds in itertools.pairwise(ends)]


@RULES.of("constant_pad_nd")
def _pad(out: Operand, x: Value, pad: Sequence[int], value: float = 0) -> Value:
    for axis, low, high in zip(range(x.ndim)[::-1], pad[::2], pad[1::2], strict=False):
        x = padded(x, axis, low, high, constant(value, x.dtype))
    return x


@RULES.of("flip")
def _flip(out: Operand, x: Value, dims: Sequence[int]) -> Value:
    for dim in dims:
        x = x.taken(dim, range(x.shape[dim])[::-1])
    return x


@RULES.of("diagonal")
def _diagonal(out: Operand, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    steps = np.arange(out.shape[-1])
    firsts = {dim1 % x.ndim: max(-offset, 0), dim2 % x.ndim: max(offset, 0)}
    kept = iter(range(x.ndim))
    sources = [
        constant(steps + firsts[n], "int64") if n in firsts else next(kept) for n in range(x.ndim)
    ]
    return indexed(x, out.shape, sources)


def _wrapped(index: Value, extent: int) -> Value:
    return apply("select", apply("lt", index, 0), index + extent, index)


@RULES.of("gather")
def _gather(out: Operand, x: Value, dim: int, index: Value, **_: object) -> Value:
    dim %= x.ndim
    for other in range(x.ndim):
        if other != dim:
            x = x.taken(other, range(out.shape[other]))
    return indexed(x, out.shape, [index if n == dim else n for n in range(x.ndim)])


@RULES.of("index_select")
def _index_select(out: Operand, x: Value, dim: int, index: Value) -> Value:
    return _gather(
        out, x, dim, index.reshaped([math.prod(index.shape)]).placed([dim % x.ndim], x.ndim)
    )


@RULES.of("index")
def _index(out: Operand, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {number: index for number, index in enumerate(indices) if index is not None}
    rank = len(out.shape) - x.ndim + len(given)
    first = min(given) if max(given) - min(given) == len(given) - 1 else 0
    kept = (number for number in range(len(out.shape)) if not first <= number < first + rank)
    after = (1,) * (len(out.shape) - first - rank)
    sources = [
        _wrapped(given[n], x.shape[n]).reshaped(given[n].shape + after)
        if n in given
        else next(kept)
        for n in range(x.ndim)
    ]
    return indexed(x, out.shape, sources)


def _dims(x: Value, dim: int | Sequence[int] | None) -> Sequence[int]:
    return [dim] if isinstance(dim, int) else dim or range(x.ndim)


def _reduce(op: str, out: Operand, x: Value, dim: Any = None, *_: object, **__: object) -> Value:
    return algebra.reduced(op, x.to(out.dtype), _dims(x, dim)).reshaped(out.shape)


def _extreme(op: str, out: Any, x: Value, dim: Any = None, *_: object, **__: object) -> Any:
    """As torch.max, in each of its meanings."""
    if isinstance(dim, Value):
        return _pointwise(op, out, x, dim)
    if dim is None:
        return _reduce(op, out, x)
    return [part.reshaped(out[0].shape) for part in algebra.extreme(op, x, dim, "int64")]


def _place(
    op: str, out: Operand, x: Value, dim: int | None = None, *_: object, **__: object
) -> Value:
    x = x.reshaped([math.prod(x.shape)]) if dim is None else x
    return algebra.extreme(op, x, dim or 0, "int64")[1].reshaped(out.shape)


_REDUCTIONS = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min", "any": "or", "all": "and"}
RULES |= {name: functools.partial(_reduce, op) for name, op in _REDUCTIONS.items()}
RULES |= {op: functools.partial(_extreme, op) for op in ("max", "min")}
RULES |= {f"arg{op}": functools.partial(_place, op) for op in ("max", "min")}
RULES |= {
    "cumsum": lambda out, x, dim, **_: algebra.scanned("add", x.to(out.dtype), dim),
    "logcumsumexp": lambda out, x, dim: algebra.scanned("logaddexp", x, dim),
    "cumprod": lambda out, x, dim, **_: algebra.scanned("mul", x.to(out.dtype), dim),
}


@RULES.of("mean")
def _mean(out: Operand, x: Value, dim: Any = None, *_: object, **__: object) -> Value:
    return _reduce("add", out, x, dim) / math.prod(x.shape[n] for n in _dims(x, dim))


@RULES.of("var")
def _var(
    out: Operand, x: Value, dim: Any = None, *, correction: float | None = None, **_: object
) -> Value:
    dims = [number % x.ndim for number in _dims(x, dim)]
    kept = tuple(1 if number in dims else extent for number, extent in enumerate(x.shape))
    gaps = x - _mean(Operand(kept, x.dtype), x, dims)
    count = math.prod(x.shape[number] for number in dims)
    return _reduce("add", out, gaps * apply("conj", gaps), dims) / (
        count - (1 if correction is None else correction)
    )


@RULES.of("logsumexp")
def _logsumexp(out: Operand, x: Value, dim: Any, *_: object, **__: object) -> Value:
    return algebra.logsumexp(x.to(out.dtype), _dims(x, dim)).reshaped(out.shape)


@RULES.of("linalg_vector_norm")
def _norm(
    out: Operand, x: Value, ord: float = 2, dim: Any = None, *_: object, **__: object
) -> Value:
    sizes = apply("abs", x).to(out.dtype)
    if math.isinf(ord):
        return _reduce("max" if ord > 0 else "min", out, sizes, dim)
    if ord == 0:
        return _reduce("add", out, apply("ne", sizes, 0), dim)
    total = _reduce("add", out, _pow(out, sizes, ord), dim)
    return apply("sqrt", total) if ord == 2 else _pow(out, total, 1 / ord)


@RULES.of("einsum")
def _einsum(out: Operand, equation: str, xs: Sequence[Value], **_: object) -> Value:
    given, arrow, result = equation.replace(" ", "").replace("...", ".").partition("->")

    def names(term: str, rank: int) -> list[Any]:
        before, dots, after = term.partition(".")
        return [*before, *range(len(term) - len(dots) - rank, 0), *after]

    if not arrow:
        counts = collections.Counter(given.replace(",", "").replace(".", ""))
        result = "." + "".join(sorted(name for name, count in counts.items() if count == 1))
    operands = [(x, names(term, x.ndim)) for x, term in zip(xs, given.split(","), strict=True)]
    if any(len(set(own)) != len(own) for _, own in operands):
        raise CannotTraceError("it repeats a letter in an operand; take the diagonal first")
    return algebra.contracted(operands, names(result, len(out.shape)))


def _adjoint(x: Value) -> Value:
    return apply("conj", x.swapped(-1, -2))


@RULES.of("linalg_solve")
def _solve(out: Operand, a: Value, b: Value, left: bool = True) -> Value:
    if not left:
        return algebra.solve(a.swapped(-1, -2), b.swapped(-1, -2)).swapped(-1, -2)
    if b.ndim == 1 or b.shape == a.shape[:-1]:
        return algebra.solve(a, b.reshaped((*b.shape, 1))).reshaped(out.shape)
    return algebra.solve(a, b)


@RULES.of("linalg_solve_triangular")
def _solve_triangular(
    out: Operand, a: Value, b: Value, upper: bool, left: bool = True, unitriangular: bool = False
) -> Value:
    if left:
        return algebra.solve_triangular(a, b, not upper, unitriangular)
    a, b = a.swapped(-1, -2), b.swapped(-1, -2)
    return algebra.solve_triangular(a, b, upper, unitriangular).swapped(-1, -2)


@RULES.of("linalg_cholesky")
def _cholesky(out: Operand, a: Value, upper: bool = False) -> Value:
    """As in PyTorch, the gradient is symmetric."""
    lower = algebra.cholesky((a + _adjoint(a)) * 0.5)
    return _adjoint(lower) if upper else lower


@RULES.of("cholesky_solve")
def _cholesky_solve(out: Operand, b: Value, factor: Value, upper: bool = False) -> Value:
    lower = _adjoint(factor) if upper else factor
    halfway = algebra.solve_triangular(lower, b, True, False)
    return algebra.solve_triangular(_adjoint(lower), halfway, False, False)


@RULES.of("linalg_slogdet")
def _slogdet(out: Sequence[Operand], a: Value) -> list[Value]:
    determinant = algebra.determinant(a)
    size = apply("abs", determinant)
    sign = determinant / size.to(a.dtype) if is_complex(a.dtype) else apply("sign", determinant)
    return [sign, apply("log", size)]


def _with_info(
    name: str, out: Sequence[Operand], *args: Any, check_errors: bool = False, **options: Any
) -> list[Value]:
    """No matrix is reported as singular. Its results are not finite."""
    return [RULES[name](out[0], *args, **options), constant(0, "int32").broadcast(out[1].shape)]


for _name in ("linalg_solve", "linalg_inv", "linalg_cholesky"):
    RULES[f"{_name}_ex"] = functools.partial(_with_info, _name)
