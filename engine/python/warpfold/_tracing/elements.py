"""Arithmetic on one element of a tensor: a node, or a pair of them for a complex number."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from warpfold._tracing import graph
from warpfold._tracing.graph import FLOATS, Node, make, select

_PART_TYPES = {
    "float16": "float32",
    "bfloat16": "float32",
    "complex64": "float32",
    "complex128": "float64",
}


class CannotTraceError(Exception):
    """Its text says why, or is empty. The front end adds the operation and the user's line."""


@dataclass(frozen=True)
class Complex:
    re: Node
    im: Node


Element: TypeAlias = Node | Complex


def part_type(dtype: str) -> str:
    """That of the nodes of an element."""
    return _PART_TYPES.get(dtype, dtype)


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def is_inexact(dtype: str) -> bool:
    return part_type(dtype) in FLOATS


def parts(x: Element) -> tuple[Node, ...]:
    return (x.re, x.im) if isinstance(x, Complex) else (x,)


def of_parts(nodes: Sequence[Node]) -> Element:
    return Complex(*nodes) if len(nodes) == 2 else nodes[0]


def constant(number: Any, dtype: str) -> Element:
    part = part_type(dtype)
    if is_complex(dtype):
        return Complex(graph.constant(number.real, part), graph.constant(number.imag, part))
    return graph.constant(number, part)


def convert(x: Element, dtype: str) -> Element:
    if isinstance(x, Complex) and dtype == "bool":
        return make("or", graph.cast(x.re, dtype), graph.cast(x.im, dtype))
    re, *im = (graph.cast(part, part_type(dtype)) for part in parts(x))
    return Complex(re, im[0] if im else re.like(0)) if is_complex(dtype) else re


def _times(a: Complex, b: Complex) -> Complex:
    # A real factor that was converted must not turn an infinity into NaN, or cost four products.
    if b.im.number == 0:
        return Complex(a.re * b.re, a.im * b.re)
    if a.im.number == 0:
        return _times(b, a)
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


def _over(a: Complex, b: Complex) -> Complex:
    scale = make("stop", make("max", make("abs", b.re), make("abs", b.im)))
    re, im = b.re / scale, b.im / scale
    top, bottom = _times(a, Complex(re, -im)), (re * re + im * im) * scale
    return Complex(top.re / bottom, top.im / bottom)


def _polar(radius: Node, angle: Node) -> Complex:
    return Complex(radius * make("cos", angle), radius * make("sin", angle))


def _radius(x: Complex) -> Node:
    return make("hypot", x.re, x.im)


def _angle(x: Complex) -> Node:
    return make("atan2", x.im, x.re)


_OF_COMPLEX: dict[str, Callable[..., Element]] = {
    "add": lambda a, b: Complex(a.re + b.re, a.im + b.im),
    "sub": lambda a, b: Complex(a.re - b.re, a.im - b.im),
    "mul": _times,
    "div": _over,
    "neg": lambda x: Complex(-x.re, -x.im),
    "conj": lambda x: Complex(x.re, -x.im),
    "real": lambda x: x.re,
    "imag": lambda x: x.im,
    "abs": _radius,
    "angle": _angle,
    "exp": lambda x: _polar(make("exp", x.re), x.im),
    "log": lambda x: Complex(make("log", _radius(x)), _angle(x)),
    "sqrt": lambda x: _polar(make("sqrt", _radius(x)), _angle(x) * 0.5),
    "sinh": lambda x: Complex(
        make("sinh", x.re) * make("cos", x.im), make("cosh", x.re) * make("sin", x.im)
    ),
    "cosh": lambda x: Complex(
        make("cosh", x.re) * make("cos", x.im), make("sinh", x.re) * make("sin", x.im)
    ),
    "sin": lambda x: Complex(
        make("sin", x.re) * make("cosh", x.im), make("cos", x.re) * make("sinh", x.im)
    ),
    "cos": lambda x: apply("cosh", Complex(-x.im, x.re)),
    "pow": lambda a, b: apply("exp", apply("mul", b, apply("log", a))),
    "eq": lambda a, b: make("and", make("eq", a.re, b.re), make("eq", a.im, b.im)),
    "ne": lambda a, b: make("not", _OF_COMPLEX["eq"](a, b)),  # type: ignore[arg-type]
    "stop": lambda x: Complex(make("stop", x.re), make("stop", x.im)),
    "select": lambda c, a, b: Complex(select(c, a.re, b.re), select(c, a.im, b.im)),
}


def _floor_remainder(a: Node, b: Node) -> Node:
    rest, zero = make("fmod", a, b), a.like(0)
    differs = make("ne", make("lt", rest, zero), make("lt", b, zero))
    return select(make("and", make("ne", rest, zero), differs), rest + b, rest)


def _floor_quotient(a: Node, b: Node) -> Node:
    quotient = (a - _floor_remainder(a, b)) / b
    return make("rint", quotient) if a.dtype in FLOATS else quotient


def _sign(x: Node) -> Node:
    below, above = make("lt", x, x.like(0)), make("lt", x.like(0), x)
    return select(below, x.like(-1), select(above, x.like(1), make("stop", x)))


# Those that are made of the graph's own.
_OF_REAL: dict[str, Callable[..., Element]] = {
    "gt": lambda a, b: make("lt", b, a),
    "ge": lambda a, b: make("le", b, a),
    "conj": lambda x: x,
    "real": lambda x: x,
    "imag": lambda x: x.like(0),
    "angle": lambda x: make("atan2", x.like(0), x),
    "complex": Complex,
    "polar": _polar,
    "sign": _sign,
    "log2": lambda x: make("log", x) / math.log(2),
    "log10": lambda x: make("log", x) / math.log(10),
    "floor_remainder": _floor_remainder,
    "floor_quotient": _floor_quotient,
    "is_infinite": lambda x: make("eq", make("abs", x), x.like(math.inf)),
    "is_finite": lambda x: make("lt", make("abs", x), x.like(math.inf)),
}


def apply(op: str, *args: Element) -> Element:
    if not any(isinstance(arg, Complex) for arg in args):
        return _OF_REAL[op](*args) if op in _OF_REAL else make(op, *args)  # type: ignore[arg-type]
    if op not in _OF_COMPLEX:
        raise CannotTraceError("it is not supported for complex numbers")
    return _OF_COMPLEX[op](*args)
