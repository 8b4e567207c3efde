"""The tangents and second derivatives of the engine's own operators, from their programs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from warpfold._tracing.sparse import added, present
from warpfold.torch._operators import Gradients, Operator, Tangent, listed
from warpfold.torch._traced_ops import Call

# From the arguments of an operator, the same forward call as one of a program.
CallOf = Callable[..., Call]


def _shaped(values: Gradients, like: Sequence[Tensor]) -> Gradients:
    """A program's seeds and totals keep the scanned axis. A result that is not wanted is empty."""
    pairs = itertools.zip_longest(values[: len(like)], like)
    return [
        x.reshape(y.shape) if x is not None and x.numel() == y.numel() else None for x, y in pairs
    ]


def tangent_of(call_of: CallOf) -> Tangent:
    """For an operator whose first arguments are the inputs of the program."""

    def tangent(inputs: Sequence[Any], tangents: Gradients, outputs: Sequence[Tensor]) -> Gradients:
        call = call_of(*inputs)
        return _shaped(call.push(_shaped(tangents, call.inputs)), outputs)

    return tangent


def register_backward(backward: Operator[Any], call_of: CallOf) -> None:
    """Its arguments are the output's gradient and the program's inputs, whose gradients it gives.

    A saved output may follow. That only stands for the inputs, and so has no derivative.
    """

    def gradient(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        g, *_ = inputs = *ctx.saved_tensors, *ctx.options
        call, needs = call_of(*inputs), ctx.needs_input_grad
        tangents = _shaped(given, call.inputs)
        wanted = tuple(number for number in range(len(given)) if needs[1 + number])
        found = [call.push(tangents)[0] if needs[0] else None, *call.curve([g], tangents, wanted)]
        pairs = itertools.zip_longest(found, inputs)
        return tuple(None if dx is None else dx.reshape(x.shape) for dx, x in pairs)

    def tangent(inputs: Sequence[Any], tangents: Gradients, outputs: Sequence[Tensor]) -> Gradients:
        call = call_of(*inputs)
        moved = _shaped(tangents[1 : 1 + len(outputs)], call.inputs)
        wanted = present(_shaped(outputs, call.inputs))
        found = _shaped(call.curve(inputs[:1], moved, wanted), outputs)
        if tangents[0] is None:
            return found
        return added(found, listed(backward(tangents[0], *inputs[1:])))

    backward.register_autograd(backward.save_inputs, gradient, tangent)
