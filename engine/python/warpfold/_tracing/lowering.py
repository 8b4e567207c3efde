"""From recorded functions to a program, with as few of the arrays' axes unrolled as can be."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._tracing import elements, graph
from warpfold._tracing.elements import Complex
from warpfold._tracing.graph import Node
from warpfold._tracing.placing import Lowered, Placement
from warpfold._tracing.program import Field, Nodes, Program, flat, keeping
from warpfold._tracing.refusals import advice, inside, refusal
from warpfold._tracing.values import Axis, Operand, Unroll, Value, pointwise

# A state that `pre` makes or `post` reads is never stored, and may have twice as many.
MAX_STATE_BYTES = 512


class Recorded(Protocol):
    captured: list[Any]
    captured_operands: list[Operand]
    results: list[Operand]

    def replay(self, inputs: Sequence[Value], captured: Sequence[Value]) -> list[Value]: ...


class Options(NamedTuple):
    reduces: bool
    reverse: bool
    has_initial: bool
    gives_final: bool

    @property
    def needs_items(self) -> bool:
        """Whether an empty sequence would have no result."""
        return (self.reduces or self.gives_final) and not self.has_initial


@dataclasses.dataclass
class Layer:
    """post(scan(combine, pre(leaves)), leaves), along `dim` of the `items`."""

    leaves: Sequence[Operand]
    items: Sequence[Operand]
    dim: int
    pre: Recorded | None
    combine: Recorded
    post: Recorded | None

    @functools.cached_property
    def captured(self) -> dict[int, tuple[Any, Operand]]:
        """By each array's id."""
        return {
            id(x): (x, operand)
            for part in (self.pre, self.combine, self.post)
            if part is not None
            for x, operand in zip(part.captured, part.captured_operands, strict=True)
        }


class _Cause(NamedTuple):
    """Of an axis being unrolled."""

    site: str
    extent: int = 0
    advice: str = ""
    meets_constants: bool = False
    is_scanned: bool = False  # as far as is known

    def refusal(self, why: str) -> UnsupportedError:
        if self.meets_constants:
            why = f"it needs {self.extent} constants along an axis; make that tensor outside"
            return refusal(self.site, f"{why}, and capture it")
        mixes = "it mixes the steps of the scanned axis"
        return refusal(self.site, (mixes if self.is_scanned else why) + self.advice)


# By the number of an operand and that of its axis.
_Unrolled = dict[tuple[int, int], _Cause]


def _nodes(value: Value) -> Nodes:
    return tuple(flat(map(elements.parts, value.elements.flat)))


class _Attempt:
    """The operands are the leaves of the state, then the input's, and then the captured arrays."""

    def __init__(self, layer: Layer, unrolled: _Unrolled) -> None:
        self.layer = layer
        captured = (operand for _, operand in layer.captured.values())
        self.operands = [*layer.items, *layer.leaves, *captured]
        self.states = range(len(layer.items))
        self.given = range(len(layer.items), len(self.operands))
        self.axes: list[list[Axis | None]] = []
        self.items: list[list[int]] = []
        self.fields: list[Field] = []
        for number, (shape, dtype) in enumerate(self.operands):
            items = [own for own in range(len(shape)) if (number, own) in unrolled]
            self.axes.append(
                [
                    None if n == 1 or own in items else Axis(number, own)
                    for own, n in enumerate(shape)
                ]
            )
            self.items.append(items)
            name = f"s{number}" if number in self.states else f"x{number - len(self.states)}"
            self.fields.append(Field(name, dtype, tuple(shape[own] for own in items)))
        self.steps = Axis(0, layer.dim)
        for number in self.states:
            self.axes[number][layer.dim] = self.steps

    def values(self, numbers: Iterable[int], of: str = "") -> list[Value]:
        values = []
        for number in numbers:
            shape, dtype = self.operands[number]
            nodes: Sequence[Any] = self.fields[number].variables(of)
            if elements.is_complex(dtype):
                nodes = [Complex(*pair) for pair in zip(nodes[::2], nodes[1::2], strict=True)]
            extents = [n if own in self.items[number] else 1 for own, n in enumerate(shape)]
            array = np.array(nodes, object).reshape(extents)
            values.append(Value(array, shape, self.axes[number], dtype))
        return values

    def _replay(self, part: Recorded, inputs: Sequence[Value]) -> list[Value]:
        numbers = dict(zip(self.layer.captured, self.given[len(self.layer.leaves) :], strict=True))
        return part.replay(inputs, self.values(numbers[id(x)] for x in part.captured))

    def _as_state(self, values: Sequence[Value]) -> list[Nodes]:
        return [
            _nodes(pointwise(lambda x, _: x, leaf.dtype, value.to(leaf.dtype), leaf))
            for value, leaf in zip(values, self.values(self.states, "l."), strict=True)
        ]

    def parts(self) -> tuple[list[Nodes], list[Nodes], list[Value]]:
        """The load, the combine and the results of `post`, if there is one."""
        layer = self.layer
        items = leaves = self.values(self.given[: len(layer.leaves)])
        if layer.pre is not None:
            with inside("pre"):
                items = self._replay(layer.pre, leaves)
        load = self._as_state(items)
        sides = self.values(self.states, "l.") + self.values(self.states, "r.")
        combine = self._as_state(self._replay(layer.combine, sides))
        if layer.post is None:
            return load, combine, []
        with inside("post"):
            results = self._replay(layer.post, self.values(self.states, "state.") + leaves)
        return load, combine, results

    def batch_axes(self, results: Sequence[Value], used: Sequence[int]) -> list[Axis]:
        """In the order of the leaf that has most. Each must have its extent from an input."""
        lists = [[axis.root for axis in self.axes[n] if axis] for n in self.states]
        lists = sorted(lists, key=len)[::-1]
        lists += [[axis.root for axis in y.axes if axis] for y in results]
        batch = list(dict.fromkeys(axis for axes in lists for axis in axes))
        given = dict.fromkeys(axis.root for number in used for axis in self.axes[number] if axis)
        if self.operands[0].shape[self.layer.dim] == 1:
            given[self.steps.root] = None
        for axis in (*batch, *given):
            if axis not in batch or axis not in given:
                raise Unroll(axis)
        return batch


def _placement(axes: Sequence[Axis | None], items: Sequence[int], batch: list[Axis]) -> Placement:
    own = {axis.root: place for place, axis in enumerate(axes) if axis}
    return Placement((*map(own.get, batch), *items), len(axes))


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


def _carrying(attempt: _Attempt, load: list[Nodes], results: list[Nodes]) -> Program:
    """`combine` sees only states, so each item carries what it needs of the captured arrays.

    The program has no inputs or outputs yet.
    """
    leaves = [attempt.fields[number] for number in attempt.states]
    left = flat(leaf.variables("l.") for leaf in leaves)
    combine = _with_ties_to_the_later(flat(results), left)
    varying = graph.reached_from(left + flat(leaf.variables("r.") for leaf in leaves), combine)
    captured = graph.reached_from(
        flat(attempt.fields[number].variables() for number in attempt.given), combine
    )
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
        inputs=(),
        state=(*leaves, *carried),
        outputs=(),
        load=(*load, *carried.values()),
        combine=(
            *(tuple(next(rewritten) for _ in nodes) for nodes in results),
            *(field.variables("r.") for field in carried),
        ),
        store=(),
    )


def _lowered(attempt: _Attempt, options: Options) -> Lowered:
    load, combine, results = attempt.parts()
    read = set(graph.in_order(flat([*load, *combine, *map(_nodes, results)])))
    used = [n for n in attempt.given if not read.isdisjoint(attempt.fields[n].variables())]
    if not used:
        raise InvalidArgumentError("the results of pre must depend on an array")
    batch = attempt.batch_axes(results, used)

    def placement(number: int) -> Placement:
        return _placement(attempt.axes[number], attempt.items[number], batch)

    def by_row(number: int, name: str) -> Field:
        _, dtype, shape, _ = attempt.fields[number]
        wide = dtype if elements.is_complex(dtype) else elements.part_type(dtype)
        return Field(f"{name}{number}", wide, shape, by_row=True)

    outputs: list[tuple[Field, Nodes, Placement]] = []
    for number, y in enumerate(results):
        items = [own for own, axis in enumerate(y.axes) if axis is None and y.shape[own] != 1]
        own = _placement(y.axes, items, batch)
        length = attempt.operands[0].shape[attempt.layer.dim]
        if length != 1 and own.axes[batch.index(attempt.steps.root)] is None:
            why = f"its result {number} does not depend on the steps of the scan"
            raise refusal("`post`", why + advice("post"))
        field = Field(f"y{number}", y.dtype, tuple(y.shape[axis] for axis in items))
        outputs.append((field, _nodes(y.unrolled(*items)), own))
    states = [(n, attempt.fields[n].variables("state."), placement(n)) for n in attempt.states]
    if not results:
        outputs += [(attempt.fields[n], nodes, own) for n, nodes, own in states]
    if options.gives_final:
        outputs += [(by_row(n, "last"), nodes, own) for n, nodes, own in states]

    seeded = attempt.states if options.has_initial else ()
    program = _carrying(attempt, load, combine)
    seeds = [len(used) + n if n in seeded else None for n in range(len(program.state))]
    fields, store, placements = zip(*outputs, strict=True)
    program = dataclasses.replace(
        program,
        inputs=(*(attempt.fields[n] for n in used), *(by_row(n, "first") for n in seeded)),
        outputs=fields,
        store=store,
        reduces=options.reduces,
        reverse=options.reverse,
        seeds=tuple(seeds) if seeded else (),
    )
    return Lowered(
        keeping(program, tuple(range(len(outputs)))),
        batch.index(attempt.steps.root),
        attempt.layer.dim,
        tuple(number - len(attempt.states) for number in used),
        tuple(map(placement, (*used, *seeded))),
        placements,
    )


def _check_size(fields: Iterable[Field], limit: int, cause: _Cause) -> None:
    if (size := sum(field.size for field in fields)) > limit:
        if cause.advice:
            raise cause.refusal(
                f"it would unroll an axis of {cause.extent} into {size} bytes, over {limit}"
            )
        raise cause.refusal(f"the state would have {size} bytes, and the limit is {limit}")


def _cause_of(unroll: Unroll, attempt: _Attempt, unrolled: _Unrolled) -> _Cause:
    number, own = min(unroll.members)
    extent, layer = attempt.operands[number].shape[own], attempt.layer
    # In `pre`, an axis has not yet met those of the state.
    is_scanned = own == layer.dim and extent == layer.items[0].shape[own]
    cause = _Cause(unroll.site or "the function", extent, unroll.advice, unroll.meets_constants)
    if not unroll.site:
        cause = next((other for other in unrolled.values() if other.extent == extent), cause)
    return cause._replace(is_scanned=is_scanned)


def lower(layer: Layer, options: Options) -> Lowered:
    limit = MAX_STATE_BYTES * (1 if layer.pre is None and layer.post is None else 2)
    unrolled: _Unrolled = {}
    cause = _Cause("the function")
    while True:
        attempt = _Attempt(layer, unrolled)
        _check_size((attempt.fields[number] for number in attempt.states), limit, cause)
        for number in attempt.given:
            _check_size([attempt.fields[number]], limit, cause)
        try:
            lowered = _lowered(attempt, options)
            break
        except Unroll as unroll:
            cause = _cause_of(unroll, attempt, unrolled)
            if (0, layer.dim) in unroll.members:
                raise cause.refusal("") from None
            unrolled |= dict.fromkeys(unroll.members, cause)
    whole = _Cause("the function, with the tensors that it captures,")
    _check_size(lowered.program.state, limit, whole)
    return lowered
