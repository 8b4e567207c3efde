"""Operators, predicates and loops. The arguments are the fields of their C++ sources."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from warpfold import _native
from warpfold._errors import InvalidArgumentError
from warpfold._types import DTypeLike, optional_code_of, plain_number

_DOMAINS = ("any", "real", "integer", "float")


@dataclass(frozen=True)
class Field:
    """A name, with its type if that is not `T`. A parameter or a constant may have a fallback.

    With a `shape`, an operator's field is a small array, taken from the last axes of its arrays.
    """

    name: str
    dtype: DTypeLike | None = None
    fallback: complex | None = None
    shape: Sequence[int] = ()


@dataclass(frozen=True)
class Reduction:
    """A value that all the threads of a loop feed."""

    name: str
    op: Op | str = "sum"
    accumulator: DTypeLike | None = None


# One name, several names and Fields, or a dict from names to types.
Fields: TypeAlias = str | Sequence[str | Field] | Mapping[str, DTypeLike | None]


def _listed(given: Any) -> list[Any]:
    """One item, or several whose order is the same in every process."""
    if isinstance(given, str | Field | Reduction):
        return [given]
    if not isinstance(given, Sequence):
        raise InvalidArgumentError(f"{given!r} must be a list or a tuple")
    return list(given)


def _as_fields(given: Fields) -> list[Field]:
    if isinstance(given, Mapping):
        return [Field(name, dtype) for name, dtype in given.items()]
    return [item if isinstance(item, Field) else Field(item) for item in _listed(given)]


def _text(name: str, text: object) -> str:
    if not isinstance(text, str):
        raise InvalidArgumentError(f"{name} must be a str, but is {text!r}")
    return text


def _fields(**lists: Fields) -> dict[str, object]:
    def plain(field: Field, among: str) -> dict[str, object]:
        name = _text(f"a name in {among}", field.name)
        fallback = None if field.fallback is None else plain_number(field.fallback, name)
        code = optional_code_of(field.dtype, name)
        return {"name": name, "type": code, "fallback": fallback, "shape": tuple(field.shape)}

    return {key: [plain(field, key) for field in _as_fields(lists[key])] for key in lists}


def _texts(**texts: str) -> dict[str, object]:
    return {key: _text(key, text) for key, text in texts.items()}


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise InvalidArgumentError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")
    return choices.index(value)


class _Source:
    """It is pickled and copied as the arguments that made it."""

    _arguments: dict[str, Any]

    def _remember(self, arguments: dict[str, Any]) -> None:
        self._arguments = {key: value for key, value in arguments.items() if key != "self"}

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        initialize: Any = type(self).__init__
        initialize(self, **arguments)


class Op(_Source):
    """An associative operator, in C++ text that is compiled when it is first used."""

    def __init__(
        self,
        *,
        state: Fields,
        combine: str,
        identity: str = "",
        name: str = "user",
        inputs: Fields = (),
        load: str = "",
        outputs: Fields = (),
        store: str = "",
        store_total: str = "",
        empty: str = "",
        seeds: Fields = (),
        seed: str = "",
        parameters: Fields = (),
        tables: Fields = (),
        helpers: str = "",
        domain: Literal["any", "real", "integer", "float"] = "any",
        commutative: bool = False,
        exact: bool = False,
    ) -> None:
        self._remember(locals())
        self.name = name
        self._tables = [field.name for field in _as_fields(tables)]
        self._input_shapes, self._output_shapes = (
            [tuple(field.shape) for field in _as_fields(own or state)] for own in (inputs, outputs)
        )
        self._native = _native.make_op(
            _fields(state=state, inputs=inputs, outputs=outputs, seeds=seeds, parameters=parameters)
            | _fields(tables=tables)
            | _texts(name=name, identity=identity, combine=combine, load=load, store=store)
            | _texts(store_total=store_total, empty=empty, seed=seed, helpers=helpers)
            | {"domain": choice("domain", domain, _DOMAINS)}
            | {"commutative": bool(commutative), "exact": bool(exact)}
        )


_parse_op = functools.cache(_native.parse_op)


def native_op(op: Op | str) -> _native.Op:
    if isinstance(op, Op):
        return op._native
    if isinstance(op, str):
        return _parse_op(op)
    raise InvalidArgumentError(f'op must be a name such as "sum" or a warpfold.Op, but is {op!r}')


class Predicate(_Source):
    """Tells `select` which items to keep."""

    def __init__(
        self,
        *,
        keep: str,
        inputs: Fields = (),
        name: str = "user",
        parameters: Fields = (),
        tables: Fields = (),
        helpers: str = "",
    ) -> None:
        self._remember(locals())
        self.name = name
        self._tables = [field.name for field in _as_fields(tables)]
        self._native = _native.make_predicate(
            _fields(inputs=inputs, parameters=parameters, tables=tables)
            | _texts(name=name, keep=keep, helpers=helpers)
        )


class Loop(_Source):
    """A loop for `iterate_until`. `steps` is one body, several, or a dict from names to bodies.

    In `types`, a field's type is the fallback.
    """

    def __init__(
        self,
        *,
        steps: str | Sequence[str] | Mapping[str, str],
        condition: str,
        name: str = "user",
        inputs: Fields = (),
        outputs: Fields = (),
        parameters: Fields = (),
        types: Fields = (),
        constants: Fields = (),
        state: Fields = (),
        votes: str | Sequence[str] = (),
        reductions: str | Sequence[str | Reduction] = (),
        before: str = "",
        after: str = "",
        helpers: str = "",
    ) -> None:
        self._remember(locals())
        if isinstance(steps, Mapping):
            bodies = list(steps.items())
        else:
            bodies = [("", body) for body in _listed(steps)]
        fed = [
            item if isinstance(item, Reduction) else Reduction(item) for item in _listed(reductions)
        ]
        written = _as_fields(outputs)
        type_fields = _as_fields(types)
        self.name = name
        self._outputs = {field.name for field in written}
        self._types = {"T"} | {field.name for field in type_fields}
        self._native = _native.make_loop(
            _fields(inputs=inputs, outputs=written, parameters=parameters, types=type_fields)
            | _fields(constants=constants, state=state, votes=votes)
            | _texts(name=name, before=before, condition=condition, after=after, helpers=helpers)
            | {
                "steps": [
                    {"name": _text("a step's name", n), "body": _text("a step", b)}
                    for n, b in bodies
                ]
            }
            | {"reductions": [_plain_reduction(reduction) for reduction in fed]}
        )


def _plain_reduction(reduction: Reduction) -> dict[str, object]:
    name = _text("a name in reductions", reduction.name)
    accumulator = optional_code_of(reduction.accumulator, name)
    return {"name": name, "op": native_op(reduction.op), "accumulator": accumulator}
