"""Remembers what a function was traced to, for as long as all that it can reach is the same.

A lambda is a new object on each call, and may close over other tensors or numbers each time. So the
key describes its code, and the globals, cells and attributes that this code names.
"""

from __future__ import annotations

import enum
import functools
import types
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from warpfold._tracing.program import KEPT

Traced = TypeVar("Traced")

# Their functions and modules do not change.
_LIBRARIES = {
    "builtins",
    "functools",
    "jax",
    "jaxlib",
    "math",
    "numpy",
    "operator",
    "_operator",
    "torch",
}
_PLAIN = (type(None), int, float, complex, str, bytes, slice, range, enum.Enum, np.generic)
_OF_MODULES = ("forward", "_forward_hooks", "_forward_pre_hooks")
_MOST_STEPS = 2000
_MISSING = object()


class _TooMuchError(Exception):
    """The function is then traced on every call."""


@functools.lru_cache(maxsize=4 * KEPT)
def _names_in(code: types.CodeType) -> tuple[str, ...]:
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names += _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            names.append(constant)
    return tuple(dict.fromkeys(names))


@functools.lru_cache(maxsize=4 * KEPT)
def _is_library(module: str | None) -> bool:
    return (module or "builtins").partition(".")[0] in _LIBRARIES


class _Survey:
    def __init__(self, function: object, tensor_type: type) -> None:
        self._tensor_type = tensor_type
        self.tensors: list[Any] = []
        self._seen: dict[int, tuple[int, object]] = {}
        self._names: dict[str, None] = {}
        self._holders: list[tuple[object, set[str]]] = []
        self._classes: set[type] = set()
        self._parts: list[Hashable] = []
        self._add(function)
        # Any function may be handed any of the objects.
        while any(len(asked) != len(self._names) for _, asked in self._holders):
            for holder, asked in list(self._holders):
                for name in [name for name in self._names if name not in asked]:
                    asked.add(name)
                    self._add(getattr(holder, name, _MISSING))
        self.key = tuple(self._parts)

    def _add_all(self, values: Sequence[object]) -> None:
        self._parts.append(len(values))
        for value in values:
            self._add(value)

    def _add(self, value: Any) -> None:
        if len(self._parts) > _MOST_STEPS:
            raise _TooMuchError
        if isinstance(value, _PLAIN):
            self._parts.append(repr(value))
        elif value is _MISSING:
            self._parts.append(None)
        elif id(value) in self._seen:
            self._parts.append(("again", self._seen[id(value)][0]))
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_object(value)

    def _add_object(self, value: Any) -> None:
        kind: Any = type(value)
        if isinstance(value, self._tensor_type):
            self.tensors.append(value)
            array: Any = value
            self._parts.append((str(array.shape), array.dtype))
        elif isinstance(value, np.ndarray):
            self._parts.append((value.shape, value.dtype, hash(value.tobytes())))
        elif isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, types.MethodType):
            self._add_all((value.__func__, value.__self__))
        elif isinstance(value, property):
            self._add(value.fget)
        elif isinstance(value, functools.partial):
            self._add_all((value.func, value.args, value.keywords))
        elif isinstance(value, tuple | list | dict):
            self._parts.append(kind)
            self._add_all([*value, *(value.values() if isinstance(value, dict) else ())])
            self._add_classes(kind)
        elif isinstance(value, types.ModuleType | type):
            self._parts.append(value)
            if not _is_library(value.__module__ if isinstance(value, type) else value.__name__):
                self._holders.append((value, set()))
                self._add_classes(value)
        elif not _is_library(kind.__module__) or hasattr(value, "forward"):
            self._parts.append(kind)
            self._holders.append((value, set()))
            self._add_classes(kind)
            if hasattr(kind, "forward"):
                self._names |= dict.fromkeys(_OF_MODULES)
            if hasattr(kind, "__getitem__") or hasattr(kind, "__iter__"):
                raise _TooMuchError
        elif hasattr(value, "__wrapped__"):
            self._parts.append(kind)
            self._add(value.__wrapped__)
        elif kind.__hash__ is None:
            raise _TooMuchError
        else:
            self._parts.append(value)

    def _add_classes(self, kind: object) -> None:
        """Code reaches a base through `super`, and calls special methods without naming them."""
        for own in getattr(kind, "__mro__", ()):
            if _is_library(own.__module__) or own in self._classes:
                continue
            self._classes.add(own)
            self._holders.append((types.SimpleNamespace(**vars(own)), set()))
            for name, method in vars(own).items():
                is_done = name == "__init__" and hasattr(kind, "forward")
                if name.endswith("__") and isinstance(method, types.FunctionType) and not is_done:
                    self._add(method)

    def _add_function(self, function: types.FunctionType) -> None:
        names = _names_in(function.__code__)
        self._parts.append(function.__code__)
        is_library = _is_library(function.__globals__.get("__name__", "user"))
        if not is_library or function.__name__ == "forward":
            self._names |= dict.fromkeys(names)
        if not is_library:
            self._add_all([function.__globals__.get(name, _MISSING) for name in names])
            self._add_all((function.__defaults__, function.__kwdefaults__))
        try:
            self._add_all([cell.cell_contents for cell in function.__closure__ or ()])
        except ValueError:
            raise _TooMuchError from None


class Memo(Generic[Traced]):
    def __init__(self, tensor_type: type) -> None:
        self._tensor_type = tensor_type
        self._known: OrderedDict[Hashable, Any] = OrderedDict()

    def _survey(self, function: object) -> _Survey | None:
        try:
            return _Survey(function, self._tensor_type)
        except _TooMuchError:
            return None

    def get(
        self, function: object, key: Hashable, trace: Callable[[], tuple[Traced, list[Any]]]
    ) -> tuple[Traced, list[Any]]:
        """What `trace` gives: something, and the tensors that the function has captured."""
        survey = self._survey(function)
        if survey and (known := self._known.get((key, survey.key))):
            traced, places, others = known
            if all(survey.tensors[place] is tensor() for place, tensor in others):
                return traced, [survey.tensors[place] for place in places]
        traced, captured = trace()
        # The function may have changed what it reaches, as by counting its calls.
        if survey := self._survey(function):
            numbers = {id(tensor): place for place, tensor in enumerate(survey.tensors)}
            places = [numbers.get(id(tensor)) for tensor in captured]
            # It may have taken a number from a tensor that is no operand.
            others = [(n, weakref.ref(x)) for n, x in enumerate(survey.tensors) if n not in places]
            if None not in places:
                self._known[key, survey.key] = traced, places, others
                if len(self._known) > KEPT:
                    self._known.popitem(last=False)
        return traced, captured
