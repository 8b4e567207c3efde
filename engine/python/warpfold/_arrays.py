"""The arrays of one call, which must be of one kind and in one place."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from warpfold import _native
from warpfold._engine import Engine, default_engine, place_text
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._frameworks import Framework, Shape, find_framework
from warpfold._types import NAMES, DTypeLike, code_of, is_number, plain_number

MAX_RANK = 8


def named(name: str, given: Any) -> list[tuple[str, Any]]:
    """One value, or a tuple or a list of them, each with what a message calls it."""
    if isinstance(given, (tuple, list)):
        return [(f"{name}[{number}]", value) for number, value in enumerate(given)]
    return [(name, given)]


def one_or_all(arrays: Sequence[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def plain_parameters(parameters: Mapping[str, complex] | None) -> dict[str, complex]:
    if not parameters:
        return {}
    return {str(name): plain_number(parameters[name], f"parameter {name!r}") for name in parameters}


def _framework_of(array: object, name: str) -> Framework:
    framework = find_framework(array)
    if framework is None:
        raise UnsupportedError(
            f"{name} is of type {type(array).__name__}, not an array of PyTorch, CuPy, JAX or NumPy"
        )
    return framework


class Arrays:
    """The first array decides the framework, the device and the stream."""

    def __init__(self, engine: Engine | None, given: Sequence[tuple[str, Any]]) -> None:
        if not given:
            raise InvalidArgumentError("the call has no array")
        self._first_name, self._first = given[0]
        self.framework = _framework_of(self._first, self._first_name)
        self._held: list[object] = []
        self._written: list[object] = []
        self._checked: tuple[Sequence[Any], Hashable] | None = None
        self.place = self.framework.place_of(self._first, self._first_name)
        self.engine = (engine or default_engine())._on(
            self.place, self._first_name, self.framework.pool
        )
        self.stream, self.stream_owner = self.framework.stream(self.place)

    def read(self, array: Any, name: str) -> _native.View:
        if array is not self._first:
            self._check_beside_first(array, name)
        view = self.framework.view(array, name, self._held)
        if len(view[2]) > MAX_RANK:
            raise UnsupportedError(f"{name} has {array.ndim} dimensions; the limit is {MAX_RANK}")
        return view

    def _check_beside_first(self, array: Any, name: str) -> None:
        framework = _framework_of(array, name)
        place = framework.place_of(array, name)
        if place != self.place:
            raise InvalidArgumentError(
                f"{name} is {place_text(place)}, but {self._first_name} is {place_text(self.place)}"
            )
        if framework is not self.framework:
            raise InvalidArgumentError(
                f"{name} is from {type(framework).__name__}, but {self._first_name} is from "
                f"{type(self.framework).__name__}, whose stream may be another"
            )

    def write(self, array: Any, name: str) -> _native.View:
        view = self.read(array, name)
        if view[4]:
            raise InvalidArgumentError(f"{name} is read-only")
        self._written.append(array)
        return view

    def new(self, shape: Shape, code: int, zeroed: bool = False) -> tuple[Any, _native.View]:
        framework = self.framework
        return self._result(framework.new(self._first, shape, framework.narrowed(code), zeroed))

    def new_like(self, like: Any, code: int) -> tuple[Any, _native.View]:
        return self._result(self.framework.new_like(like, self.framework.narrowed(code)))

    def _result(self, array: Any) -> tuple[Any, _native.View]:
        view = self.framework.view(array, "the result", self._held)
        return array, (*view[:4], False) if view[4] else view

    def code_of(self, dtype: DTypeLike, name: str) -> int:
        """Of a type that the caller asks a new array to have."""
        code = code_of(dtype, name)
        if self.framework.narrowed(code) != code:
            raise UnsupportedError(f"{name} is {NAMES[code]}, which needs JAX's jax_enable_x64")
        return code

    def seed(self, init: Any) -> _native.Seed:
        if init is None:
            return ()
        return tuple(
            plain_number(value, name) if is_number(value) else self.read(value, name)
            for name, value in named("init", init)
        )

    def must_check(self, arrays: Sequence[Any], check: Hashable) -> bool:
        """A capture cannot wait for a check, so there the kernel's own must do."""
        if self.framework.has_checked(arrays, check) or self.engine.is_capturing(self.stream):
            return False
        self._checked = arrays, check
        return True

    def finish(self) -> None:
        """To be called once the work is queued."""
        if self._checked is not None:
            self.framework.note_checked(*self._checked)
        for array in self._written:
            self.framework.note_written(array)
        if not self.framework.shares_its_stream:
            self.engine.synchronize(self.stream)
