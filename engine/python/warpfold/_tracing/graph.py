"""Expressions of real numbers. Equal ones are one object, so common parts are computed once."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

FLOATS = ("float32", "float64")
COMPARISONS = ("lt", "le", "eq", "ne")

_FOLDED: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", *COMPARISONS)},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert},
    **{"min": np.minimum, "max": np.maximum, "abs": np.abs},
}


class Node:
    """`op` of `args`, of the NumPy type `dtype`.

    The `text` of a "variable" is its name in C++, and that of a "constant" is its number. The
    arguments of a "custom" node are its value, and then pairs of a node and the derivative by it.
    """

    __slots__ = ("__weakref__", "args", "dtype", "op", "text")
    _all: ClassVar[weakref.WeakValueDictionary[object, Node]] = weakref.WeakValueDictionary()

    op: str
    dtype: str
    args: tuple[Node, ...]
    text: str

    def __new__(cls, op: str, dtype: str, args: tuple[Node, ...] = (), text: str = "") -> Node:
        node = super().__new__(cls)
        node.op, node.dtype, node.args, node.text = op, dtype, args, text
        return cls._all.setdefault((op, dtype, tuple(map(id, args)), text), node)

    @property
    def number(self) -> Any:
        """None unless it is a constant."""
        if self.op != "constant":
            return None
        return np.dtype(self.dtype).type((float if self.dtype in FLOATS else int)(self.text))

    def like(self, number: Node | float) -> Node:
        return number if isinstance(number, Node) else constant(number, self.dtype)

    def __add__(self, other: Node | float) -> Node:
        return make("add", self, self.like(other))

    def __sub__(self, other: Node | float) -> Node:
        return make("sub", self, self.like(other))

    def __rsub__(self, other: float) -> Node:
        return self.like(other) - self

    def __mul__(self, other: Node | float) -> Node:
        return make("mul", self, self.like(other))

    def __truediv__(self, other: Node | float) -> Node:
        return make("div", self, self.like(other))

    def __neg__(self) -> Node:
        return make("neg", self)


def variable(name: str, dtype: str) -> Node:
    return Node("variable", dtype, (), name)


def constant(number: Any, dtype: str) -> Node:
    with np.errstate(all="ignore"):
        rounded = np.asarray(number).astype(dtype)
    return Node("constant", dtype, (), repr(float(rounded) if dtype in FLOATS else int(rounded)))


def cast(node: Node, dtype: str) -> Node:
    if node.dtype == dtype:
        return node
    return constant(node.number, dtype) if node.op == "constant" else Node("cast", dtype, (node,))


def select(condition: Node, yes: Node, no: Node) -> Node:
    if condition.op == "constant" or yes is no:
        return yes if condition.number else no
    return Node("select", yes.dtype, (condition, yes, no))


def make(op: str, *args: Node) -> Node:
    """Of any `op` but a cast."""
    if op == "select":
        return select(*args)
    dtype = "bool" if op in COMPARISONS else args[0].dtype
    if dtype == "bool":
        op = {"add": "or", "max": "or", "mul": "and", "min": "and"}.get(op, op)
    numbers = [arg.number for arg in args]
    if op in _FOLDED and all(number is not None for number in numbers):
        with np.errstate(all="ignore"):
            return constant(_FOLDED[op](*numbers), dtype)
    if op == "mul" and 1 in numbers:
        return args[1 - numbers.index(1)]
    if op == "neg" and args[0].op == "neg":
        return args[0].args[0]
    return Node(op, dtype, args)


def in_order(roots: Iterable[Node], computed_only: bool = False) -> list[Node]:
    """All that they are made of, arguments first, or only what their values need."""
    done: dict[Node, None] = {}
    pending = list(roots)[::-1]
    while pending:
        node = pending[-1]
        args = node.args[:1] if computed_only and node.op == "custom" else node.args
        missing = [arg for arg in reversed(args) if arg not in done]
        if missing and node not in done:
            pending += missing
        else:
            done[pending.pop()] = None
    return list(done)


def reached_from(sources: Iterable[Node], roots: Iterable[Node]) -> set[Node]:
    """The sources, and the parts of `roots` that are made of any."""
    reached = set(sources)
    for node in in_order(roots):
        if not reached.isdisjoint(node.args):
            reached.add(node)
    return reached


def rewritten(roots: Sequence[Node], rule: Callable[[Node, Node], Node]) -> list[Node]:
    """Each node becomes `rule(node, the node with its new arguments)`."""
    new: dict[Node, Node] = {}
    for node in in_order(roots):
        args = tuple(new[arg] for arg in node.args)
        new[node] = rule(node, Node(node.op, node.dtype, args, node.text))
    return [new[root] for root in roots]


def substituted(roots: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    return rewritten(roots, replacements.get)
