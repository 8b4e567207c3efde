"""The rows of embed.py for functions that are traced into operators, with their backward passes."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable
from typing import Any

import torch
from graph_peer import device_time
from torch import Tensor
from training import assert_near, import_jax, jax_time, jax_training_step, training_step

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


def against_jax(
    function: Callable[..., Any], tensors: list[Tensor], expected: tuple[Tensor, ...], error: float
) -> Row:
    """`function` takes a scan and the inputs. Both sides run under jit."""
    jax = import_jax()
    scans = importlib.import_module("warpfold.jax").associative_scan, jax.lax.associative_scan
    times, first_calls = [], []
    for scan in scans:
        step = jax_training_step(lambda *xs, scan=scan: function(scan, *xs))
        arrays = [jax.numpy.from_dlpack(x.detach().clone()) for x in tensors]
        start = time.perf_counter()
        jax.block_until_ready(jax.jit(step)(*arrays))
        first_calls.append(time.perf_counter() - start)
        times.append(jax_time(step, tensors, expected, error))
    return {"us": times[0], "peer_us": {"JAX": times[1]}, "first_call_seconds": first_calls}


def jax_recurrence() -> Row:
    tensors = recurrence_tensors()
    return against_jax(
        lambda scan, *xs: scan(affine, xs, axis=1)[1], tensors, built_in_step(*tensors)(), 3e-2
    )


def matrices(size: int) -> Row:
    """JAX gets the faster of a matmul and a sum of products, which XLA can fuse."""
    noise, g = (torch.randn(*MATRICES, size, size, device=DEVICE) for _ in range(2))
    x = (torch.eye(size, device=DEVICE) + noise / 200).requires_grad_()
    expected = training_step(lambda x: wt.associative_scan(torch.matmul, x, 1), [x], g)()

    def product(a: Any, b: Any) -> Any:
        return (a[..., None] * b[..., None, :, :]).sum(-2)

    rows = [
        against_jax(lambda scan, x, f=f: scan(f, x, axis=1), [x, g], expected, 5e-2)
        for f in (product, import_jax().numpy.matmul)
    ]
    return min(rows, key=lambda row: row["peer_us"]["JAX"])


ROWS: dict[str, Callable[[], Row]] = {
    "traced-recurrence": traced_recurrence,
    "jax-recurrence": jax_recurrence,
    "matrices-2x2": lambda: matrices(2),
    "matrices-4x4": lambda: matrices(4),
}
