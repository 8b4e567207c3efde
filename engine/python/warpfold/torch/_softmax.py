"""segment_softmax, and the custom operators behind it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from warpfold import _native
from warpfold._arrays import MAX_RANK
from warpfold._errors import UnsupportedError
from warpfold._sources import native_op
from warpfold.torch import _segments
from warpfold.torch._offsets import check_offsets_of
from warpfold.torch._operators import Gradients, Operator
from warpfold.torch._tensors import (
    accumulator_of,
    along,
    check,
    new_like,
    queue_of,
    segment_shape,
    view,
)

_DOT = native_op("dot")
_GRADIENT = _native.pytorch_op("softmax gradient")


def _launch(x: Tensor, offsets: Tensor, dim: int) -> Tensor:
    """A softmax is the gradient of a logsumexp."""
    ones = x.new_ones(()).expand(segment_shape(x, dim, offsets))
    return _segments.launch_backward(ones, x, offsets, "logsumexp", dim, None)


def _launch_backward(g: Tensor, y: Tensor, offsets: Tensor, dim: int) -> Tensor:
    engine, stream = queue_of(y, "input")
    inputs, over = (view(g), view(y)), along(dim, offsets)
    dots = y.new_empty(segment_shape(y, dim, offsets), dtype=accumulator_of(y.dtype))
    dx = new_like(y, y.dtype)
    engine.reduce(inputs, (view(dots),), _DOT, over, stream)
    engine.scan(inputs, (view(dx),), _GRADIENT, over, stream, None, (view(dots),), zero_gaps=True)
    return dx


softmax = Operator("segment_softmax", 2, _launch, lambda x, *_: new_like(x, x.dtype))
backward = Operator(
    "segment_softmax_backward", 3, _launch_backward, lambda g, y, *_: new_like(y, y.dtype)
)


def _dots(first: Tensor, second: Tensor, offsets: Tensor, dim: int) -> Tensor:
    """For each item, the dot product of its segment."""
    terms = first.to(accumulator_of(first.dtype)) * second
    sums = _segments.segments(terms, offsets, "sum", dim, None, terms.dtype)
    return _segments.backward(sums, terms, offsets, "sum", dim, None)


def _inside(g: Tensor, offsets: Tensor, dim: int) -> Tensor:
    """With 0 for the items that are in no segment."""
    ones = g.new_ones(()).expand(segment_shape(g, dim, offsets))
    return g.masked_fill(_segments.backward(ones, g, offsets, "sum", dim, None) == 0, 0)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, offsets, ctx.dim = inputs
    ctx.save_for_backward(output, offsets)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    y, offsets = ctx.saved_tensors
    return backward(g, y, offsets, ctx.dim), None, None


def _tangent(inputs: Sequence[Any], tangents: Gradients, outputs: Sequence[Tensor]) -> Gradients:
    """The Jacobian is symmetric."""
    return [backward(tangents[0], outputs[0], *inputs[1:])]


# The backward pass is y * (g - dot(g, y)).
def _second_gradient(ctx: Any, u: Tensor | None) -> tuple[Tensor | None, ...]:
    g, y, offsets = ctx.saved_tensors
    over = offsets, *ctx.options
    if u is None:
        return None, None, None, None
    dy = u * (g - _dots(g, y, *over)) - g * _dots(u, y, *over)
    return backward(u, y, *over), _inside(dy.to(y.dtype), *over), None, None


def _second_tangent(inputs: Sequence[Any], tangents: Gradients, _: object) -> Gradients:
    g, y, *over = inputs
    dg, dy = tangents[:2]
    if dy is None:
        return [backward(dg, y, *over)]
    by_y = _inside(dy * (g - _dots(g, y, *over)) - y * _dots(g, dy, *over), *over)
    return [(by_y if dg is None else by_y + backward(dg, y, *over)).to(y.dtype)]


softmax.register_autograd(_save, _gradient, _tangent)
backward.register_autograd(backward.save_inputs, _second_gradient, _second_tangent)


def _may_be_differentiated(x: Tensor) -> bool:
    return (x.requires_grad and torch.is_grad_enabled()) or forward_ad._current_level >= 0


def segment_softmax(input: Tensor, offsets: Tensor, *, check_offsets: bool = True) -> Tensor:
    """The softmax of each segment of dimension 0.

    Items that are in no segment get 0, and so do those of a segment that has only -inf.
    """
    check(input, "input")
    if not input.is_floating_point():
        raise UnsupportedError(f"input is {input.dtype}, but a softmax needs real floats")
    check_offsets_of(input, "input", 0, offsets, check_offsets)
    if input.dtype is torch.float16 and _may_be_differentiated(input):
        # Derivatives read the results, and a scaled loss would show where those underflowed.
        return segment_softmax(input.float(), offsets, check_offsets=False).half()
    if input.ndim > MAX_RANK:
        return softmax(input.flatten(1), offsets, 0).view(input.shape)
    return softmax(input, offsets, 0)
