"""segment_softmax, and the custom operators behind it."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from warpfold import _native
from warpfold._arrays import MAX_RANK
from warpfold._errors import UnsupportedError
from warpfold._sources import native_op
from warpfold.torch._lines import Lines, spread, sums
from warpfold.torch._offsets import check_offsets_of
from warpfold.torch._operators import Operator, is_differentiated_directly
from warpfold.torch._segments import launch_backward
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
    return launch_backward(ones, x, offsets, "logsumexp", dim, None)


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


def _differentiable_backward(g: Tensor, y: Tensor, offsets: Tensor, dim: int) -> Tensor:
    g = Lines(dim, offsets).masked(g).to(accumulator_of(g.dtype))
    return (y * (g - spread(sums(g * y, offsets, dim), offsets, dim, y.shape[dim]))).to(y.dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, offsets, ctx.dim = inputs
    ctx.save_for_backward(output, offsets)


def _gradient(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    y, offsets = ctx.saved_tensors
    call = _differentiable_backward if is_differentiated_directly() else backward
    return call(g, y, offsets, ctx.dim), None, None


softmax.register_autograd(_save, _gradient)
backward.register_composite(_differentiable_backward)


def segment_softmax(input: Tensor, offsets: Tensor, *, check_offsets: bool = True) -> Tensor:
    """The softmax of each segment of dimension 0.

    Items that are in no segment get 0, and so do those of a segment that has only -inf.
    """
    check(input, "input")
    if not input.is_floating_point():
        raise UnsupportedError(f"input is {input.dtype}, but a softmax needs real floats")
    check_offsets_of(input, "input", 0, offsets, check_offsets)
    if input.ndim > MAX_RANK:
        return softmax(input.flatten(1), offsets, 0).view(input.shape)
    return softmax(input, offsets, 0)
