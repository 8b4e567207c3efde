"""A replay of a layer's functions on traced values, with some of their axes unrolled."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Container, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from warpfold._tracing import elements
from warpfold._tracing.elements import CannotTraceError, Complex
from warpfold._tracing.program import Field, Nodes, flat
from warpfold._tracing.refusals import at_site, inside
from warpfold._tracing.values import Axis, Merged, Operand, Unroll, Value, pointwise
from warpfold._tracing.views import View

MIXES = "it mixes the steps of the scanned axis"


class Recorded(Protocol):
    captured: list[Any]
    captured_operands: list[Operand]
    results: list[Operand]

    def replay(self, inputs: Sequence[Value], captured: Sequence[Value]) -> list[Value]: ...


@dataclasses.dataclass
class Layer:
    """post(scan(combine, pre(leaves)), leaves), along `dim` of the `items`."""

    leaves: Sequence[Operand]
    items: Sequence[Operand]
    dim: int
    pre: Recorded | None
    combine: Recorded
    post: Recorded | None
    # Those that have been met, each with the number of its operand in an `Attempt`.
    views: list[tuple[int, View]] = dataclasses.field(default_factory=list)

    @functools.cached_property
    def captured(self) -> dict[int, tuple[Any, Operand]]:
        """By each array's id."""
        return {
            id(x): (x, operand)
            for part in (self.pre, self.combine, self.post)
            if part is not None
            for x, operand in zip(part.captured, part.captured_operands, strict=True)
        }


def nodes_of(value: Value) -> Nodes:
    return tuple(flat(map(elements.parts, value.elements.flat)))


class NewViewError(Exception):
    """The layer has one more operand, so the attempt starts again."""


class Attempt:
    """The operands are the leaves of the state and the input, the captured arrays and the views."""

    def __init__(self, layer: Layer, unrolled: Container[tuple[int, int]]) -> None:
        self.layer = layer
        captured = (operand for _, operand in layer.captured.values())
        self.operands = [*layer.items, *layer.leaves, *captured]
        self.first_view = len(self.operands)
        for source, view in layer.views:
            shape, dtype = self.operands[source]
            self.operands.append(Operand(view.shape_of(shape), dtype))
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
        self.steps, self.length = Axis(0, layer.dim), layer.items[0].shape[layer.dim]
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
            if number in self.given:
                values[-1].redo = functools.partial(self._viewed, number)
        return values

    def _viewed(self, number: int, view: View) -> Value:
        layer, shape = self.layer, self.operands[number].shape
        extents = shape[view.axis], len(view.places)
        if len(shape) + view.axis == layer.dim and self.length in extents:
            raise CannotTraceError(MIXES)
        if (number, view) not in layer.views:
            layer.views.append((number, view))
            raise NewViewError
        return self.values([self.first_view + layer.views.index((number, view))])[0]

    def source_of(self, number: int) -> tuple[int, tuple[View, ...]]:
        """The operand that is no view, and the views that lead from it to this one."""
        if number < self.first_view:
            return number, ()
        source, view = self.layer.views[number - self.first_view]
        source, views = self.source_of(source)
        return source, (*views, view)

    def _replay(self, part: Recorded, inputs: Sequence[Value]) -> list[Value]:
        numbers = dict(zip(self.layer.captured, self.given[len(self.layer.leaves) :], strict=False))
        return part.replay(inputs, self.values(numbers[id(x)] for x in part.captured))

    def _as_state(self, values: Sequence[Value]) -> list[Nodes]:
        if merged := next((value for value in values if isinstance(value, Merged)), None):
            with at_site(lambda: "a reshape of the state"):
                raise merged.unroll()
        return [
            nodes_of(pointwise(lambda x, _: x, leaf.dtype, value.to(leaf.dtype), leaf))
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
        if self.length == 1:
            given[self.steps.root] = None
        for axis in (*batch, *given):
            if axis not in batch or axis not in given:
                raise Unroll(axis)
        return batch
