"""The custom operator that runs a traced program, or its backward pass.

Both have derivatives of the same two kinds. A tangent is a run of the program's `tangent`. So is
the derivative of a backward pass by its gradients, and by the symmetry of second derivatives, that
by its inputs is the backward pass of that `tangent`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpfold._tracing.launch import Extents, Launch
from warpfold._tracing.program import KEPT, Program, parsed, tangent
from warpfold._tracing.pullback import Pullback, pullback
from warpfold._tracing.sparse import added, placed, present
from warpfold.torch._operators import Gradients, Operator
from warpfold.torch._tensors import along, queue_of, view


def _mask(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)


def _numbers(mask: int) -> tuple[int, ...]:
    return tuple(number for number in range(mask.bit_length()) if mask >> number & 1)


class Call(NamedTuple):
    program: Program
    inputs: Sequence[Tensor]
    offsets: Tensor | None
    dim: int

    def run(self) -> tuple[Tensor, ...]:
        return _traced(self.offsets, self.program.text, self.dim, 0, 0, *self.inputs)  # type: ignore[return-value]

    def pull(
        self, gradients: Gradients, wanted: tuple[int, ...], outputs: Gradients = ()
    ) -> Gradients:
        """The `outputs` of a run may save a kernel."""
        given = present(gradients)
        rule = pullback(self.program, given, wanted, False) if given and wanted else None
        if rule is None or not rule.inputs:
            return [None] * len(self.inputs)
        saved = [y.detach() for n, y in enumerate(outputs) if n in rule.outputs and y is not None]
        arrays = *self.inputs, *(gradients[number] for number in given), *saved
        found = _traced(
            self.offsets, self.program.text, self.dim, _mask(given), _mask(wanted), *arrays
        )
        return placed(found, rule.inputs, len(self.inputs))

    def _tangent(self, tangents: Gradients) -> tuple[Call, tuple[int, ...]]:
        program, outputs = tangent(self.program, present(tangents))
        inputs = *self.inputs, *(t for t in tangents if t is not None)
        return self._replace(program=program, inputs=inputs), outputs

    def push(self, tangents: Gradients) -> Gradients:
        call, outputs = self._tangent(tangents)
        return placed(call.run() if outputs else (), outputs, len(self.program.outputs))

    def curve(
        self, gradients: Gradients, tangents: Gradients, wanted: tuple[int, ...]
    ) -> Gradients:
        """The product of the Hessian and the `tangents`."""
        call, outputs = self._tangent(tangents)
        return call.pull([gradients[number] for number in outputs], wanted)[: len(self.inputs)]


class _Kind(NamedTuple):
    """With no inputs `wanted` it is a run, and has no `rule`."""

    program: Program
    given: tuple[int, ...]
    wanted: tuple[int, ...]
    rule: Pullback | None


@functools.lru_cache(maxsize=KEPT)
def _kind_of(text: str, given: int, wanted: int) -> _Kind:
    """The masks have a bit for each array."""
    program, numbers = parsed(text), (_numbers(given), _numbers(wanted))
    return _Kind(program, *numbers, pullback(program, *numbers, False) if wanted else None)


class _Arguments:
    def __init__(
        self,
        offsets: Tensor | None,
        program: str,
        dim: int,
        given: int,
        wanted: int,
        *arrays: Tensor,
    ) -> None:
        own, self.given, self.wanted, self.rule = _kind_of(program, given, wanted)
        inputs, outputs = len(own.inputs), len(own.outputs)
        self.call = Call(own, arrays[:inputs], offsets, dim)
        self.gradients: Gradients = ()
        self.outputs: Gradients = ()
        if self.rule:
            end = inputs + len(self.given)
            self.gradients = placed(arrays[inputs:end], self.given, outputs)
            self.outputs = placed(arrays[end:], self.rule.outputs if arrays[end:] else (), outputs)

    def extents(self, find: Callable[..., Extents]) -> Extents:
        program, inputs, offsets, dim = self.call
        shapes = tuple([x.shape for x in inputs])
        return find(program, shapes, dim, None if offsets is None else offsets.shape)

    def new_results(self, extents: Extents) -> list[Tensor]:
        program, inputs, *_ = self.call
        if self.rule:
            return [inputs[number].new_empty(inputs[number].shape) for number in self.rule.inputs]
        return [
            inputs[0].new_empty(
                extents.of_output(program, number), dtype=getattr(torch, field.dtype)
            )
            for number, field in enumerate(program.outputs)
        ]


# Symbolic extents cannot be hashed.
_known_extents = functools.lru_cache(maxsize=KEPT)(Extents.of)


def _views(tensors: Gradients) -> list[Any]:
    return [None if x is None else view(x) for x in tensors]


def _launch(
    offsets: Tensor | None, program: str, dim: int, given: int, wanted: int, arrays: list[Tensor]
) -> list[Tensor]:
    arguments = _Arguments(offsets, program, dim, given, wanted, *arrays)
    own, inputs, *_ = arguments.call
    extents = arguments.extents(_known_extents)
    results = arguments.new_results(extents)
    launch = Launch(*queue_of(inputs[0], "xs"), own, extents, along(dim, offsets), _views(inputs))
    if (rule := arguments.rule) is None:
        launch.forward(_views(results))
        return results
    written = placed(results, rule.inputs, len(inputs))
    launch.backward(rule, _views(arguments.outputs), _views(arguments.gradients), _views(written))
    return results


def _fake(*inputs: Any) -> list[Tensor]:
    arguments = _Arguments(*inputs[:-1], *inputs[-1])
    return arguments.new_results(arguments.extents(Extents.of))


_traced = Operator("traced", 1, _launch, _fake)
_OPTIONS = 5


def _save(ctx: Any, inputs: tuple[Any, ...], outputs: Sequence[Tensor]) -> None:
    ctx.options = inputs[1:_OPTIONS]
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(inputs[0], *inputs[_OPTIONS:], *(() if ctx.options[-1] else outputs))


def _gradient(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
    offsets, *saved = ctx.saved_tensors
    needs = ctx.needs_input_grad[_OPTIONS:]
    arguments = _Arguments(offsets, *ctx.options, *saved[: len(needs)])
    call = arguments.call
    wanted = tuple(number for number in range(len(call.inputs)) if needs[number])
    if arguments.rule is None:
        found = [*call.pull(gradients, wanted, saved[len(needs) :])]
    else:
        tangents = placed(gradients, arguments.rule.inputs, len(call.inputs))
        found = [*call.curve(arguments.gradients, tangents, wanted)]
        if any(needs[len(call.inputs) :]):
            pushed = call.push(tangents)
            found += [pushed[number] for number in arguments.given]
    return *[None] * _OPTIONS, *found, *[None] * (len(needs) - len(found))


def _tangents(inputs: Sequence[Any], tangents: Gradients, _: Sequence[Tensor]) -> Gradients:
    arguments = _Arguments(*inputs)
    call, end = arguments.call, _OPTIONS + len(arguments.call.inputs)
    if arguments.rule is None:
        return call.push(tangents[_OPTIONS:end])
    moved = placed(
        tangents[end:][: len(arguments.given)], arguments.given, len(arguments.gradients)
    )
    found = added(
        call.pull(moved, arguments.wanted, arguments.outputs),
        call.curve(arguments.gradients, tangents[_OPTIONS:end], arguments.wanted),
    )
    return [found[number] for number in arguments.rule.inputs]


_traced.register_autograd(_save, _gradient, _tangents)
