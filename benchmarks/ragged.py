"""The rows of embed.py for segments that have columns."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from graph_peer import device_time, graph_time
from torch import Tensor
from training import HAS_JAX, import_jax, jax_time, training_step

import warpfold.torch as wt

DEVICE = "cuda"
NODES = 169_343
RAYS = 65_536
PACKED = (32768, 2560)
SEQUENCES = 40

Row = dict[str, Any]


def offsets_of(lengths: Tensor) -> Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).to(DEVICE, torch.int32)


def uniform(count: int) -> Tensor:
    return torch.rand(count, generator=torch.Generator().manual_seed(1), dtype=torch.float64)


def graph_edges(columns: int, dtype: torch.dtype = torch.float32) -> tuple[Tensor, Tensor]:
    """A few nodes have thousands of edges, and most have about five."""
    offsets = offsets_of((4.5 / uniform(NODES) ** 0.7).clamp(1, 13_000).long())
    return torch.randn(int(offsets[-1]), columns, device=DEVICE, dtype=dtype), offsets


def ids_of(offsets: Tensor) -> Tensor:
    return torch.repeat_interleave(offsets.diff())


def segment_sum_wide(dtype: torch.dtype) -> Row:
    x, offsets = graph_edges(128, dtype)
    ours = functools.partial(wt.segment_reduce, x, "sum", offsets=offsets)
    theirs = functools.partial(torch.segment_reduce, x, "sum", offsets=offsets, unsafe=True)
    exact = torch.segment_reduce(x.double(), "sum", offsets=offsets)
    torch.testing.assert_close(ours().double(), exact, rtol=1e-2, atol=1e-3)
    moved = x.nbytes + offsets.nbytes + exact.numel() * dtype.itemsize
    return {"us": device_time(ours), "peer_us": {"PyTorch": device_time(theirs)}, "bytes": moved}


def segment_sum_narrow() -> Row:
    """In a graph, over enough arrays to outgrow L2."""
    offsets = offsets_of((65 * uniform(RAYS)).long())
    arrays = [torch.randn(int(offsets[-1]), 3, device=DEVICE) for _ in range(6)]
    ours, theirs = (
        [
            functools.partial(module.segment_reduce, x, "sum", offsets=offsets, unsafe=True)
            for x in arrays
        ]
        for module in (wt, torch)
    )
    torch.testing.assert_close(ours[0](), theirs[0](), rtol=1e-4, atol=1e-4)
    return {"us": graph_time(ours), "peer_us": {"PyTorch": graph_time(theirs)}}


def jax_max_training(
    x: Tensor, offsets: Tensor, g: Tensor, expected: tuple[Tensor, Tensor]
) -> float:
    """JAX gets sorted ids, which are made beforehand."""
    jax = import_jax()

    def step(x: Any, ids: Any, g: Any) -> tuple[Any, Any]:
        y, pull = jax.vjp(lambda x: jax.ops.segment_max(x, ids, len(g), indices_are_sorted=True), x)
        return y, pull(g)[0]

    return jax_time(step, (x, ids_of(offsets).int(), g), expected)


def segment_max_training() -> Row:
    x, offsets = graph_edges(128)
    g = torch.rand(NODES, 128, device=DEVICE)
    ours = training_step(
        lambda x: wt.segment_reduce(x, "max", offsets=offsets), [x.requires_grad_()], g
    )
    y, dx = ours()
    torch.testing.assert_close(y, torch.segment_reduce(x, "max", offsets=offsets))
    peers = {"JAX": jax_max_training(x, offsets, g, (y.detach(), dx))} if HAS_JAX else {}
    return {"us": device_time(ours), "peer_us": peers}


def scattered_softmax(x: Tensor, ids: Tensor) -> Tensor:
    """As graph libraries write it. The peaks need no gradient."""
    places = ids[:, None].expand_as(x)
    rows = x.new_zeros(NODES, x.shape[1])
    peaks = rows.scatter_reduce(0, places, x.detach(), "amax", include_self=False)
    weights = (x - peaks[ids]).exp()
    return weights / rows.scatter_add(0, places, weights)[ids]


def segment_softmax_training() -> Row:
    x, offsets = graph_edges(8)
    g, ids = torch.rand_like(x), ids_of(offsets).long()
    compiled = torch.compile(scattered_softmax, dynamic=False)
    ours = training_step(lambda x: wt.segment_softmax(x, offsets), [x.requires_grad_()], g)
    theirs = training_step(lambda x: compiled(x, ids), [x], g)
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=1e-5)
    return {"us": device_time(ours), "peer_us": {"torch.compile": device_time(theirs)}}


def recurrence_packed() -> Row:
    a, b = (torch.rand(PACKED, device=DEVICE, dtype=torch.bfloat16) for _ in range(2))
    cuts = (uniform(SEQUENCES - 1) * len(a)).long().sort().values
    lengths = cuts.diff(prepend=cuts.new_zeros(1), append=cuts.new_full((1,), len(a)))
    ours = functools.partial(wt.linear_recurrence, a, b, 0, offsets=offsets_of(lengths))
    apart = zip(a.split(lengths.tolist()), b.split(lengths.tolist()), strict=True)
    torch.testing.assert_close(
        ours(), torch.cat([wt.linear_recurrence(*pair, 0) for pair in apart])
    )
    return {"us": device_time(ours), "peer_us": {}, "bytes": 3 * a.nbytes}


ROWS: dict[str, Callable[[], Row]] = {
    "segment-sum-wide": lambda: segment_sum_wide(torch.float32),
    "segment-sum-wide-bf16": lambda: segment_sum_wide(torch.bfloat16),
    "segment-sum-narrow": segment_sum_narrow,
    "segment-max-training": segment_max_training,
    "segment-softmax-training": segment_softmax_training,
    "recurrence-packed": recurrence_packed,
}
