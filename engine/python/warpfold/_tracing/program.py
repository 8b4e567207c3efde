"""A scan or a reduce as expressions: what a traced function comes to, and so do its tangents."""

from __future__ import annotations

import dataclasses
import functools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from warpfold._tracing import derivatives, graph
from warpfold._tracing.elements import is_complex, is_inexact, part_type
from warpfold._tracing.graph import Node

# Enough for the operators of any model, with their derivatives.
KEPT = 512

Nodes = tuple[Node, ...]


class Field(NamedTuple):
    """`shape` is that of one item, and `dtype` that in which its array is stored.

    An input that is `by_row` is a seed, and such an output is a scan's total.
    """

    name: str
    dtype: str
    shape: tuple[int, ...] = ()
    by_row: bool = False

    @property
    def size(self) -> int:
        """In bytes, as it is computed."""
        parts = 2 if is_complex(self.dtype) else 1
        return math.prod(self.shape) * parts * np.dtype(part_type(self.dtype)).itemsize

    def variables(self, of: str = "") -> Nodes:
        """A node for each real number. `of` is the struct that it is in, such as "l."."""
        return _variables(self, of)


@functools.lru_cache(maxsize=8 * KEPT)
def _variables(field: Field, of: str) -> Nodes:
    places = ("".join(f"[{i}]" for i in place) for place in np.ndindex(*field.shape))
    parts = (".re", ".im") if is_complex(field.dtype) else ("",)
    names = (f"{of}{field.name}{place}{part}" for place in places for part in parts)
    return tuple(graph.variable(name, part_type(field.dtype)) for name in names)


def flat(lists: Iterable[Iterable[Node]]) -> list[Node]:
    return [node for nodes in lists for node in nodes]


def read_by(roots: Iterable[Node], fields: Sequence[Field], *structs: str) -> set[int]:
    """The numbers of the fields that the expressions read, in any of the structs."""
    nodes = set(graph.in_order(roots))
    return {
        number
        for number, field in enumerate(fields)
        if any(not nodes.isdisjoint(field.variables(of)) for of in structs)
    }


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """`load` and `combine` have the nodes of each field of the state, and `store` of each output.

    With `seeds`, each field of the state starts from the input of that number, or from 0.
    The engine's operator `built_in`, if it is named, computes the same. If it `is_scaled`, it only
    adds and multiplies states, and each number has an exponent of its own.
    """

    inputs: tuple[Field, ...]
    state: tuple[Field, ...]
    outputs: tuple[Field, ...]
    load: tuple[Nodes, ...]
    combine: tuple[Nodes, ...]
    store: tuple[Nodes, ...]
    reduces: bool = False
    reverse: bool = False
    seeds: tuple[int | None, ...] = ()
    built_in: str = ""
    order: int = 0  # of the derivative that it computes
    exclusive: bool = False
    is_scaled: bool = False

    @functools.cached_property
    def text(self) -> str:
        """All of it, for a framework's graph to hold."""
        parts = self.load, self.combine, self.store
        numbers = {n: i for i, n in enumerate(graph.in_order(flat(flat(part) for part in parts)))}
        nodes = [[n.op, n.dtype, n.text, *map(numbers.get, n.args)] for n in numbers]
        values = [getattr(self, member.name) for member in dataclasses.fields(self)]
        return json.dumps([nodes, *values], default=numbers.get, separators=(",", ":"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        fields = ", ".join(f"{field.dtype}{list(field.shape)}" for field in self.state)
        return f"<{'reduce' if self.reduces else 'scan'} {self.built_in or fields}>"

    def is_by_row(self, output: int) -> bool:
        return self.reduces or self.outputs[output].by_row

    def needed_for(self, fields: set[int], sides: Sequence[str] = ("l.", "r.")) -> set[int]:
        """Those fields of the state, and all that combining them reads of the `sides`."""
        while True:
            more = fields | read_by(flat(self.combine[n] for n in fields), self.state, *sides)
            if more == fields:
                return fields
            fields = more

    def moved_by(self, inputs: Iterable[int]) -> set[int]:
        """The fields of the state that have a derivative by those inputs."""
        inputs = set(inputs)
        moved = {n for n, seed in enumerate(self.seeds) if seed in inputs}
        moved |= _moved(self.load, flat(self.inputs[n].variables() for n in inputs))
        while True:
            sources = flat(self.state[n].variables(of) for n in moved for of in ("l.", "r."))
            more = moved | _moved(self.combine, sources)
            if more == moved:
                return moved
            moved = more


def _moved(parts: Sequence[Nodes], sources: Sequence[Node]) -> set[int]:
    return set(_tangents(parts, {source: source for source in sources}))


def _tangents(parts: Sequence[Nodes], tangents: Mapping[Node, Node]) -> dict[int, Nodes]:
    """Of the parts that have any."""
    found = iter(derivatives.jvp(flat(parts), tangents))
    each = [[(node, next(found)) for node in nodes] for nodes in parts]
    return {
        number: tuple(tangent or node.like(0) for node, tangent in pairs)
        for number, pairs in enumerate(each)
        if any(tangent for _, tangent in pairs)
    }


@functools.lru_cache(maxsize=KEPT)
def parsed(text: str) -> Program:
    listed, *values = json.loads(text)
    nodes: list[Node] = []
    for op, dtype, own, *args in listed:
        nodes.append(Node(op, dtype, tuple(nodes[arg] for arg in args), own))
    fields = [tuple(Field(n, t, tuple(s), r) for n, t, s, r in each) for each in values[:3]]
    parts = [tuple(tuple(nodes[n] for n in own) for own in each) for each in values[3:6]]
    reduces, reverse, seeds, *rest = values[6:]
    options: list[Any] = [reduces, reverse, tuple(seeds), *rest]
    return Program(fields[0], fields[1], fields[2], parts[0], parts[1], parts[2], *options)


@functools.lru_cache(maxsize=KEPT)
def keeping(program: Program, outputs: tuple[int, ...]) -> Program:
    """With only those outputs, and the part of the state that they need."""
    store = tuple(program.store[number] for number in outputs)
    kept = sorted(program.needed_for(read_by(flat(store), program.state, "state.") or {0}))
    return dataclasses.replace(
        program,
        state=tuple(program.state[number] for number in kept),
        outputs=tuple(program.outputs[number] for number in outputs),
        load=tuple(program.load[number] for number in kept),
        combine=tuple(program.combine[number] for number in kept),
        store=store,
        seeds=tuple(program.seeds[number] for number in kept if program.seeds),
    )


@functools.lru_cache(maxsize=KEPT)
def tangent(program: Program, by: tuple[int, ...]) -> tuple[Program, tuple[int, ...]]:
    """Forward mode: the same scan, with a tangent beside each field that has one.

    It takes the tangents of the inputs `by` after the inputs, and gives those of the outputs whose
    numbers are returned with it. The others' are 0. Those of a built-in operator keep its range.
    """

    def beside(field: Field) -> Field:
        return field._replace(name=f"{field.name}_d{program.order}")

    moved = sorted(n for n in program.moved_by(by) if is_inexact(program.state[n].dtype))
    pairs = [(program.inputs[number], "") for number in by]
    pairs += [(program.state[number], of) for number in moved for of in ("l.", "r.", "state.")]
    tangents = {
        own: other
        for field, of in pairs
        for own, other in zip(field.variables(of), beside(field).variables(of), strict=True)
    }

    def extended(parts: tuple[Nodes, ...]) -> tuple[Nodes, ...]:
        found = _tangents(parts, tangents)
        return parts + tuple(found.get(n) or tuple(x.like(0) for x in parts[n]) for n in moved)

    store = _tangents(program.store, tangents)
    seed_tangents = {seed: len(program.inputs) + place for place, seed in enumerate(by)}
    more_seeds = tuple(seed_tangents.get(program.seeds[n] or -1) for n in moved if program.seeds)
    whole = dataclasses.replace(
        program,
        inputs=program.inputs + tuple(beside(program.inputs[number]) for number in by),
        state=program.state + tuple(beside(program.state[number]) for number in moved),
        outputs=tuple(program.outputs[number] for number in store),
        load=extended(program.load),
        combine=extended(program.combine),
        store=tuple(store.values()),
        seeds=program.seeds + more_seeds,
        built_in="sum" if program.built_in == "sum" else "",
        order=program.order + 1,
        is_scaled=program.is_scaled or program.built_in in ("prod", "recurrence"),
    )
    return keeping(whole, tuple(range(len(store)))), tuple(store)
