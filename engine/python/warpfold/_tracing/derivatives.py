"""The derivatives of expressions. One that is 0 whatever the values is None, and costs nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from warpfold._tracing.graph import FLOATS, Node, cast, in_order, make, reached_from, select

# It scales a tangent or a gradient.
Scale = Callable[[Node], Node]


def _sign(x: Node) -> Node:
    return cast(make("lt", x.like(0), x), x.dtype) - cast(make("lt", x, x.like(0)), x.dtype)


def _share(x: Node, total: Node) -> Node:
    """Of a logaddexp. Of an infinite total, a term of +inf is all and any other is nothing."""
    is_void = make("eq", make("abs", total), total.like(math.inf))
    return select(is_void, cast(make("eq", x, x.like(math.inf)), x.dtype), make("exp", x - total))


def _unless_zero(tested: Node, value: Node) -> Node:
    return select(make("eq", tested, tested.like(0)), value.like(0), value)


def _wins(x: Node, other: Node, result: Node) -> Node:
    return select(make("eq", x, other), x.like(0.5), cast(make("eq", x, result), x.dtype))


# From the result and the arguments, the derivative by each argument.
_SLOPES: dict[str, Callable[..., tuple[Node, ...]]] = {
    "mul": lambda y, a, b: (b, a),
    "exp": lambda y, x: (y,),
    "exp2": lambda y, x: (y * math.log(2),),
    "expm1": lambda y, x: (y + 1,),
    "log": lambda y, x: (x.like(1) / x,),
    "log1p": lambda y, x: (x.like(1) / (x + 1),),
    "sqrt": lambda y, x: (y.like(0.5) / y,),
    "rsqrt": lambda y, x: (y * y * y * -0.5,),
    "cbrt": lambda y, x: (y / (x * 3),),
    "sin": lambda y, x: (make("cos", x),),
    "cos": lambda y, x: (-make("sin", x),),
    "tan": lambda y, x: (y * y + 1,),
    "asin": lambda y, x: (make("rsqrt", 1 - x * x),),
    "acos": lambda y, x: (-make("rsqrt", 1 - x * x),),
    "atan": lambda y, x: (x.like(1) / (x * x + 1),),
    "sinh": lambda y, x: (make("cosh", x),),
    "cosh": lambda y, x: (make("sinh", x),),
    "tanh": lambda y, x: (1 - y * y,),
    "asinh": lambda y, x: (make("rsqrt", x * x + 1),),
    "acosh": lambda y, x: (make("rsqrt", x * x - 1),),
    "atanh": lambda y, x: (x.like(1) / (1 - x * x),),
    "erf": lambda y, x: (make("exp", -x * x) * (2 / math.sqrt(math.pi)),),
    "erfc": lambda y, x: (make("exp", -x * x) * (-2 / math.sqrt(math.pi)),),
    "erfinv": lambda y, x: (make("exp", y * y) * (math.sqrt(math.pi) / 2),),
    "sigmoid": lambda y, x: (y * (1 - y),),
    "abs": lambda y, x: (_sign(x),),
    "copysign": lambda y, a, b: (_sign(a) * _sign(y),),
    "fmod": lambda y, a, b: (a.like(1), -make("trunc", a / b)),
    "hypot": lambda y, a, b: (_unless_zero(y, a / y), _unless_zero(y, b / y)),
    "atan2": lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "logaddexp": lambda y, a, b: (_share(a, y), _share(b, y)),
    "max": lambda y, a, b: (_wins(a, b, y), _wins(b, a, y)),
    "min": lambda y, a, b: (_wins(a, b, y), _wins(b, a, y)),
    "pow": lambda y, a, b: (
        _unless_zero(b, b * make("pow", a, b - 1)),
        _unless_zero(a, y * make("log", a)),
    ),
}


def _scales(node: Node) -> Iterable[tuple[Node, Scale]]:
    """Each argument that has a part in the node's derivative, with how it is scaled."""
    args = node.args
    scales: Sequence[Scale] = ()
    if node.op in ("add", "cast"):
        scales = [lambda t: t] * 2
    elif node.op in ("sub", "neg"):
        scales = [lambda t: t, lambda t: -t][-len(args) :]
    elif node.op == "div":
        scales = [lambda t: t / args[1], lambda t: -(t / args[1]) * node]
    elif node.op == "select":
        return [
            (args[1], lambda t: select(args[0], t, t.like(0))),
            (args[2], lambda t: select(args[0], t.like(0), t)),
        ]
    elif node.op == "custom":
        return zip(args[1::2], (slope.__mul__ for slope in args[2::2]), strict=True)
    elif node.op in _SLOPES:
        scales = [slope.__mul__ for slope in _SLOPES[node.op](node, *args)]
    return zip(args, scales, strict=False)


def jvp(roots: Sequence[Node], tangents: Mapping[Node, Node]) -> list[Node | None]:
    found = dict(tangents)
    for node in in_order(roots):
        if node.dtype not in FLOATS or not any(arg in found for arg in node.args):
            continue
        for arg, scale in _scales(node):
            if arg in found and arg.dtype in FLOATS:
                term = cast(scale(cast(found[arg], node.dtype)), node.dtype)
                found[node] = found[node] + term if node in found else term
    return [found.get(root) for root in roots]


class _Masked(NamedTuple):
    """A gradient that is 0 unless `mask` holds. The mask goes on last, so that a branch which was
    not taken gives 0 even where its slope is infinite."""

    term: Node
    mask: Node | None = None

    def value(self) -> Node:
        return self.term if self.mask is None else select(self.mask, self.term, self.term.like(0))

    def plus(self, other: _Masked) -> _Masked:
        if self.mask is other.mask:
            return _Masked(self.term + other.term, self.mask)
        return _Masked(self.value() + other.value())


def _branches(node: Node, gradient: _Masked) -> Iterator[tuple[Node, _Masked]]:
    condition, *branches = node.args
    for branch, mask in zip(branches, (condition, make("not", condition)), strict=True):
        both = mask if gradient.mask is None else make("and", gradient.mask, mask)
        yield branch, _Masked(gradient.term, both)


def vjp(gradients: Sequence[tuple[Node, Node]], by: Sequence[Node]) -> list[Node | None]:
    """`gradients` has pairs of a result and its gradient."""
    found: dict[Node, _Masked] = {}

    def add(node: Node, gradient: _Masked) -> None:
        gradient = gradient._replace(term=cast(gradient.term, node.dtype))
        found[node] = found[node].plus(gradient) if node in found else gradient

    for root, gradient in gradients:
        if root.dtype in FLOATS:
            add(root, _Masked(gradient))
    reached = reached_from(by, list(found))
    for node in reversed(in_order(list(found))):
        if node not in found or node not in reached:
            continue
        term, mask = found[node]
        if node.op == "select":
            shares = list(_branches(node, found[node]))
        else:
            shares = [(arg, _Masked(scale(term), mask)) for arg, scale in _scales(node)]
        for arg, share in reversed(shares):
            if arg in reached and arg.dtype in FLOATS:
                add(arg, share)
    return [found[node].value() if node in found else None for node in by]
