"""Steps along a dimension that have gradients of their own, and never cross a segment's end.

Second derivatives are made of them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpfold._sources import native_op
from warpfold.torch._operators import Operator
from warpfold.torch._tensors import along, queue_of, segment_shape, view, with_extent

_SUM = native_op("sum")


def _launch_sums(x: Tensor, offsets: Tensor, dim: int) -> Tensor:
    engine, stream = queue_of(x, "input")
    y = x.new_empty(segment_shape(x, dim, offsets))
    engine.reduce((view(x),), (view(y),), _SUM, along(dim, offsets), stream)
    return y


def _launch_spread(y: Tensor, offsets: Tensor, dim: int, length: int) -> Tensor:
    engine, stream = queue_of(y, "input")
    x = y.new_empty(with_extent(y, dim, length))
    engine.reduce(
        (), (), _SUM, along(dim, offsets), stream, gradients=((view(y),), (view(x),), (), ())
    )
    return x


# The sum of each segment, and each segment's value for all its items. Each is the other's gradient.
sums = Operator(
    "segment_sums",
    2,
    _launch_sums,
    lambda x, offsets, dim: x.new_empty(segment_shape(x, dim, offsets)),
)
spread = Operator(
    "segment_spread",
    2,
    _launch_spread,
    lambda y, offsets, dim, length: y.new_empty(with_extent(y, dim, length)),
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, offsets, ctx.dim = inputs[:3]
    ctx.length = x.shape[ctx.dim]
    ctx.save_for_backward(offsets)


sums.register_autograd(
    _save, lambda ctx, g: (spread(g, *ctx.saved_tensors, ctx.dim, ctx.length), None, None)
)
spread.register_autograd(
    _save, lambda ctx, g: (sums(g, *ctx.saved_tensors, ctx.dim), None, None, None)
)


def _shifted(x: Tensor, dim: int, first: Tensor | float, reverse: bool) -> Tensor:
    length = x.shape[dim]
    if length == 0:
        return x
    if not isinstance(first, Tensor):
        first = torch.full_like(x.select(dim, 0), first)
    parts = [first.unsqueeze(dim), x.narrow(dim, int(reverse), length - 1)]
    return torch.cat(parts[::-1] if reverse else parts, dim)


class Lines(NamedTuple):
    """The lines along `dim`, which are whole or else cut by offsets."""

    dim: int
    offsets: Tensor | None

    def beside(self, values: Tensor, x: Tensor) -> Tensor:
        """A view of `values`, which have the offsets' dimensions, that broadcasts as `x` does."""
        return values.view(*values.shape, *[1] * (x.ndim - 1 - self.dim))

    def _segment_numbers(self, x: Tensor, offsets: Tensor) -> Tensor:
        """From 1, with 0 for an item that is in no segment."""
        steps = torch.arange(x.shape[self.dim], device=x.device).repeat(*offsets.shape[:-1], 1)
        numbers = torch.searchsorted(offsets.long().contiguous(), steps, right=True)
        return numbers % offsets.shape[-1]

    def _follows(self, x: Tensor, offsets: Tensor, reverse: bool) -> Tensor:
        """Whether each item has one before it in its segment."""
        numbers = self._segment_numbers(x, offsets)
        before = _shifted(numbers, numbers.ndim - 1, 0, reverse)
        return self.beside((numbers != 0) & (numbers == before), x)

    def masked(self, x: Tensor) -> Tensor:
        """With 0 for the items that are in no segment."""
        if self.offsets is None:
            return x
        return x.masked_fill(self.beside(self._segment_numbers(x, self.offsets) == 0, x), 0)

    def shifted(self, x: Tensor, first: Tensor | float, reverse: bool) -> Tensor:
        """Each item's predecessor, or in reverse its successor, or if it has none `first`."""
        if self.offsets is None:
            return _shifted(x, self.dim, first, reverse)
        if isinstance(first, Tensor):
            first = spread(first, self.offsets, self.dim, x.shape[self.dim])
        follows = self._follows(x, self.offsets, reverse)
        return torch.where(follows, _shifted(x, self.dim, 0, reverse), first)

    def firsts(self, x: Tensor, reverse: bool) -> Tensor:
        """The first item of each line or segment, or in reverse the last. For no items it is 0."""
        if self.offsets is None:
            return x.select(self.dim, -1 if reverse else 0)
        return sums(
            x.masked_fill(self._follows(x, self.offsets, reverse), 0), self.offsets, self.dim
        )

    def add_to_lasts(self, x: Tensor, values: Tensor, reverse: bool) -> Tensor | None:
        """In place, to what `firsts` takes the other way. Returns the values of empty segments."""
        if self.offsets is None:
            x.select(self.dim, 0 if reverse else -1).add_(values)
            return None
        offsets = self.offsets.long()
        is_empty = self.beside(offsets.diff() == 0, x)
        steps = (offsets[..., :-1] if reverse else offsets[..., 1:] - 1).clamp(
            0, x.shape[self.dim] - 1
        )
        x.scatter_add_(
            self.dim, self.beside(steps, x).expand(values.shape), values.masked_fill(is_empty, 0)
        )
        return values.masked_fill(~is_empty, 0)
