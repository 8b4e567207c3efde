"""associative_scan and associative_reduce."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from warpfold._errors import InvalidArgumentError
from warpfold._sources import choice
from warpfold._tracing.lowering import Options
from warpfold._tracing.memo import Memo
from warpfold._tracing.placing import Lowered
from warpfold._tracing.tracing import scanned_axis
from warpfold._tracing.trees import Flattened, Functions
from warpfold.torch import _compiled
from warpfold.torch._offsets import check_form
from warpfold.torch._tensors import check, check_beside, wrap_dim
from warpfold.torch._traces import TREES, Scan, record, run, run_traced_anew

_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}

# With the structures of the items and of the results.
_MEMO: Memo[tuple[Lowered, Any, Any]] = Memo(Tensor)


def _as_tensor(first: Tensor, given: Any) -> Any:
    if type(given) in _NUMBERS:
        return first.new_full((), given, dtype=_NUMBERS[type(given)])
    if not isinstance(given, Tensor):
        raise InvalidArgumentError(f"initial has {given!r}, which is no tensor and no number")
    check_beside(given, "a leaf of initial", first, "xs")
    return given


def _check_leaves(leaves: Sequence[Tensor], offsets: Tensor | None) -> None:
    if not leaves:
        raise InvalidArgumentError("xs has no tensor")
    check(leaves[0], "xs")
    for number, x in enumerate(leaves):
        check_beside(x, f"leaf {number} of xs", leaves[0], "leaf 0")
    if offsets is not None:
        check(offsets, "offsets")
        if offsets.ndim != 1:
            raise InvalidArgumentError(
                f"offsets has shape {tuple(offsets.shape)}, but must have one dimension"
            )
        check_form("offsets", offsets, leaves[0], "xs", 0)


def _fold(
    functions: Functions,
    xs: Any,
    dim: int,
    offsets: Tensor | None,
    initial: Any,
    waits: bool,
    options: Options,
) -> Any:
    functions.check(TREES)
    leaves, structure = pytree.tree_flatten(xs)
    _check_leaves(leaves, offsets)
    dim = operator.index(dim)
    if functions.pre is None:
        dim = scanned_axis([x.shape for x in leaves], wrap_dim(dim, leaves[0].ndim), "xs")
    if options.has_initial:
        initial = pytree.tree_map(functools.partial(_as_tensor, leaves[0]), initial)
    scan = Scan(leaves, dim, offsets, waits, options)
    if torch.compiler.is_dynamo_compiling():
        return _compiled.run_later(functions, structure, scan, initial)

    def seeds(items: Any) -> list[Tensor]:
        return TREES.leaves_like(items, initial, "initial must have") if options.has_initial else []

    flat = Flattened(TREES, functions, structure)
    if any(x._has_symbolic_sizes_strides for x in leaves):
        found = run_traced_anew(flat.functions(), scan, lambda: seeds(flat.items))
        return TREES.returned(found, flat.results, flat.items)

    def traced() -> tuple[tuple[Lowered, Any, Any], list[Tensor]]:
        lowered, captured = record(flat.functions(), scan, int)
        return (lowered, flat.items, flat.results), captured

    key = str(structure), scan.signature(functions), dim, options, torch.get_default_dtype()
    (lowered, items, results), captured = _MEMO.get(tuple(functions), key, traced)
    return TREES.returned(run(lowered, captured, scan, seeds(items)), results, items)


def associative_scan(
    combine_fn: Callable[[Any, Any], Any],
    xs: Any,
    dim: int,
    reverse: bool = False,
    combine_mode: str = "pointwise",
    *,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    pre: Callable[[Any], Any] | None = None,
    post: Callable[[Any, Any], Any] | None = None,
    initial: Any = None,
    return_final_state: bool = False,
) -> Any:
    """The inclusive scan of `xs`, a tensor or a pytree of them, along `dim`.

    `combine_fn(earlier, later)` must be associative. It sees tensors without `dim`, and is traced
    into the kernel whatever the `combine_mode`. So are `pre` and `post`, with which the result is
    post(scan(pre(xs)), xs). `offsets` cut `dim` into sequences, each of which is scanned alone.
    Items outside them get 0.

    `initial` and the final state are like one item, or with `offsets` have one for each sequence.
    """
    choice("combine_mode", combine_mode, ("pointwise", "generic"))
    options = Options(False, bool(reverse), initial is not None, bool(return_final_state))
    return _fold(
        Functions(pre, combine_fn, post), xs, dim, offsets, initial, check_offsets, options
    )


def associative_reduce(
    combine_fn: Callable[[Any, Any], Any],
    xs: Any,
    dim: int,
    *,
    offsets: Tensor | None = None,
    check_offsets: bool = True,
    pre: Callable[[Any], Any] | None = None,
    initial: Any = None,
) -> Any:
    """The last result of `associative_scan`, without `dim`, or along it that of each sequence."""
    options = Options(True, False, initial is not None, False)
    return _fold(
        Functions(pre, combine_fn, None), xs, dim, offsets, initial, check_offsets, options
    )
