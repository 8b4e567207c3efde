"""The derivatives of expressions. One that is 0 whatever the values is None, and costs nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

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


def _edges(roots: Iterable[Node], sources: Iterable[Node]) -> Iterator[tuple[Node, Node, Scale]]:
    """From each argument that depends on a source to its node, the earliest first."""
    roots = list(roots)
    reached = reached_from(sources, roots)
    for node in in_order(roots):
        if node in reached and node.dtype in FLOATS:
            for arg, scale in _scales(node):
                if arg in reached and arg.dtype in FLOATS:
                    yield arg, node, scale


def _add(sums: dict[Node, Node], key: Node, term: Node) -> None:
    term = cast(term, key.dtype)
    sums[key] = sums[key] + term if key in sums else term


def jvp(roots: Sequence[Node], tangents: Mapping[Node, Node]) -> list[Node | None]:
    found = dict(tangents)
    for arg, node, scale in _edges(roots, tangents):
        if arg in found:
            _add(found, node, scale(cast(found[arg], node.dtype)))
    return [found.get(root) for root in roots]


def vjp(gradients: Sequence[tuple[Node, Node]], by: Sequence[Node]) -> list[Node | None]:
    """`gradients` has pairs of a result and its gradient."""
    found: dict[Node, Node] = {}
    for root, gradient in gradients:
        if root.dtype in FLOATS:
            _add(found, root, gradient)
    for arg, node, scale in reversed(list(_edges(found, by))):
        if node in found:
            _add(found, arg, scale(found[node]))
    return [found.get(node) for node in by]
