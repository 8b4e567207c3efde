"""The checks that the functions share."""

from __future__ import annotations

import operator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._types import code_of


def array_of(x: Any, name: str) -> Array:
    array = jnp.asarray(x)
    code_of(array.dtype, name)
    return array


def axis_of(axis: int, x: Array) -> int:
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise InvalidArgumentError(f"axis {axis} is out of range for shape {x.shape}")
    return operator.index(axis) % x.ndim


def offsets_of(offsets: Any, length: int, must_be_filled: bool = False) -> Array | None:
    """Those on the host are checked here. The kernel checks the others."""
    if offsets is None:
        return None
    array = jnp.asarray(offsets)
    if not jnp.issubdtype(array.dtype, jnp.integer):
        raise UnsupportedError(f"offsets is {array.dtype}, but must be integers")
    if array.ndim != 1 or array.size == 0:
        raise InvalidArgumentError(f"offsets has shape {array.shape}, but n segments need (n + 1,)")
    if isinstance(offsets, np.ndarray) or (
        isinstance(offsets, list | tuple) and all(type(n) is int for n in offsets)
    ):
        values = np.asarray(offsets, np.int64)
        if (wrong := np.flatnonzero((np.diff(values, prepend=0) < 0) | (values > length))).size:
            raise InvalidArgumentError(
                f"offsets[{wrong[0]}] is {values[wrong[0]]}, but offsets must never fall, and lie "
                f"from 0 to the {length} items along the axis"
            )
        if must_be_filled and (empty := np.flatnonzero(np.diff(values) == 0)).size:
            raise InvalidArgumentError(
                f"segment {empty[0]} is empty, and the function has no result for no items"
            )
    return array
