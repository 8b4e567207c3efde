"""A forward and a backward pass as one step, in PyTorch or JAX."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

import warpfold as wf

HAS_JAX = importlib.util.find_spec("jax") is not None


@contextlib.contextmanager
def as_default(engine: wf.Engine) -> Iterator[None]:
    earlier = wf.default_engine()
    wf.set_default_engine(engine)
    try:
        yield
    finally:
        wf.set_default_engine(earlier)


def training_step(
    function: Callable[..., Tensor], xs: Sequence[Tensor], g: Tensor
) -> Callable[[], tuple[Tensor, ...]]:
    def step() -> tuple[Tensor, ...]:
        y = function(*xs)
        return y, *torch.autograd.grad(y, xs, g)

    return step


def import_jax() -> Any:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return importlib.import_module("jax")


def jax_training_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """It takes the inputs and then the gradient."""

    def step(*arrays: Any) -> tuple[Any, ...]:
        y, pull = import_jax().vjp(function, *arrays[:-1])
        return y, *pull(arrays[-1])

    return step


def assert_near(found: Sequence[Tensor], expected: Sequence[Tensor], error: float) -> None:
    """Each differs by no more than that share of its norm."""
    for a, b in zip(found, expected, strict=True):
        wide = torch.promote_types(b.dtype, torch.float32)
        assert (a.to(wide) - b.to(wide)).norm() <= error * b.to(wide).norm()


def jax_time(
    step: Callable[..., Any],
    tensors: Sequence[Tensor],
    expected: Sequence[Tensor],
    error: float = 1e-4,
    repeats: int = 1,
) -> float:
    """In microseconds, of one more step in a queue, under jit.

    A step that is shorter than JAX's dispatch needs `repeats`, which are a loop inside the jit.
    """
    jax = import_jax()

    def repeated(*arrays: Any) -> Any:
        def body(number: Any, _: Any) -> Any:
            return step(*jax.lax.optimization_barrier((arrays, number))[0])

        results = [jax.numpy.zeros(y.shape, y.dtype) for y in jax.eval_shape(step, *arrays)]
        return jax.lax.fori_loop(0, repeats, body, tuple(results))

    compiled = jax.jit(step if repeats == 1 else repeated)
    arrays = [jax.numpy.from_dlpack(x.detach().clone()) for x in tensors]
    assert_near([*map(torch.utils.dlpack.from_dlpack, compiled(*arrays))], expected, error)

    def seconds(steps: int) -> float:
        start = time.perf_counter()
        jax.block_until_ready([compiled(*arrays) for _ in range(steps)])
        return time.perf_counter() - start

    return 1e6 * statistics.median((seconds(6) - seconds(1)) / 5 for _ in range(7)) / repeats
