"""From a function on tensors to a program, and to how the tensors become that program's arrays."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._tracing import elements, graph
from warpfold._tracing.elements import CannotTraceError, Complex
from warpfold._tracing.graph import Node
from warpfold._tracing.program import Field, Nodes, Program, flat
from warpfold._tracing.values import Axis, Shape, Unroll, Value, pointwise

MAX_STATE_BYTES = 512

# The length of the scanned axis in a trace. No other axis is likely to have it.
STEPS = 1009

Rule = TypeVar("Rule", bound=Callable[..., Any])

# From the left leaves, the right leaves and the captured tensors to the leaves of the result.
Replay = Callable[[list[Value], list[Value], list[Value]], Sequence[Value]]


class Operand(NamedTuple):
    shape: Shape
    dtype: str


class Rules(dict[str, Callable[..., Any]]):
    """What each of a framework's operations does to values, by its name."""

    def of(self, names: str) -> Callable[[Rule], Rule]:
        """A decorator, for the operations that `names` lists with spaces between them."""

        def add(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names.split(), rule))
            return rule

        return add


def refusal(site: str, why: object = "") -> UnsupportedError:
    """`site` is an operation, and the user's line that has it."""
    return UnsupportedError(f"{site} cannot be part of an operator{f': {why}' if str(why) else ''}")


@contextmanager
def at_site(site: Callable[[], str]) -> Iterator[None]:
    """Around the replay of each operation."""
    try:
        yield
    except CannotTraceError as error:
        raise refusal(site(), error) from None
    except Unroll as unroll:
        unroll.site = unroll.site or site()
        raise


class Placement(NamedTuple):
    """For each batch axis of a program and then each item axis, the tensor's own, if it has it.

    Its other axes have an extent of 1.
    """

    axes: tuple[int | None, ...]

    def is_plain(self, rank: int) -> bool:
        return self.axes == tuple(range(rank))

    def placed(self, x: Any, permute: Callable[[Any, tuple[int, ...]], Any]) -> Any:
        if self.is_plain(x.ndim):
            return x
        own = [axis for axis in self.axes if axis is not None]
        shape = tuple(1 if axis is None else x.shape[axis] for axis in self.axes)
        order = (*own, *(axis for axis in range(x.ndim) if axis not in own))
        return permute(x, order).reshape(shape)

    def restored(self, y: Any, rank: int, permute: Callable[[Any, tuple[int, ...]], Any]) -> Any:
        """Along a batch axis that the tensor lacks, every result is the same."""
        if self.is_plain(rank):
            return y
        if None in self.axes:
            y = y[tuple(0 if axis is None else slice(None) for axis in self.axes)]
        own = [axis for axis in self.axes if axis is not None]
        y = permute(y, tuple(own.index(axis) for axis in sorted(own)))
        extents = iter(y.shape)
        return y.reshape(tuple(next(extents) if axis in own else 1 for axis in range(rank)))


class Lowered(NamedTuple):
    """The program's inputs are the leaves, and then the captured tensors whose numbers are `used`."""

    program: Program
    axis: int
    placements: tuple[Placement, ...]
    used: tuple[int, ...]


class _Attempt:
    """The function's results, if only the `unrolled` axes of the operands need to be."""

    def __init__(
        self, operands: Sequence[Operand], leaves: int, axis: int, unrolled: set[tuple[int, int]]
    ) -> None:
        self.operands = operands
        self.leaves = leaves
        self.axes = [
            [
                None if extent == 1 or (number, own) in unrolled else Axis(number, own)
                for own, extent in enumerate(operand.shape)
            ]
            for number, operand in enumerate(operands)
        ]
        self.items = [
            [own for own in range(len(operand.shape)) if (number, own) in unrolled]
            for number, operand in enumerate(operands)
        ]
        self.fields = [
            Field(f"x{number}", operand.dtype, tuple(operand.shape[own] for own in items))
            for number, (operand, items) in enumerate(zip(operands, self.items, strict=True))
        ]
        self.steps = Axis(0, axis)
        for axes in self.axes[:leaves]:
            axes[axis] = self.steps

    def value(self, number: int, of: str) -> Value:
        field, (shape, dtype) = self.fields[number], self.operands[number]
        nodes: Sequence[Any] = field.variables(of)
        if elements.is_complex(dtype):
            nodes = [Complex(*pair) for pair in zip(nodes[::2], nodes[1::2], strict=True)]
        extents = [extent if own in self.items[number] else 1 for own, extent in enumerate(shape)]
        return Value(np.array(nodes, object).reshape(extents), shape, self.axes[number], dtype)

    def results(self, replay: Replay) -> list[Nodes]:
        left, right = ([self.value(n, of) for n in range(self.leaves)] for of in ("l.", "r."))
        captured = [self.value(number, "") for number in range(self.leaves, len(self.operands))]
        results = []
        for number, result in enumerate(replay(left, right, captured)):
            leaf = left[number]
            met = pointwise(lambda x, _: x, leaf.dtype, result.to(leaf.dtype), leaf)
            results.append(tuple(flat(map(elements.parts, met.elements.flat))))
        return results

    def batch_axes(self) -> list[Axis]:
        """In the order of the leaf that has most."""
        lists = [[axis.root for axis in axes if axis] for axes in self.axes[: self.leaves]]
        return list(dict.fromkeys(axis for axes in sorted(lists, key=len)[::-1] for axis in axes))

    def placement(self, number: int, batch: Sequence[Axis]) -> Placement:
        own = {axis.root: place for place, axis in enumerate(self.axes[number]) if axis}
        for axis in own:
            if axis not in batch:
                raise Unroll(axis)
        return Placement((*map(own.get, batch), *self.items[number]))


def _with_ties_to_the_later(combine: Sequence[Node], left: Sequence[Node]) -> list[Node]:
    """If ties of a running maximum shared its gradient, the shares would depend on the grouping."""
    earlier, results = graph.reached_from(left, combine), set(combine)

    def rule(old: Node, new: Node) -> Node:
        if old not in results or old.op not in ("min", "max") or old.dtype not in graph.FLOATS:
            return new
        if (old.args[0] in earlier) == (old.args[1] in earlier):
            return new
        first, last = new.args if old.args[0] in earlier else new.args[::-1]
        is_last = graph.make("or", graph.make("eq", last, new), graph.make("ne", last, last))
        return graph.select(is_last, last, first)

    return graph.rewritten(combine, rule)


def _program(attempt: _Attempt, results: Sequence[Nodes], used: Sequence[int]) -> Program:
    """`combine` sees only states, so each item carries what it needs of the captured tensors."""
    leaves = attempt.fields[: attempt.leaves]
    left = flat(leaf.variables("l.") for leaf in leaves)
    combine = _with_ties_to_the_later(flat(results), left)
    varying = graph.reached_from(left + flat(leaf.variables("r.") for leaf in leaves), combine)
    captured = graph.reached_from(flat(attempt.fields[n].variables() for n in used), combine)
    needed = [*flat(node.args for node in graph.in_order(combine) if node in varying), *combine]
    fixed = [node for node in dict.fromkeys(needed) if node in captured and node not in varying]

    carried: dict[Field, Nodes] = {}
    for dtype in dict.fromkeys(node.dtype for node in fixed):
        nodes = tuple(node for node in fixed if node.dtype == dtype)
        carried[Field(f"c{len(carried)}", dtype, (len(nodes),))] = nodes
    places = flat(field.variables("r.") for field in carried)
    rewritten = iter(
        graph.substituted(combine, dict(zip(flat(carried.values()), places, strict=True)))
    )
    return Program(
        inputs=(*leaves, *(attempt.fields[number] for number in used)),
        state=(*leaves, *carried),
        outputs=tuple(leaves),
        load=(*(leaf.variables() for leaf in leaves), *carried.values()),
        combine=(
            *(tuple(next(rewritten) for _ in nodes) for nodes in results),
            *(field.variables("r.") for field in carried),
        ),
        store=tuple(leaf.variables("state.") for leaf in leaves),
    )


def check_results(leaves: Sequence[Operand], results: Sequence[Operand]) -> None:
    """Each of the `leaves` is as the function sees it."""

    def kind(dtype: str) -> object:
        return elements.is_inexact(dtype), elements.is_complex(dtype), dtype == "bool"

    for number, (leaf, result) in enumerate(zip(leaves, results, strict=True)):
        if leaf.shape != result.shape or kind(leaf.dtype) != kind(result.dtype):
            raise InvalidArgumentError(
                f"the function must return what it takes, but leaf {number} goes in as "
                f"{leaf.dtype} {leaf.shape} and comes out as {result.dtype} {result.shape}"
            )


def _check_size(fields: Sequence[Field], site: str) -> None:
    if (size := sum(field.size for field in fields)) > MAX_STATE_BYTES:
        why = f"the state would have {size} bytes, and the limit is {MAX_STATE_BYTES}"
        raise refusal(site, why)


def lower(
    replay: Replay,
    leaves: Sequence[Operand],
    captured: Sequence[Operand],
    axis: int,
    **options: bool,
) -> Lowered:
    """The leaves have the scanned `axis`. `options` are the program's."""
    unrolled: set[tuple[int, int]] = set()
    site = "the function"
    while True:
        attempt = _Attempt([*leaves, *captured], len(leaves), axis, unrolled)
        _check_size(attempt.fields[: len(leaves)], site)
        for field in attempt.fields[len(leaves) :]:
            _check_size([field], site)
        try:
            results = attempt.results(replay)
            read = set(graph.in_order(flat(results)))
            numbers = range(len(leaves), len(attempt.fields))
            used = [n for n in numbers if not read.isdisjoint(attempt.fields[n].variables())]
            batch = attempt.batch_axes()
            placements = [attempt.placement(n, batch) for n in (*range(len(leaves)), *used)]
            break
        except Unroll as unroll:
            site = unroll.site or site
            if (0, axis) in unroll.members:
                raise refusal(site, "it mixes the steps of the scanned axis") from None
            unrolled |= unroll.members
    program = dataclasses.replace(_program(attempt, results, used), **options)  # type: ignore[arg-type]
    _check_size(program.state, "the function, with the tensors that it captures,")
    numbers_used = tuple(number - len(leaves) for number in used)
    return Lowered(program, batch.index(attempt.steps.root), tuple(placements), numbers_used)
