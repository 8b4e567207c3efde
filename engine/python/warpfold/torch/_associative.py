"""associative_scan and associative_reduce."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from warpfold._errors import Error, InvalidArgumentError
from warpfold._sources import choice
from warpfold._tracing.lowering import STEPS, Lowered, Operand, check_results, lower
from warpfold._tracing.memo import Memo
from warpfold._tracing.values import Value
from warpfold._types import name_of
from warpfold.torch import _compiled
from warpfold.torch._offsets import check_filled, check_offsets_of
from warpfold.torch._recording import Recording
from warpfold.torch._tensors import check, check_beside, wrap_dim
from warpfold.torch._traced_ops import Call

Tree = TypeVar("Tree")

# It takes the left leaves and then the right ones.
Flat = Callable[..., Sequence[Tensor]]
Traced = tuple[Lowered, list[Tensor]]

_MEMO: Memo[Lowered] = Memo(Tensor)


def _flattened(function: Callable[[Any, Any], Any], spec: Any, *leaves: Tensor) -> list[Tensor]:
    count = len(leaves) // 2
    result = function(
        *(pytree.tree_unflatten(side, spec) for side in (leaves[:count], leaves[count:]))
    )
    results: list[Tensor] = pytree.tree_leaves(result)
    if len(results) != count or not all(isinstance(y, Tensor) for y in results):
        raise InvalidArgumentError(
            f"combine_fn must return {count} tensors, in the structure of xs"
        )
    return spec.flatten_up_to(result) if isinstance(result, dict) else results


def _trace(
    function: Flat,
    leaves: Sequence[Tensor],
    dim: int,
    options: dict[str, bool],
    number_of: Callable[[Any], Any],
) -> Traced:
    whole = [
        Operand(
            tuple(STEPS if n == dim else number_of(extent) for n, extent in enumerate(x.shape)),
            name_of(x.dtype),
        )
        for x in leaves
    ]
    slices = [Operand(shape[:dim] + shape[dim + 1 :], dtype) for shape, dtype in whole]
    recording = Recording(function, slices * 2, number_of)
    check_results(slices, recording.results)

    def one_step(x: Value) -> Value:
        shape, axes = x.shape[:dim] + x.shape[dim + 1 :], x.axes[:dim] + x.axes[dim + 1 :]
        return Value(x.elements.squeeze(dim), shape, axes, x.dtype)

    def replay(left: list[Value], right: list[Value], captured: list[Value]) -> list[Value]:
        results = recording.replay([*map(one_step, left + right)], captured)
        return [y.reshaped((*y.shape[:dim], 1, *y.shape[dim:])) for y in results]

    lowered = lower(replay, whole, recording.captured_operands, dim, **options)
    return lowered, recording.captured


def _trace_symbols(
    function: Flat, leaves: Sequence[Tensor], dim: int, options: dict[str, bool]
) -> Traced:
    """Only the extents that the program depends on become guards."""

    def number_of(step: int | None, size: Any) -> Any:
        """With no `step` it is a guard."""
        if not isinstance(size, torch.SymInt | torch.SymFloat):
            return size
        if step is None or size.node.expr.is_number:
            return int(size) if isinstance(size, torch.SymInt) else float(size)
        return (STEPS + 4 if size.node.hint is None else size.node.hint) + step

    lowered, captured = _trace(function, leaves, dim, options, functools.partial(number_of, 0))
    tensors = [*leaves, *(captured[number] for number in lowered.used)]
    extents: dict[int, Any] = {}
    for x, placement, field in zip(
        tensors, lowered.placements, lowered.program.inputs, strict=True
    ):
        batch = len(placement.axes) - len(field.shape)
        for place, own in enumerate(placement.axes):
            if own is not None:
                wanted = (
                    field.shape[place - batch]
                    if place >= batch
                    else extents.setdefault(place, x.shape[own])
                )
                torch._check(x.shape[own] == wanted)
    try:
        if _trace(function, leaves, dim, options, functools.partial(number_of, 1))[0] == lowered:
            return lowered, captured
    except (Error, RuntimeError):
        pass
    return _trace(function, leaves, dim, options, functools.partial(number_of, None))


def _run(
    traced: Traced, leaves: Sequence[Tensor], dim: int, offsets: Tensor | None
) -> list[Tensor]:
    lowered, captured = traced
    tensors = list(leaves)
    for x in (captured[number] for number in lowered.used):
        if x.ndim == 0 and x.device != leaves[0].device:
            x = x.to(leaves[0].device)
        check_beside(x, "a tensor that combine_fn captures", leaves[0], "xs")
        tensors.append(x)
    inputs = [p.placed(x, Tensor.permute) for p, x in zip(lowered.placements, tensors, strict=True)]
    outputs = Call(lowered.program, inputs, offsets, lowered.axis).run()
    pairs = zip(lowered.placements, outputs, leaves, strict=False)
    results = [placement.restored(y, x.ndim, Tensor.permute) for placement, y, x in pairs]
    return (
        [y.squeeze(dim) for y in results]
        if lowered.program.reduces and offsets is None
        else results
    )


def _run_traced_anew(
    function: Flat,
    leaves: Sequence[Tensor],
    offsets: Tensor | None,
    dim: int,
    reduces: bool,
    reverse: bool,
) -> list[Tensor]:
    options = {"reduces": reduces, "reverse": reverse}
    return _run(_trace_symbols(function, leaves, dim, options), leaves, dim, offsets)


def _fold(
    function: Callable[[Any, Any], Any],
    xs: Any,
    dim: int,
    offsets: Tensor | None,
    waits: bool,
    reduces: bool,
    reverse: bool,
) -> Any:
    if not callable(function):
        raise InvalidArgumentError(f"combine_fn is {function!r}, but must be a function")
    leaves, spec = pytree.tree_flatten(xs)
    if not leaves:
        raise InvalidArgumentError("xs has no tensor")
    check(leaves[0], "xs")
    dim = wrap_dim(dim, leaves[0].ndim)
    for number, x in enumerate(leaves):
        check_beside(x, f"leaf {number} of xs", leaves[0], "leaf 0")
        if x.ndim <= dim or x.shape[dim] != leaves[0].shape[dim]:
            raise InvalidArgumentError(
                f"every leaf of xs must have one length along dimension {dim}, but leaf {number} "
                f"has shape {tuple(x.shape)} and leaf 0 has {tuple(leaves[0].shape)}"
            )
    if offsets is not None:
        check_offsets_of(leaves[0], "xs", dim, offsets, waits)
        if offsets.ndim != 1:
            raise InvalidArgumentError(
                f"offsets has shape {tuple(offsets.shape)}, but must have one dimension"
            )
        if reduces and waits:
            check_filled(offsets)
    flat = functools.partial(_flattened, function, spec)
    if torch.compiler.is_dynamo_compiling():
        results = _compiled.run_later(
            _run_traced_anew, flat, leaves, offsets, dim, reduces, reverse
        )
    elif any(isinstance(extent, torch.SymInt) for x in leaves for extent in x.shape):
        results = _run_traced_anew(flat, leaves, offsets, dim, reduces, reverse)
    else:
        shapes = tuple((x.shape[:dim], x.shape[dim + 1 :], x.dtype) for x in leaves)
        options = {"reduces": reduces, "reverse": reverse}
        key = str(spec), shapes, reduces, reverse, torch.get_default_dtype()
        traced = _MEMO.get(function, key, lambda: _trace(flat, leaves, dim, options, int))
        results = _run(traced, leaves, dim, offsets)
    return pytree.tree_unflatten(results, spec)


def associative_scan(
    combine_fn: Callable[[Tree, Tree], Tree],
    xs: Tree,
    dim: int,
    reverse: bool = False,
    combine_mode: str = "pointwise",
    *,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
) -> Tree:
    """The inclusive scan of `xs`, a tensor or a pytree of them, along `dim`.

    `combine_fn(earlier, later)` must be associative. It sees tensors without `dim`, and is traced
    into the kernel whatever the `combine_mode`. `offsets` cut `dim` into sequences, each of which is
    scanned alone. Items outside them get 0.
    """
    choice("combine_mode", combine_mode, ("pointwise", "generic"))
    result: Tree = _fold(combine_fn, xs, dim, offsets, check_offsets, False, bool(reverse))
    return result


def associative_reduce(
    combine_fn: Callable[[Tree, Tree], Tree],
    xs: Tree,
    dim: int,
    *,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
) -> Tree:
    """The last result of `associative_scan`, without `dim`, or along it that of each sequence."""
    result: Tree = _fold(combine_fn, xs, dim, offsets, check_offsets, True, False)
    return result
