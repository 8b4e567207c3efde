"""Times the rows of warpfold.torch that the arguments name, beside PyTorch, and prints JSON."""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import warpfold.torch as wt

SHAPE = (32768, 8192)
SAMPLES = 15
BATCHES = 31
BATCH_CALLS = 250

Row = dict[str, Any]


def device_time(call: Callable[[], object]) -> float:
    """The median in microseconds. Each call is queued behind another, so the GPU never idles."""
    event: Any = torch.cuda.Event
    start, stop = event(enable_timing=True), event(enable_timing=True)
    samples = []
    for _ in range(SAMPLES):
        call()
        start.record()
        call()
        stop.record()
        stop.synchronize()
        samples.append(1000 * float(start.elapsed_time(stop)))
    return statistics.median(samples)


def backward_of(y: Tensor, inputs: list[Tensor], g: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    return lambda: torch.autograd.grad(y, inputs, g, retain_graph=True)


def recurrence_backward() -> Row:
    a, b, g = (torch.rand(SHAPE, device="cuda") for _ in range(3))
    h = wt.linear_recurrence(a.requires_grad_(), b.requires_grad_(), 1)
    backward = backward_of(h, [a, b], g)
    da, db = backward()
    with torch.no_grad():
        torch.testing.assert_close(db[:, -1], g[:, -1])
        torch.testing.assert_close(db[:, :-1], g[:, :-1] + a[:, 1:] * db[:, 1:])
        torch.testing.assert_close(da[:, 1:], db[:, 1:] * h[:, :-1])
    # It reads a, h and g, and writes two gradients.
    return {"us": device_time(backward), "peer_us": {}, "bytes": 5 * a.nbytes}


def cumprod_backward() -> Row:
    """A row has one zero on average, and its other items are near 1, so no product underflows."""
    x = 1 + torch.randn(SHAPE, device="cuda") / 100
    x.masked_fill_(torch.rand_like(x) < 1 / SHAPE[1], 0).requires_grad_()
    g = torch.rand_like(x)
    ours, theirs = (backward_of(y, [x], g) for y in (wt.cumprod(x, 1), torch.cumprod(x, 1)))
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=1e-3)
    times = {"us": device_time(ours), "peer_us": {"PyTorch": device_time(theirs)}}
    return {**times, "bytes": 4 * x.nbytes}


def torch_call() -> Row:
    """Batches of calls and then a wait, with the two taking turns."""
    x = torch.rand(1 << 10, device="cuda")
    torch.testing.assert_close(wt.cumsum(x, 0), torch.cumsum(x, 0))
    samples: dict[Callable[[Tensor, int], Tensor], list[float]] = {wt.cumsum: [], torch.cumsum: []}
    for _ in range(BATCHES):
        for cumsum, times in samples.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(BATCH_CALLS):
                cumsum(x, 0)
            torch.cuda.synchronize()
            times.append(1e6 * (time.perf_counter() - start) / BATCH_CALLS)
    ours, theirs = map(statistics.median, samples.values())
    return {"us": ours, "peer_us": {"PyTorch": theirs}}


def main() -> None:
    rows = {
        "recurrence-backward": recurrence_backward,
        "cumprod-backward": cumprod_backward,
        "torch-call": torch_call,
    }
    json.dump([{"id": row_id, **rows[row_id]()} for row_id in sys.argv[1:]], sys.stdout)


if __name__ == "__main__":
    main()
