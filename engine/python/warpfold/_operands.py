"""What a scan, a reduce or a compaction reads, and the arrays that it makes for its results."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from warpfold import _native
from warpfold._arrays import Arrays, named
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._frameworks import Shape
from warpfold._sources import Op
from warpfold._types import DTypeLike, is_number


def _named_tables(source: object, tables: Any) -> list[tuple[str, Any]]:
    """In the order in which the operator or the predicate declares them."""
    if not isinstance(tables, Mapping):
        return named("tables", tables)
    declared: list[str] = getattr(source, "_tables", [])
    if set(tables) != set(declared):
        raise InvalidArgumentError(f"tables has {list(tables)}, but the call needs {declared}")
    return [(f"tables[{name!r}]", tables[name]) for name in declared]


def _first_array(others: Mapping[str, Any]) -> list[tuple[str, Any]]:
    for name, given in others.items():
        for item in named(name, given):
            if item[1] is not None and not is_number(item[1]):
                return [item]
    raise InvalidArgumentError("the call has no array to tell it its device; give one as like=")


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    """The engine refuses shapes that do not fit."""
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(next((n for n in axis if n != 1), 1) for axis in zip(*padded, strict=True))


class Operands(Arrays):
    """The inputs `x`, the tables of `source`, and the length.

    With no input or table, the first array among the `others` decides where the call runs.
    """

    def __init__(
        self, engine: Engine | None, x: Any, source: object, tables: Any, length: Any, **others: Any
    ) -> None:
        self.given = named("x", x)
        listed = [] if tables is None else _named_tables(source, tables)
        super().__init__(engine, self.given or listed or _first_array(others | {"length": length}))
        self.inputs = tuple([self.read(array, name) for name, array in self.given])
        self.tables = tuple([self.read(array, name) for name, array in listed]) if listed else ()
        self._source: Any = source
        self.length = None if length is None else self.read(length, "length")

    @property
    def has_shapes(self) -> bool:
        """Whether any input or output is a small array."""
        source = self._source
        return isinstance(source, Op) and any(source._input_shapes + source._output_shapes)

    def new_output(self, number: int, shape: Shape, code: int) -> tuple[Any, _native.View]:
        items = self._source._output_shapes[number:] if self.has_shapes else ()
        return self.new((*shape, *items[0]) if items else shape, code)

    def shape(self, given: int | Sequence[int] | None, otherwise: Any = None) -> Shape:
        """Of the items. With no input and none `given` it is that of the array `otherwise`."""
        if given is not None:
            return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))
        if self.inputs and self.has_shapes:
            pairs = zip(self.inputs, self._source._input_shapes, strict=False)
            return _broadcast([view[2][: len(view[2]) - len(item)] for view, item in pairs])
        if len(self.inputs) == 1:
            return self.inputs[0][2]
        if self.inputs:
            return _broadcast([view[2] for view in self.inputs])
        if otherwise is None:
            raise InvalidArgumentError("the call has no input, so it needs a shape")
        return tuple(otherwise.shape)

    def codes(self, dtype: DTypeLike | None, usual: Sequence[int]) -> list[int]:
        """Of new arrays, each of which is of the `usual` type unless `dtype` names another."""
        if dtype is None:
            return list(usual)
        wanted = named("dtype", dtype)
        if len(wanted) != len(usual):
            message = f"dtype must be a tuple of {len(usual)}, one for each output"
            raise InvalidArgumentError(message)
        return [
            code if kind is None else self.code_of(kind, name)
            for code, (name, kind) in zip(usual, wanted, strict=True)
        ]

    def outputs(
        self, op: _native.Op, dtype: DTypeLike | None, out: Any, shape: Shape, like: Any = None
    ) -> tuple[list[Any], _native.Views]:
        """New ones take the layout of `like`, or if that is None are row-major."""
        if out is not None:
            if dtype is not None:
                raise InvalidArgumentError("give only one of dtype and out")
            given = named("out", out)
            views = tuple(None if array is None else self.write(array, n) for n, array in given)
            return [array for _, array in given], views
        read = self.inputs + self.tables
        if read or dtype is None:
            codes = op.default_types(read, self.framework.sums_as_pytorch)
            if dtype is not None:
                codes = self.codes(dtype, codes)
        else:
            codes = [self.code_of(kind, name) for name, kind in named("dtype", dtype)]
        results, views = [], ()
        for number, code in enumerate(codes):
            is_own = like is None or self.has_shapes
            made = self.new_output(number, shape, code) if is_own else self.new_like(like, code)
            results.append(made[0])
            views += (made[1],)
        return results, views
