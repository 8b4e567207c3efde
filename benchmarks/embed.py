"""Times the rows of warpfold.torch that the arguments name, beside their peers, and prints JSON."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import fused
import operators
import ragged
import torch
from graph_peer import device_time, graph_time
from torch import Tensor

import warpfold as wf
import warpfold.torch as wt

SHAPE = (32768, 8192)
CALL_SHAPE = (8, 1024)
BATCHES = 31
BATCH_CALLS = 250

Row = dict[str, Any]
Job = Callable[[Tensor], Any]


def backward_of(y: Tensor, inputs: list[Tensor], g: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    return lambda: torch.autograd.grad(y, inputs, g, retain_graph=True)


def randoms(count: int, shape: tuple[int, ...], dtype: torch.dtype) -> list[Tensor]:
    return [torch.rand(shape, dtype=dtype, device="cuda") for _ in range(count)]


def recurrence_backward(dtype: torch.dtype) -> Row:
    a, b, g = randoms(3, SHAPE, dtype)
    h = wt.linear_recurrence(a.requires_grad_(), b.requires_grad_(), 1)
    backward = backward_of(h, [a, b], g)
    da, db = backward()
    with torch.no_grad():
        torch.testing.assert_close(db[:, -1], g[:, -1])
        torch.testing.assert_close(db[:, :-1], g[:, :-1] + a[:, 1:] * db[:, 1:])
        torch.testing.assert_close(da[:, 1:], db[:, 1:] * h[:, :-1])
    # It reads a, h and g, and writes two gradients.
    return {"us": device_time(backward), "peer_us": {}, "bytes": 5 * a.nbytes}


def factors() -> Tensor:
    """A row has one zero on average, and its other items are near 1, so no product underflows."""
    x = 1 + torch.randn(SHAPE, device="cuda") / 100
    return x.masked_fill_(torch.rand_like(x) < 1 / SHAPE[1], 0)


def cumprod_backward() -> Row:
    x = factors().requires_grad_()
    g = torch.rand_like(x)
    ours, theirs = (backward_of(y, [x], g) for y in (wt.cumprod(x, 1), torch.cumprod(x, 1)))
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=1e-3)
    times = {"us": device_time(ours), "peer_us": {"PyTorch": device_time(theirs)}}
    return {**times, "bytes": 4 * x.nbytes}


def cumprod_tangent() -> Row:
    """With the products themselves."""
    given = (factors(),), (torch.rand(SHAPE, device="cuda"),)
    ours, theirs = (
        functools.partial(torch.func.jvp, functools.partial(own.cumprod, dim=1), *given)
        for own in (wt, torch)
    )
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=1e-3)
    times = {"us": device_time(ours), "peer_us": {"PyTorch": device_time(theirs)}}
    return {**times, "bytes": 4 * given[0][0].nbytes}


def accelerated_scan(a: Tensor, b: Tensor) -> Callable[[], Tensor]:
    return functools.partial(importlib.import_module("accelerated_scan.scalar").scan, a, b)


def fla(name: str, a: Tensor, b: Tensor) -> Callable[[], Tensor]:
    """It takes the logarithms of the gates. Making those is not timed."""
    function, logs = getattr(importlib.import_module("fla.ops.hgrn"), name), a.float().log()
    gates = logs.to(a.dtype)
    return lambda: function(b, gates)[0]


@functools.cache
def compiled_scan() -> Any:
    scan = importlib.import_module("torch._higher_order_ops.associative_scan").associative_scan

    def compose(first: Any, second: Any) -> Any:
        return first[0] * second[0], second[0] * first[1] + second[1]

    return torch.compile(lambda a, b, dim: scan(compose, (a, b), dim)[1], dynamic=False)


def recurrence_with_peers(shape: tuple[int, int, int], dim: int) -> Row:
    """In bf16, in a graph over two sets of arrays. Each peer runs along the axis that it is for."""
    makers: dict[str, Callable[[Tensor, Tensor], Callable[[], Tensor]]] = {
        "Warpfold": lambda a, b: lambda: wt.linear_recurrence(a, b, dim),
        "torch.compile": lambda a, b: lambda: compiled_scan()(a, b, dim),
    }
    if dim == 2 and importlib.util.find_spec("accelerated_scan"):
        makers["accelerated-scan"] = accelerated_scan
    if dim == 1 and importlib.util.find_spec("fla"):
        for name in ("chunk_hgrn", "fused_recurrent_hgrn"):
            makers[f"fla {name}"] = functools.partial(fla, name)
    arrays = [randoms(2, shape, torch.bfloat16) for _ in range(2)]
    a, b = arrays[0]
    expected = wt.linear_recurrence(a.double(), b.double(), dim)
    times, left_out = {}, {}
    for name, make in makers.items():
        try:
            calls = [make(*pair) for pair in arrays]
            # Some peers combine in bf16.
            torch.testing.assert_close(calls[0]().double(), expected, rtol=0.1, atol=0.01)
            times[name] = graph_time(calls)
        except Exception as error:  # each peer has its own kinds of refusal
            if name == "Warpfold":
                raise
            left_out[name] = str(error).partition("\n")[0]
    row = {"us": times.pop("Warpfold"), "peer_us": times, "bytes": 3 * a.nbytes}
    return {**row, "peers_left_out": left_out} if left_out else row


def recurrence_transposed() -> Row:
    a, b = randoms(2, (8, 2560, 4096), torch.bfloat16)
    viewed = functools.partial(wt.linear_recurrence, a.mT, b.mT, 1)
    itself = functools.partial(wt.linear_recurrence, a, b, 2)
    torch.testing.assert_close(viewed(), itself().mT, rtol=0, atol=0)
    return {"us": device_time(viewed), "peer_us": {"the array itself": device_time(itself)}}


def batch_norm_variance(dtype: torch.dtype) -> Row:
    """Over the axes apart of a convolution's output, in a graph."""
    arrays = randoms(8, (32, 256, 28, 28), dtype)
    ours = [functools.partial(wf.reduce, x, "var", axis=(0, 2, 3)) for x in arrays]
    theirs = [functools.partial(torch.var, x, (0, 2, 3), correction=0) for x in arrays]
    torch.testing.assert_close(ours[0](), theirs[0]())
    times = {"us": graph_time(ours), "peer_us": {"PyTorch": graph_time(theirs)}}
    return {**times, "bytes": arrays[0].nbytes}


def host_times(ours: Job, theirs: Job, shape: tuple[int, ...], requires_grad: bool = False) -> Row:
    """Batches of calls on other tensors each and then a wait, with the two taking turns."""
    tensors = [x.requires_grad_(requires_grad) for x in randoms(BATCH_CALLS, shape, torch.float32)]
    torch.testing.assert_close(ours(tensors[0]), theirs(tensors[0]))
    samples: dict[Job, list[float]] = {ours: [], theirs: []}
    for _ in range(BATCHES):
        for job, times in samples.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for x in tensors:
                job(x)
            torch.cuda.synchronize()
            times.append(1e6 * (time.perf_counter() - start) / BATCH_CALLS)
    microseconds, peer = map(statistics.median, samples.values())
    return {"us": microseconds, "peer_us": {"PyTorch": peer}}


def cumsum_call(shape: tuple[int, ...]) -> Row:
    return host_times(lambda x: wt.cumsum(x, -1), lambda x: torch.cumsum(x, -1), shape)


def cumsum_call_backward() -> Row:
    g = torch.rand(CALL_SHAPE, device="cuda")
    return host_times(
        lambda x: torch.autograd.grad(wt.cumsum(x, 1), x, g),
        lambda x: torch.autograd.grad(torch.cumsum(x, 1), x, g),
        CALL_SHAPE,
        requires_grad=True,
    )


ROWS: dict[str, Callable[[], Row]] = {
    "torch-call": lambda: cumsum_call((1024,)),
    "torch-call-rows": lambda: cumsum_call(CALL_SHAPE),
    "torch-call-backward": cumsum_call_backward,
    "python-call": lambda: host_times(
        lambda x: wf.scan(x, axis=1), lambda x: torch.cumsum(x, 1), CALL_SHAPE
    ),
    "recurrence-backward": lambda: recurrence_backward(torch.float32),
    "recurrence-backward-bf16": lambda: recurrence_backward(torch.bfloat16),
    "cumprod-backward": cumprod_backward,
    "also-cumprod-tangent": cumprod_tangent,
    "also-batch-norm": lambda: batch_norm_variance(torch.float32),
    "also-batch-norm-bf16": lambda: batch_norm_variance(torch.bfloat16),
    "recurrence-transposed": recurrence_transposed,
    "recurrence-small-bf16": lambda: recurrence_with_peers((4, 1024, 4096), 2),
    "also-recurrence-8k-bf16": lambda: recurrence_with_peers((8, 1024, 8192), 2),
    "also-recurrence-time-first-bf16": lambda: recurrence_with_peers((8, 4096, 2560), 1),
    **ragged.ROWS,
    **operators.ROWS,
    **fused.ROWS,
}


def main() -> None:
    rows = [{"id": row_id, **row()} for row_id, row in ROWS.items() if row_id in sys.argv[1:]]
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main()
