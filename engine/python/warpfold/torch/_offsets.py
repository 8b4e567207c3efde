"""The checks of the offsets and lengths that the functions take."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from warpfold import _checked
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold.torch._tensors import broadcasts, can_be_read, check_beside


def check_form(name: str, given: Tensor, x: Tensor, x_name: str, dim: int) -> None:
    check_beside(given, name, x, x_name)
    if given.is_floating_point() or given.is_complex() or given.dtype is torch.bool:
        raise UnsupportedError(f"{name} is {given.dtype}, but must be integers")
    if x.ndim == 0:
        raise InvalidArgumentError(f"{x_name} has no dimension for {name} to cut")
    if given.ndim == 0 or not broadcasts(given.shape[:-1], x.shape[:dim]):
        raise InvalidArgumentError(
            f"{name} has shape {tuple(given.shape)}, but must have one dimension, alone or after "
            f"those of {x_name} before the axis, {tuple(x.shape[:dim])}"
        )
    if name == "offsets" and given.shape[-1] == 0:
        raise InvalidArgumentError("offsets is empty, but n segments need n + 1")


def _refuse_wrong_values(name: str, given: Tensor, size: int) -> None:
    is_wrong = (given < 0) | (given > size)
    rule = f"must be from 0 to the {size} items along the axis"
    if name == "offsets":
        is_wrong |= given.diff(prepend=given[..., :1]) < 0
        rule = f"must never fall, and lie from 0 to the {size} items along the axis"
    sums = given.sum(-1)
    if not (is_wrong.any() | (name == "lengths" and (sums != size).any())):
        return
    if not is_wrong.any():
        found = sums[sums != size].flatten()[0].item()
        raise InvalidArgumentError(
            f"lengths must sum to the {size} items along the axis, not {found}"
        )
    place = is_wrong.nonzero()[0].tolist()
    raise InvalidArgumentError(f"{name}{place} is {given[tuple(place)].item()}, but {name} {rule}")


def check_values(name: str, given: Tensor, size: int) -> bool:
    """Waits, and names the first that is wrong. Returns False if it has not looked at them."""
    check = size if name == "offsets" else (name, size)
    if not can_be_read(given) or _checked.has_passed([given], check):
        return False
    _refuse_wrong_values(name, given.long(), size)
    _checked.note_passed([given], check)
    return True


def check_offsets_of(x: Tensor, name: str, dim: int, offsets: Tensor, waits: bool) -> None:
    check_form("offsets", offsets, x, name, dim)
    if waits:
        check_values("offsets", offsets, x.shape[dim])


def folded_offsets(offsets: Tensor, x: Tensor, dim: int) -> Tensor:
    """For `folded(x, dim)`."""
    if offsets.ndim == 1:
        return offsets
    return offsets.expand(*x.shape[:dim], -1).reshape(math.prod(x.shape[:dim]), offsets.shape[-1])


def check_filled(offsets: Tensor) -> None:
    """For an operator that has no result for no items. It waits, as `check_values` does."""
    if not can_be_read(offsets) or _checked.has_passed([offsets], "filled"):
        return
    if (empty := (offsets.long().diff() == 0).nonzero()).numel():
        raise InvalidArgumentError(
            f"segment {empty[0, 0].item()} is empty, and the function has no result for no items"
        )
    _checked.note_passed([offsets], "filled")
