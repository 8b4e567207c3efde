"""Custom operators that eager calls on plain tensors can bypass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from warpfold.torch._tensors import PYTORCH

Result = TypeVar("Result")


class Operator(Generic[Result]):
    """The dispatcher costs several launches' time, and only tracing and subclasses need it.

    `launch` queues the work, and `fake` only makes its results. The first `tensors` of their
    arguments are tensors or None.
    """

    def __init__(
        self, name: str, tensors: int, launch: Callable[..., Result], fake: Callable[..., Result]
    ) -> None:
        self._tensors = tensors
        self._launch = launch
        self._custom: Any = torch.library.custom_op(f"warpfold::{name}", launch, mutates_args=())
        self._custom.register_fake(fake)
        self._name = name
        self._with_gradient: Callable[..., Result] = self._custom

    def register_autograd(self, save: Callable[..., None], gradient: Callable[..., Any]) -> None:
        self._custom.register_autograd(gradient, setup_context=save)
        launch = self._launch

        def forward(ctx: Any, *inputs: Any) -> Result:
            output = launch(*inputs)
            save(ctx, inputs, output)
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(gradient)}
        base: Any = torch.autograd.Function
        function: Any = type(f"warpfold_{self._name}", (base,), methods)
        # Function.apply only adds what torch.func needs, and takes as long as the launch.
        self._with_gradient = super(base, function).apply  # type: ignore[misc]

    def __call__(self, *inputs: Any) -> Result:
        call: Callable[..., Result] = self._custom
        if torch.compiler.is_compiling():
            return call(*inputs)
        needs_gradient = False
        x: Tensor | None
        for x in inputs[: self._tensors]:
            if x is None:
                continue
            if not PYTORCH.tensors.is_bare(x):
                return call(*inputs)
            needs_gradient = needs_gradient or x.requires_grad
        if needs_gradient and torch.is_grad_enabled():
            return self._with_gradient(*inputs)
        return self._launch(*inputs)
