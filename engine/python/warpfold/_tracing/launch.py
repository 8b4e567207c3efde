"""A program's calls of the engine, and the shapes of their arrays.

Every input has the same batch axes, or 1 for any of them, and then the axes of its item. Seeds,
totals and the outputs of a reduce have 1 or the number of segments for the scanned axis.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from warpfold import _native
from warpfold._sources import native_op
from warpfold._tracing import scaled, text
from warpfold._tracing.program import KEPT, Program
from warpfold._tracing.pullback import Pullback

Shape = tuple[Any, ...]  # whose extents may be a framework's symbols
Views = Sequence["_native.View | None"]


def batch_shape(program: Program, shapes: Sequence[Shape]) -> Shape:
    rank = len(shapes[0]) - len(program.inputs[0].shape)
    by_item = [shape[:rank] for n, shape in enumerate(shapes) if not program.inputs[n].by_row]
    return tuple(next((n for n in each if n != 1), 1) for each in zip(*by_item, strict=True))


class Extents(NamedTuple):
    """The batch shapes of a call's items and rows."""

    items: Shape
    rows: Shape

    @staticmethod
    def of(program: Program, shapes: Sequence[Shape], axis: int, offsets: Shape | None) -> Extents:
        items = batch_shape(program, shapes)
        count = 1 if offsets is None else offsets[-1] - 1
        return Extents(items, (*items[:axis], count, *items[axis + 1 :]))

    def of_output(self, program: Program, number: int) -> Shape:
        return (self.rows if program.is_by_row(number) else self.items) + program.outputs[
            number
        ].shape


@functools.lru_cache(maxsize=KEPT)
def _operator(program: Program) -> tuple[_native.Op, list[int]]:
    if program.built_in:
        return native_op(program.built_in), text.read_inputs(program)
    return _native.make_op(text.source_of(program)), text.read_inputs(program)


def _spread(view: _native.View | None, shape: Shape) -> _native.View:
    assert view is not None
    address, code, own, strides, is_read_only = view
    steps = tuple(0 if extent == 1 else step for extent, step in zip(own, strides, strict=True))
    return address, code, shape, steps, is_read_only


class Launch(NamedTuple):
    """`target` is an engine, or what records a call for XLA."""

    target: _native.Engine | _native.XlaCall
    stream: int
    program: Program
    extents: Extents
    over: _native.Partition
    inputs: Views

    def forward(self, outputs: Views) -> None:
        of_items, totals = self._split(outputs)
        self._call(_operator(self.program)[0], of_items, totals, None)

    def backward(self, rule: Pullback, outputs: Views, gradients: Views, written: Views) -> None:
        """`gradients` are those of the outputs, and `written` those of the inputs."""
        op, read = _operator(self.program)
        of_seeds = tuple(None if seed is None else written[seed] for seed in self._seeds())
        of_items, of_totals = self._split(gradients)
        lists = of_items, tuple(written[number] for number in read), of_seeds, of_totals
        self._call(op if self.program.built_in else rule.op, outputs, (), lists)

    def _split(self, outputs: Views) -> tuple[Views, Views]:
        """The engine has each output both for items and for rows."""
        if not any(field.by_row for field in self.program.outputs):
            return tuple(outputs), ()
        pairs = list(zip(self.program.outputs, outputs, strict=True))
        totals = tuple(y if field.by_row else None for field, y in pairs)
        return tuple(None if field.by_row else y for field, y in pairs), totals if any(
            totals
        ) else ()

    def _seeds(self) -> list[int | None]:
        program = scaled.as_run(self.program)
        return [seed for seed in program.seeds if seed is not None or not program.built_in]

    def _call(self, op: _native.Op, outputs: Views, totals: Views, gradients: Any) -> None:
        program, rows = self.program, self.extents.rows
        inputs = tuple(self.inputs[number] for number in _operator(program)[1])
        init = tuple(
            0 if seed is None else _spread(self.inputs[seed], rows + program.inputs[seed].shape)
            for seed in self._seeds()
        )
        call = self.target.reduce if program.reduces else self.target.scan
        call(
            *(inputs, tuple(outputs), op, self.over, self.stream, None, init),
            exclusive=program.exclusive,
            reverse=program.reverse,
            totals=tuple(totals),
            gradients=gradients,
            shape=self.extents.items,
            zero_gaps=True,
        )
