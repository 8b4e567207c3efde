"""The rows of embed.py for functions that are traced into operators, with their backward passes."""

from __future__ import annotations

import functools
import importlib
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from graph_peer import device_time
from torch import Tensor
from training import as_default, assert_near, import_jax, jax_time, jax_training_step, training_step

import warpfold as wf
import warpfold.torch as wt

DEVICE = "cuda"
RECURRENCE = (8, 4096, 2560)
MATRICES = (64, 4096)

Row = dict[str, Any]


def affine(left: Any, right: Any) -> tuple[Any, Any]:
    return left[0] * right[0], right[0] * left[1] + right[1]


def recurrence_tensors() -> list[Tensor]:
    """Gates, terms and a gradient."""
    made = (torch.rand(RECURRENCE, device=DEVICE, dtype=torch.bfloat16) for _ in range(3))
    return [x.requires_grad_(number < 2) for number, x in enumerate(made)]


def built_in_step(a: Tensor, b: Tensor, g: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    return training_step(lambda a, b: wt.linear_recurrence(a, b, 1), (a, b), g)


def traced_recurrence() -> Row:
    a, b, g = recurrence_tensors()
    ours = training_step(lambda a, b: wt.associative_scan(affine, (a, b), 1)[1], (a, b), g)
    theirs = built_in_step(a, b, g)
    assert_near(ours(), theirs(), 1e-2)
    return {"us": device_time(ours), "peer_us": {"built-in": device_time(theirs)}}


def first_call_seconds(step: Callable[..., Any], tensors: list[Tensor]) -> float:
    """With an empty kernel cache, once JAX and NVRTC have each compiled something else."""
    jax = import_jax()
    arrays = [jax.numpy.from_dlpack(x.detach().clone()) for x in tensors]
    with (
        tempfile.TemporaryDirectory() as cache,
        as_default(wf.Engine(DEVICE, cache_directory=cache)),
    ):
        importlib.import_module("warpfold.jax").cummax(jax.numpy.arange(9) + 1).block_until_ready()
        start = time.perf_counter()
        jax.block_until_ready(jax.jit(step)(*arrays))
        return time.perf_counter() - start


def against_jax(
    function: Callable[..., Any],
    tensors: list[Tensor],
    reference: Callable[[], tuple[Tensor, ...]],
    error: float,
    repeats: int = 1,
) -> Row:
    """`function` takes a scan and the inputs. Both sides run under jit."""
    scans = importlib.import_module("warpfold.jax"), import_jax().lax
    steps = [jax_training_step(functools.partial(function, x.associative_scan)) for x in scans]
    first_calls = [first_call_seconds(step, tensors) for step in steps]
    expected = reference()
    ours, theirs = (
        min(jax_time(step, tensors, expected, error, n) for n in {1, repeats}) for step in steps
    )
    return {"us": ours, "peer_us": {"JAX": theirs}, "first_call_seconds": first_calls}


def jax_recurrence() -> Row:
    tensors = recurrence_tensors()
    return against_jax(
        lambda scan, *xs: scan(affine, xs, axis=1)[1], tensors, built_in_step(*tensors), 3e-2
    )


def matrices(size: int) -> Row:
    """JAX gets a sum of products, which XLA fuses, and which is twice as fast as its matmul."""
    noise, g = (torch.randn(*MATRICES, size, size, device=DEVICE) for _ in range(2))
    x = (torch.eye(size, device=DEVICE) + noise / 200).requires_grad_()
    reference = training_step(lambda x: wt.associative_scan(torch.matmul, x, 1), [x], g)

    def product(a: Any, b: Any) -> Any:
        return (a[..., None] * b[..., None, :, :]).sum(-2)

    return against_jax(lambda scan, x: scan(product, x, axis=1), [x, g], reference, 5e-2, 20)


ROWS: dict[str, Callable[[], Row]] = {
    "jax-recurrence": jax_recurrence,
    "traced-recurrence": traced_recurrence,
    "matrices-2x2": lambda: matrices(2),
    "matrices-4x4": lambda: matrices(4),
}
