"""Traces functions on lists of tensors, whose extents may be symbols, and runs the program."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from warpfold._errors import Error
from warpfold._tracing.lowering import Options
from warpfold._tracing.placing import Arrays, Lowered
from warpfold._tracing.tracing import STEPS, trace
from warpfold._tracing.trees import Functions, Trees
from warpfold._tracing.values import Operand
from warpfold._types import name_of
from warpfold.torch._offsets import check_filled, check_values
from warpfold.torch._recording import Recording
from warpfold.torch._tensors import check_beside
from warpfold.torch._traced_ops import Call

TREES = Trees(pytree.tree_flatten, pytree.tree_unflatten, torch.is_tensor, "combine_fn")
_ARRAYS = Arrays(Tensor.permute, Tensor.expand, lambda x, dtype: x.to(getattr(torch, dtype)))

Traced = tuple[Lowered, list[Tensor]]


class Scan(NamedTuple):
    leaves: Sequence[Tensor]
    dim: int
    offsets: Tensor | None
    waits: bool  # to check the offsets
    options: Options

    def signature(self, functions: Functions) -> Hashable:
        """It tells apart what `operands` does, and is quicker to make."""
        if functions.pre is not None or functions.post is not None:
            return tuple((x.shape, x.dtype) for x in self.leaves)
        return tuple((x.shape[: self.dim], x.shape[self.dim + 1 :], x.dtype) for x in self.leaves)

    def operands(
        self, functions: Functions, number_of: Callable[[Any], Any]
    ) -> tuple[Operand, ...]:
        """Only `pre` and `post` can see the length."""
        hidden = self.dim if functions.pre is None and functions.post is None else None
        return tuple(
            Operand(
                tuple(STEPS if n == hidden else number_of(size) for n, size in enumerate(x.shape)),
                name_of(x.dtype),
            )
            for x in self.leaves
        )


def record(functions: Functions, scan: Scan, number_of: Callable[[Any], Any]) -> Traced:
    """Returns the captured tensors too."""
    recording = functools.partial(Recording, number_of=number_of)
    operands = scan.operands(functions, number_of)
    return trace(recording, functions, operands, scan.dim, scan.options, True)


def _record_symbols(functions: Functions, scan: Scan) -> Traced:
    """Only the extents that the program depends on become guards."""

    def number_of(step: int | None, size: Any) -> Any:
        """With no `step` it is a guard."""
        if not isinstance(size, torch.SymInt | torch.SymFloat):
            return size
        if step is None or size.node.expr.is_number:
            return int(size) if isinstance(size, torch.SymInt) else float(size)
        return (STEPS + 4 if size.node.hint is None else size.node.hint) + step

    lowered, captured = record(functions, scan, functools.partial(number_of, 0))
    tensors = [*scan.leaves, *captured]
    extents: dict[int, Any] = {}
    for n, placement, field in zip(
        lowered.used, lowered.inputs, lowered.program.inputs, strict=False
    ):
        shape, batch = placement.viewed(tensors[n]).shape, len(placement.axes) - len(field.shape)
        for place, own in enumerate(placement.axes):
            if own is not None and place >= batch:
                torch._check(shape[own] == field.shape[place - batch])
            elif own is not None:
                torch._check(shape[own] == extents.setdefault(place, shape[own]))
    try:
        if record(functions, scan, functools.partial(number_of, 1))[0] == lowered:
            return lowered, captured
    except (Error, RuntimeError):
        pass
    return record(functions, scan, functools.partial(number_of, None))


def run(
    lowered: Lowered, captured: Sequence[Tensor], scan: Scan, initial: Sequence[Tensor]
) -> list[Tensor]:
    """Any final state comes after the results."""
    first, offsets, tensors = scan.leaves[0], scan.offsets, [*scan.leaves, *captured]
    used = []
    for number in lowered.used:
        x = tensors[number]
        if number >= len(scan.leaves):
            x = x.to(first.device) if x.ndim == 0 else x
            check_beside(x, "a tensor that a function captures", first, "xs")
        used.append(x)
    inputs = lowered.placed(used, _ARRAYS)
    if offsets is not None and scan.waits:
        check_values("offsets", offsets, lowered.length(inputs))
        if scan.options.needs_items:
            check_filled(offsets)
    inputs += lowered.seeds(initial, inputs, offsets, _ARRAYS)
    outputs = Call(lowered.program, inputs, offsets, lowered.axis).run()
    return lowered.results(outputs, offsets is not None, _ARRAYS)


def run_traced_anew(
    functions: Functions, scan: Scan, initial: Callable[[], Sequence[Tensor]]
) -> list[Tensor]:
    """The order of the `initial` leaves is known once `pre` has run."""
    return run(*_record_symbols(functions, scan), scan, initial())
