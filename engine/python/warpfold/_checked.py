"""Remembers the PyTorch tensors of offsets that have passed a check, until they change.

A check waits for the stream, and a model's layers share their offsets.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from typing import Any

_passed: dict[int, tuple[weakref.ref[Any], Hashable, set[Hashable]]] = {}


def _mark(tensor: Any) -> Hashable:
    return tensor._version, tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def has_passed(tensor: Any, check: Hashable) -> bool:
    found = _passed.get(id(tensor))
    return found is not None and check in found[2] and found[1] == _mark(tensor)


def note_passed(tensor: Any, check: Hashable) -> None:
    # PyTorch does not count the changes of an inference tensor.
    if tensor.is_inference():
        return
    key, mark = id(tensor), _mark(tensor)
    found = _passed.get(key)
    if found is None or found[1] != mark:
        found = _passed[key] = weakref.ref(tensor, lambda _: _passed.pop(key, None)), mark, set()
    found[2].add(check)
