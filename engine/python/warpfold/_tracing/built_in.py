"""The engine's own operators as programs, from which tangents and second derivatives are made.

Each computes in `dtype`, and stores that type or else `result`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from warpfold._tracing import elements
from warpfold._tracing.elements import Element, apply
from warpfold._tracing.graph import Node, cast, make, select
from warpfold._tracing.program import KEPT, Field, Program


def _element(field: Field, of: str = "") -> Any:
    return elements.of_parts(field.variables(of))


def _sides(*state: Field) -> list[list[Any]]:
    return [[_element(field, of) for field in state] for of in ("l.", "r.", "state.")]


class _Meaning(NamedTuple):
    state: Sequence[Field]
    load: Sequence[Element]
    combine: Sequence[Element]
    store: Element

    def program(self, inputs: Sequence[Field], outputs: Sequence[Field], **options: Any) -> Program:
        parts = self.load, self.combine, [self.store] * len(outputs)
        load, combine, store = (tuple(map(elements.parts, part)) for part in parts)
        fields = tuple(inputs), tuple(self.state), tuple(outputs)
        return Program(*fields, load, combine, store, **options)


def _plain(op: str, x: Field) -> _Meaning:
    (left,), (right,), (whole,) = _sides(x)
    return _Meaning([x], [_element(x)], [apply(op, left, right)], whole)


def _is_peak(x: Node, peak: Node) -> Node:
    return make("or", make("eq", x, peak), make("ne", x, x))


def _record(op: str, x: Field) -> _Meaning:
    """The latest of the items that tie gets the gradient."""
    (left,), (right,), (whole,) = _sides(x)
    is_later = _is_peak(right, make(op, left, right))
    return _Meaning([x], [_element(x)], [select(is_later, right, left)], whole)


def _mean(x: Field) -> _Meaning:
    """No sum of narrower items overflows an f64."""
    state = Field("total", "float64"), Field("count", "float64")
    left, right, (total, count) = _sides(*state)
    load = cast(_element(x), total.dtype), count.like(1)
    combine = [*map(Node.__add__, left, right)]
    return _Meaning(state, load, combine, cast(total / count, _element(x).dtype))


def _extreme(op: str, x: Field) -> _Meaning:
    """Its derivatives are those of the mean of the items that tie."""
    mean, field = _mean(x), Field("peak", x.dtype)
    left, right, whole = _sides(field, *mean.state)
    peak = make(op, left[0], right[0])

    def tied(side: Sequence[Node]) -> list[Node]:
        return [select(_is_peak(side[0], peak), own, own.like(0)) for own in side[1:]]

    load = make("stop", _element(x)), *mean.load
    combine = peak, *map(Node.__add__, tied(left), tied(right))
    store = make("custom", whole[0], *elements.parts(mean.store), peak.like(1))
    return _Meaning([field, *mean.state], load, combine, store)


def _logsumexp(x: Field) -> _Meaning:
    """The state stands for peak + log(1 + rest), so no share of it is made from a rounded sum.

    Each +inf gets the whole gradient, and -inf gets none.
    """
    state = Field("peak", elements.part_type(x.dtype)), Field("rest", x.dtype)
    left, right, whole = _sides(*state)
    one, zero = (elements.constant(number, x.dtype) for number in (1, 0))

    def own(number: Node) -> Element:
        return elements.convert(number, x.dtype)

    re, *im = elements.parts(_element(x))
    stopped = make("stop", re)
    is_top, is_void = (make("eq", stopped, re.like(end)) for end in (math.inf, -math.inf))
    size = select(is_top, make("custom", re.like(1), re, re.like(1)), make("exp", re - stopped))
    term = apply("select", is_void, zero, apply("polar", size, *im) if im else size)

    peak = make("max", left[0], right[0])

    def share(side: Sequence[Any]) -> Element:
        scale = select(make("eq", side[0], peak), peak.like(1), make("exp", side[0] - peak))
        return apply("mul", apply("add", side[1], one), own(scale))

    rest = apply("sub", apply("add", share(left), share(right)), one)
    total = apply("add", whole[1], one)
    above = apply("select", apply("is_infinite", whole[0]), total, apply("log", total))
    load = stopped, apply("sub", term, one)
    return _Meaning(state, load, (peak, rest), apply("add", own(whole[0]), above))


def _with_nan_of(source: Element, x: Element) -> Element:
    is_nan = elements.parts(apply("ne", source, source))[0]
    parts = [
        make("custom", select(is_nan, own.like(math.nan), own), own, own.like(1))
        for own in elements.parts(x)
    ]
    return elements.of_parts(parts)


def _meaning(name: str, x: Field, reduces: bool) -> _Meaning:
    if name in ("min", "max"):
        return (_extreme if reduces else _record)(name, x)
    if name in ("sum", "prod"):
        return _plain("add" if name == "sum" else "mul", x)
    return (_mean if name == "mean" else _logsumexp)(x)


@functools.lru_cache(maxsize=KEPT)
def scan(name: str, dtype: str, exclusive: bool, reverse: bool) -> Program:
    x = Field("x", dtype)
    built_in = "" if name == "logsumexp" and elements.is_complex(dtype) else name
    return _meaning(name, x, False).program(
        [x], [Field("y", dtype)], built_in=built_in, exclusive=exclusive, reverse=reverse
    )


@functools.lru_cache(maxsize=KEPT)
def reduce(name: str, dtype: str, result: str, is_seeded: bool) -> Program:
    x = Field("x", dtype)
    meaning = _meaning(name, x, True)
    inputs = [x, Field("first", dtype, by_row=True)][: 1 + is_seeded]
    seeds = (1, *[None] * (len(meaning.state) - 1)) if is_seeded else ()
    return meaning.program(inputs, [Field("y", result)], built_in=name, reduces=True, seeds=seeds)


@functools.lru_cache(maxsize=KEPT)
def recurrence(
    dtype: str, result: str, final: str | None, reverse: bool, is_seeded: bool
) -> Program:
    """`final` is the type of the last state, if that is a result too."""
    state = Field("a", dtype), Field("b", dtype)
    left, (gate, term), whole = _sides(*state)
    combine = apply("mul", left[0], gate), apply("add", apply("mul", gate, left[1]), term)
    inputs = [*state, Field("first", dtype, by_row=True)][: 2 + is_seeded]
    outputs = [Field("y", result), *([Field("last", final, by_row=True)] if final else [])]
    # Nothing multiplies a first gate, but a NaN in it must not be lost.
    load = _element(state[0]), _with_nan_of(*map(_element, state))
    return _Meaning(state, load, combine, whole[1]).program(
        inputs,
        outputs,
        built_in="recurrence",
        reverse=reverse,
        seeds=(None, 2) if is_seeded else (),
    )
