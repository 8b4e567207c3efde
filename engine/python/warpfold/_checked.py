"""Remembers the PyTorch tensors of offsets that have passed a check, until they change.

A check waits for the stream, and a model's layers share their offsets. The record goes with the
storage, since PyTorch refuses to swap a tensor that has a weak reference. Tensors that are checked
together, as begins and ends are, each hold the record of all.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

_MOST_FOR_A_STORAGE = 64

_passed: dict[int, tuple[weakref.ref[Any], set[Hashable]]] = {}


def _mark(tensors: Sequence[Any], check: Hashable) -> Hashable | None:
    """None for inference tensors, whose changes PyTorch does not count."""
    if any(x.is_inference() for x in tensors):
        return None
    return check, *[(x._version, x.data_ptr(), x.shape, x.stride(), x.dtype) for x in tensors]


def _marks_of(storage: Any) -> set[Hashable]:
    key = id(storage)
    found = _passed.get(key)
    if found is None or len(found[1]) > _MOST_FOR_A_STORAGE:
        found = _passed[key] = weakref.ref(storage, lambda _: _passed.pop(key, None)), set()
    return found[1]


def has_passed(tensors: Sequence[Any], check: Hashable) -> bool:
    mark = _mark(tensors, check)
    return mark is not None and all(mark in _marks_of(x.untyped_storage()) for x in tensors)


def note_passed(tensors: Sequence[Any], check: Hashable) -> None:
    if (mark := _mark(tensors, check)) is not None:
        for x in tensors:
            _marks_of(x.untyped_storage()).add(mark)
