"""Remembers the PyTorch tensors of offsets that have passed a check, until they change.

A check waits for the stream, and a model's layers share their offsets. The record goes with the
storage, since PyTorch refuses to swap a tensor that has a weak reference.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from typing import Any

_MOST_FOR_A_STORAGE = 64

_passed: dict[int, tuple[weakref.ref[Any], set[Hashable]]] = {}


def _mark(tensor: Any, check: Hashable) -> Hashable:
    return check, tensor._version, tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def has_passed(tensor: Any, check: Hashable) -> bool:
    found = _passed.get(id(tensor.untyped_storage()))
    return found is not None and not tensor.is_inference() and _mark(tensor, check) in found[1]


def note_passed(tensor: Any, check: Hashable) -> None:
    # PyTorch does not count the changes of an inference tensor.
    if tensor.is_inference():
        return
    storage = tensor.untyped_storage()
    key = id(storage)
    found = _passed.get(key)
    if found is None or len(found[1]) >= _MOST_FOR_A_STORAGE:
        found = _passed[key] = weakref.ref(storage, lambda _: _passed.pop(key, None)), set()
    found[1].add(_mark(tensor, check))
