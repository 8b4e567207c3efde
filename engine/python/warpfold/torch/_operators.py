"""Custom operators that work under every transform, and that plain eager calls bypass."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from warpfold.torch._tensors import PYTORCH

Result = TypeVar("Result")
Gradients = Sequence[Tensor | None]
# From the inputs, their tangents and the outputs, the tangents of the outputs.
Tangent = Callable[[Sequence[Any], Gradients, Sequence[Tensor]], Gradients]

LIBRARY: Any = torch.library.Library("warpfold", "DEF")
TAGS = (torch.Tag.pt2_compliant_tag,)
# A call reaches it before any other key, whenever a transform of torch.func is active.
TRANSFORMS_KEY = "FuncTorchDynamicLayerFrontMode"

is_transforming: Callable[[], bool] = torch._C._are_functorch_transforms_active


def listed(result: Any) -> tuple[Tensor, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _is_inexact(x: object) -> bool:
    return isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex())


def _batch_level(x: Any) -> int:
    """The innermost, or 0. A tensor gives no items for a level that it lacks."""
    if not isinstance(x, Tensor) or not torch._C._functorch.is_legacy_batchedtensor(x):
        return 0
    return next((n for n in range(63, 1, -1) if len(torch._remove_batch_dim(x, n, 0, 0))), 1)


def batched_offsets(offsets: Tensor | None, place: int | None, dim: int) -> Tensor | None:
    """For tensors that have gained a first dimension, and had their offsets cut `dim`."""
    if offsets is None or place is None:
        return offsets
    offsets = offsets.movedim(place, 0)
    return offsets.reshape(offsets.shape[0], *[1] * (dim + 2 - offsets.ndim), *offsets.shape[1:])


class Operator(Generic[Result]):
    """The dispatcher costs several launches' time, and only tracing and subclasses need it.

    `launch` queues the work, and `fake` only makes its results. The first `tensors` of their
    arguments are tensors or None. If their last is a list `arrays`, a call gives its items one by
    one. Under vmap every tensor but `offsets` gains a first dimension, and `dim` counts that.
    """

    def __init__(
        self, name: str, tensors: int, launch: Callable[..., Result], fake: Callable[..., Result]
    ) -> None:
        self._name = name
        self._tensors = tensors
        self._names = list(inspect.signature(launch).parameters)
        self._fixed = len(self._names) - (self._names[-1] == "arrays")
        self._launch = self._spread(launch)
        schema = torch.library.infer_schema(launch, mutates_args=())
        LIBRARY.define(name + schema, tags=TAGS)
        LIBRARY.impl(name, launch, "CompositeExplicitAutograd")
        torch.library.register_fake(f"warpfold::{name}", fake, lib=LIBRARY)
        self._op = getattr(torch.ops.warpfold, name).default
        self._with_gradient: Callable[..., Result] = self._dispatch

    def _spread(self, function: Callable[..., Result]) -> Callable[..., Result]:
        fixed = self._fixed
        if fixed == len(self._names):
            return function
        return lambda *inputs: tuple(function(*inputs[:fixed], list(inputs[fixed:])))  # type: ignore[arg-type,return-value]

    def _dispatch(self, *inputs: Any) -> Result:
        if self._fixed == len(self._names):
            return self._op(*inputs)  # type: ignore[no-any-return]
        return tuple(self._op(*inputs[: self._fixed], list(inputs[self._fixed :])))  # type: ignore[return-value]

    def save_inputs(self, ctx: Any, inputs: tuple[Any, ...], _: object) -> None:
        ctx.options = inputs[self._tensors :]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs[: self._tensors])

    def linear(self, inputs: Sequence[Any], tangents: Gradients, _: object) -> Gradients:
        """The tangent, if it is linear in its first input, and no other has one."""
        return listed(self(tangents[0], *inputs[1:]))

    def register_autograd(
        self, save: Callable[..., None], gradient: Callable[..., Any], tangent: Tangent
    ) -> None:
        launch = self._launch

        def plain(ctx: Any, *inputs: Any) -> Result:
            output = launch(*inputs)
            save(ctx, inputs, output)
            return output

        def forward(*inputs: Any) -> Result:
            with torch._C._AutoDispatchBelowAutograd():
                return self._dispatch(*inputs)

        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            save(ctx, inputs, output)
            values = *inputs, *listed(output)
            ctx.others = [None if isinstance(x, Tensor) else x for x in values]
            ctx.save_for_forward(*(x if isinstance(x, Tensor) else None for x in values))

        def jvp(ctx: Any, *tangents: Tensor | None) -> Any:
            # PyTorch turns forward mode off here, which would lose an outer level's tangents.
            with forward_ad._set_fwd_grad_enabled(True):
                pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
                # There is only the level 0, which is not the current one while a graph is traced.
                values = [
                    y if x is None else forward_ad.unpack_dual(x, level=0)[0] for x, y in pairs
                ]
                inputs, outputs = values[: len(tangents)], values[len(tangents) :]
                given = [
                    t if _is_inexact(x) else None for x, t in zip(inputs, tangents, strict=True)
                ]
                found = tangent(inputs, given, outputs)
            return tuple(
                torch.zeros_like(y) if t is None and _is_inexact(y) else t
                for y, t in zip(outputs, found, strict=True)
            )

        base: Any = torch.autograd.Function

        def function(**methods: Callable[..., Any]) -> Any:
            members = {name: staticmethod(method) for name, method in methods.items()}
            return type(f"warpfold_{self._name}", (base,), members)

        # Function.apply only adds what torch.func needs, and takes as long as the launch.
        self._with_gradient = super(base, function(forward=plain, backward=gradient)).apply  # type: ignore[misc]
        general = function(
            forward=forward,
            setup_context=setup_context,
            backward=gradient,
            jvp=jvp,
            vmap=lambda info, places, *inputs: self._vmap(info.batch_size, places, inputs),
        )

        def taking_lists(run: Callable[..., Any]) -> Callable[..., Any]:
            fixed = self._fixed
            return lambda *inputs: run(*inputs[:fixed], *itertools.chain(*inputs[fixed:]))

        for key in ("Autograd", TRANSFORMS_KEY):
            LIBRARY.impl(self._name, taking_lists(general.apply), key)
        LIBRARY.impl(self._name, taking_lists(self._vectorized), "Batched")

    def _vectorized(self, *inputs: Any) -> Any:
        """`vectorize=True` in torch.autograd.functional has batched tensors of its own kind."""
        levels = [_batch_level(x) for x in inputs]
        level = max(levels)
        places = [0 if own == level else None for own in levels]
        pairs = zip(inputs, places, strict=True)
        plain = [
            x if place is None else torch._remove_batch_dim(x, level, 0, 0) for x, place in pairs
        ]
        result, found = self._vmap(len(plain[places.index(0)]), places, plain)
        if isinstance(result, Tensor):
            return torch._add_batch_dim(result, 0, level)
        pairs = zip(result, found, strict=True)
        return tuple(
            y if place is None else torch._add_batch_dim(y, 0, level) for y, place in pairs
        )

    def _vmap(
        self, size: int, places: Sequence[int | None], inputs: Sequence[Any]
    ) -> tuple[Any, Any]:
        dim = inputs[self._names.index("dim")]
        moved = list(inputs)
        for number, (x, place) in enumerate(zip(inputs, places, strict=True)):
            name = self._names[min(number, len(self._names) - 1)]
            if name == "offsets":
                moved[number] = batched_offsets(x, place, dim)
            elif name == "dim":
                moved[number] = dim + 1
            elif isinstance(x, Tensor):
                moved[number] = x.expand(size, *x.shape) if place is None else x.movedim(place, 0)
        result = self(*moved)
        # A result that is not wanted has no elements.
        found = tuple(None if y.shape == (0,) else 0 for y in listed(result))
        return result, found[0] if isinstance(result, Tensor) else found

    def __call__(self, *inputs: Any) -> Result:
        if torch.compiler.is_compiling() or forward_ad._current_level >= 0:
            return self._dispatch(*inputs)
        needs_gradient = False
        x: Tensor | None
        for x in inputs[: self._tensors] + inputs[self._fixed :]:
            if x is None:
                continue
            if not PYTORCH.tensors.is_bare(x):
                return self._dispatch(*inputs)
            needs_gradient = needs_gradient or x.requires_grad
        if needs_gradient and torch.is_grad_enabled():
            return self._with_gradient(*inputs)
        return self._launch(*inputs)
