"""iterate_until."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from warpfold import _native
from warpfold._arrays import Arrays
from warpfold._engine import Engine
from warpfold._errors import InvalidArgumentError
from warpfold._frameworks import find_framework
from warpfold._sources import Loop, choice
from warpfold._types import INT32, INT64, NAMES, DTypeLike, code_of, is_number, plain_number

_SYNCS = ("automatic", "cooperative", "enrolment")


@dataclass(frozen=True)
class Zeros:
    """Stands for an output of a loop that the call is to make, which is how JAX gets any."""

    shape: int | Sequence[int]
    dtype: DTypeLike


class LoopResult:
    """`outputs` has the loop's output arrays by name. The other two wait for the call's stream.

    After the replay of a graph, wait for that yourself first.
    """

    def __init__(self, arrays: Arrays, outputs: dict[str, Any]) -> None:
        self.outputs = outputs
        self._engine = arrays.engine
        self._stream, self._stream_owner = arrays.stream, arrays.stream_owner
        # Two int64, which JAX may be unable to make.
        self._memory, (address, *_) = arrays.new((4,), INT32)
        self._status: _native.View = (address, INT64, (2,), (), False)

    @property
    def rounds(self) -> int:
        return self._engine.fetch_status(self._status, self._stream)[0]

    @property
    def converged(self) -> bool:
        """If not, the loop stopped at `max_rounds`."""
        return self._engine.fetch_status(self._status, self._stream)[1]


def iterate_until(
    loop: Loop,
    arguments: Mapping[str, Any],
    *,
    max_rounds: int = 100_000,
    blocks: int | None = None,
    threads: int = 1024,
    shared_bytes: int = 0,
    sync: Literal["automatic", "cooperative", "enrolment"] = "automatic",
    engine: Engine | None = None,
) -> LoopResult:
    """Queues one kernel that runs `loop` until its condition holds.

    `arguments` has an array, a number or a type for each of the loop's names. The outputs are
    written in place.
    """
    if not isinstance(loop, Loop):
        raise InvalidArgumentError(f"loop must be a warpfold.Loop, but is {loop!r}")
    given = [(f"argument {n!r}", value) for n, value in arguments.items() if find_framework(value)]
    arrays = Arrays(engine, given)
    outputs: dict[str, Any] = {}
    plain: dict[str, _native.View | str | complex] = {}
    for key, value in arguments.items():
        name = f"argument {key!r}"
        if isinstance(value, Zeros):
            shape = tuple(value.shape) if isinstance(value.shape, Sequence) else (value.shape,)
            outputs[key], plain[key] = arrays.new(shape, arrays.code_of(value.dtype, name), True)
        elif key in loop._outputs:
            outputs[key], plain[key] = value, arrays.write(value, name)
        elif key in loop._types:
            plain[key] = NAMES[code_of(value, name)]
        else:
            plain[key] = plain_number(value, name) if is_number(value) else arrays.read(value, name)
    result = LoopResult(arrays, outputs)
    arrays.engine.iterate_until(
        loop._native,
        plain,
        result._status,
        max_rounds,
        blocks,
        threads,
        shared_bytes,
        choice("sync", sync, _SYNCS),
        arrays.stream,
    )
    arrays.finish()
    return result
