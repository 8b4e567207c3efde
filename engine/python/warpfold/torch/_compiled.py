"""Carries a user's functions through Dynamo.

Dynamo traces them in turn to one graph, and makes operands of the tensors that they capture. That
graph ends in an operator that only stands in for the call. The call replaces it when it is run.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._higher_order_ops import wrap
from torch._subclasses.fake_tensor import is_fake

from warpfold._errors import UnsupportedError
from warpfold._tracing.lowering import Options
from warpfold._tracing.tracing import scanned_axis
from warpfold._tracing.trees import Flattened, Functions
from warpfold._versions import why_too_old
from warpfold.torch._operators import LIBRARY, TAGS, TRANSFORMS_KEY
from warpfold.torch._tensors import accumulator_of, segment_shape
from warpfold.torch._traces import TREES, Scan, run_traced_anew

_TOO_OLD = why_too_old(torch, (2, 8), "compiling a function as an operator")


def _stand_in(
    leaves: list[Tensor],
    items: list[Tensor],
    sides: list[Tensor],
    combined: list[Tensor],
    states: list[Tensor],
    results: list[Tensor],
    initial: list[Tensor],
    offsets: Tensor | None,
    dim: int,
    options: list[bool],
) -> list[Tensor]:
    """Fake results that need gradients, and are batched, whenever the real ones are.

    With no `pre` there are no `items`, and with no `post` no `states` or `results`.
    """
    if not is_fake(leaves[0]):
        raise UnsupportedError("a graph that Dynamo made of combine_fn was run without its wrapper")
    own, items = Options(*options), items or leaves
    every = sum(x.sum().real for x in (*items, *combined, *results, *initial))
    forms = [
        (segment_shape(y, dim, offsets) if own.reduces else y.shape, y.dtype)
        for y in results or items
    ]
    if own.gives_final:
        forms += [(segment_shape(x, dim, offsets), accumulator_of(x.dtype)) for x in items]
    return [(leaves[0].new_empty(shape) + every).to(dtype) for shape, dtype in forms]


LIBRARY.define("stand_in" + torch.library.infer_schema(_stand_in, mutates_args=()), tags=TAGS)
for _key in ("CompositeImplicitAutograd", TRANSFORMS_KEY):
    LIBRARY.impl("stand_in", _stand_in, _key)


def _evaluate(nodes: Sequence[fx.Node], values: dict[fx.Node, Any], module: fx.GraphModule) -> None:
    """One function may use a size that Dynamo has taken for another."""
    interpreter = fx.Interpreter(module, garbage_collect_values=False)
    interpreter.env = values
    for node in nodes:
        if node not in values:
            _evaluate(node.all_input_nodes, values, module)
            values[node] = interpreter.run_node(node)


def _replaced(module: fx.GraphModule, *operands: Any) -> Any:
    nodes = list(module.graph.nodes)
    call: Any = next(x for x in nodes if x.target is torch.ops.warpfold.stand_in.default)
    values = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))
    leaves, items, sides, combined, states, results, initial, offsets, dim, options = call.args

    def between(after: Any, before: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
        def function(*given: Tensor) -> list[Tensor]:
            own = values | dict(zip(inputs, given, strict=True))
            first = nodes.index(after) + 1 if after else 0
            _evaluate([*nodes[first : nodes.index(before)], *outputs], own, module)
            return [own[node] for node in outputs]

        return function

    functions = Functions(
        between(None, sides[0], leaves, items) if items else None,
        between(sides[-1], states[0] if states else call, sides, combined),
        between(states[-1], call, [*states, *leaves], results) if states else None,
    )
    scan = Scan([values[x] for x in leaves], dim, values.get(offsets), False, Options(*options))
    outputs = run_traced_anew(functions, scan, lambda: [values[x] for x in initial])
    # The rest of the compiled code counts on the layout that the stand-in has.
    values[call] = [y.contiguous() for y in outputs]
    _evaluate(nodes[nodes.index(call) :], values, module)
    return values[nodes[-1]]


def _wrapper(module: fx.GraphModule) -> Any:
    return functools.partial(_replaced, module)


def run_later(given: Functions, structure: Any, scan: Scan, initial: Any) -> Any:
    """It is the call's result, once Dynamo is done."""
    if _TOO_OLD:
        raise UnsupportedError(_TOO_OLD)

    def body(*leaves: Tensor) -> Any:
        flat = Flattened(TREES, given, structure)
        pre, combine, post = flat.functions()
        items = [] if pre is None else pre(*leaves)
        scanned = items or list(leaves)
        dim = scanned_axis([x.shape for x in scanned], scan.dim, "the result of pre")
        sides = [x.new_empty(segment_shape(x, dim, None)) for x in scanned * 2]
        combined = combine(*sides)
        states = [] if post is None else [torch.empty_like(x) for x in scanned]
        results = [] if post is None else post(*states, *leaves)
        first = (
            [] if initial is None else TREES.leaves_like(flat.items, initial, "initial must have")
        )
        lists = list(leaves), items, sides, combined, states, results, first
        found = torch.ops.warpfold.stand_in.default(*lists, scan.offsets, dim, list(scan.options))
        return TREES.returned(found, flat.results, flat.items)

    return wrap.dynamo_bypassing_wrapper(_wrapper, body, *scan.leaves)
