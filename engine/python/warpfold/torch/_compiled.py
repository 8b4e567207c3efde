"""Carries a user's function through Dynamo.

Dynamo traces the function to a graph, and makes operands of the tensors that it captures. That
graph ends in an operator that only stands in for the call. When it is run, the call takes its place.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._higher_order_ops import wrap
from torch._subclasses.fake_tensor import is_fake

from warpfold._errors import UnsupportedError
from warpfold._versions import why_too_old
from warpfold.torch._operators import LIBRARY, TAGS, TRANSFORMS_KEY
from warpfold.torch._tensors import segment_shape

_TOO_OLD = why_too_old(torch, (2, 8), "compiling a function as an operator")


def _stand_in(
    sides: list[Tensor],
    results: list[Tensor],
    leaves: list[Tensor],
    offsets: Tensor | None,
    dim: int,
    reduces: bool,
    reverse: bool,
) -> list[Tensor]:
    """Fake results that need gradients, and are batched, whenever the real ones are."""
    if not is_fake(leaves[0]):
        raise UnsupportedError("a graph that Dynamo made of combine_fn was run without its wrapper")
    every = sum(x.sum().real for x in (*results, *leaves))
    shapes = [segment_shape(x, dim, offsets) if reduces else x.shape for x in leaves]
    return [
        (x.new_empty(shape) + every).to(x.dtype) for x, shape in zip(leaves, shapes, strict=True)
    ]


LIBRARY.define("stand_in" + torch.library.infer_schema(_stand_in, mutates_args=()), tags=TAGS)
for _key in ("CompositeImplicitAutograd", TRANSFORMS_KEY):
    LIBRARY.impl("stand_in", _stand_in, _key)


def _evaluate(nodes: Sequence[fx.Node], values: dict[fx.Node, Any], module: fx.GraphModule) -> None:
    interpreter = fx.Interpreter(module, garbage_collect_values=False)
    interpreter.env = values
    for node in nodes:
        if node not in values:
            values[node] = interpreter.run_node(node)


def _replaced(run: Callable[..., list[Tensor]], module: fx.GraphModule, *operands: Any) -> Any:
    nodes = list(module.graph.nodes)
    place = next(
        n for n, node in enumerate(nodes) if node.target is torch.ops.warpfold.stand_in.default
    )
    call: Any = nodes[place]
    values = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))
    sides, results = call.args[:2]

    def function(*given: Tensor) -> list[Tensor]:
        own = values | dict(zip(sides, given, strict=True))
        _evaluate(nodes[:place], own, module)
        return [own[node] for node in results]

    # The rest of the compiled code counts on the layout that the stand-in has.
    outputs = run(function, *fx.node.map_arg(call.args[2:], values.__getitem__))
    values[call] = [y.contiguous() for y in outputs]
    _evaluate(nodes[place:], values, module)
    return values[nodes[-1]]


def _wrapper(run: Callable[..., list[Tensor]], module: fx.GraphModule) -> Callable[..., Any]:
    return functools.partial(_replaced, run, module)


def run_later(
    run: Callable[..., list[Tensor]],
    function: Callable[..., Sequence[Tensor]],
    leaves: Sequence[Tensor],
    offsets: Tensor | None,
    dim: int,
    reduces: bool,
    reverse: bool,
) -> list[Tensor]:
    """It is `run` of all the other arguments, once Dynamo is done."""
    if _TOO_OLD:
        raise UnsupportedError(_TOO_OLD)

    def body(*sides: Tensor) -> list[Tensor]:
        found: list[Tensor] = torch.ops.warpfold.stand_in.default(
            list(sides), function(*sides), leaves, offsets, dim, reduces, reverse
        )
        return found

    sides = [x.new_empty(segment_shape(x, dim, None)) for x in (*leaves, *leaves)]
    return list(wrap.dynamo_bypassing_wrapper(functools.partial(_wrapper, run), body, *sides))
