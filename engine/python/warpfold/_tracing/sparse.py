"""Lists of arrays in which one that is 0, or is not needed, is None."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

List = tuple[Any, ...]


def present(arrays: Iterable[object]) -> tuple[int, ...]:
    return tuple(number for number, x in enumerate(arrays) if x is not None)


def placed(values: Iterable[Any], numbers: Iterable[int], count: int) -> List:
    return tuple(map(dict(zip(numbers, values, strict=True)).get, range(count)))


def added(first: Iterable[Any], second: Iterable[Any]) -> List:
    pairs = zip(first, second, strict=True)
    return tuple(a if b is None else b if a is None else a + b for a, b in pairs)
