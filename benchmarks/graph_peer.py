"""Times PyTorch in a graph on the workloads that standard input holds, and prints JSON."""

from __future__ import annotations

import functools
import json
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from peer_workload import NUMPY_NAMES, Workload
from torch import Tensor

# As in benchmarks/job_memory.cpp and timing.cpp.
OUTGROWS_L2 = 128 << 20
LEAST_NODES = 32
SLOW_MICROSECONDS = 500
HEAD_START_CYCLES = 6_000_000


def device_time(call: Callable[[], object], samples: int = 15) -> float:
    """The median in microseconds. Each call is queued behind another, and both behind a kernel
    that outlasts the host's work, so the GPU never idles."""
    event: Any = torch.cuda.Event
    start, stop = event(enable_timing=True), event(enable_timing=True)
    times = []
    for _ in range(samples):
        torch.cuda._sleep(HEAD_START_CYCLES)
        call()
        start.record()
        call()
        stop.record()
        stop.synchronize()
        times.append(1000 * float(start.elapsed_time(stop)))
    return statistics.median(times)


def graph_time(calls: Sequence[Callable[[], object]]) -> float:
    """For one of the calls. A call that is too slow for a graph to matter is timed alone."""
    if (alone := device_time(calls[0], 1)) > SLOW_MICROSECONDS:
        return min(alone, device_time(calls[0], 1))
    nodes = list(calls) * -(-LEAST_NODES // len(calls))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        kept = [call() for call in nodes]
        graph.capture_end()
    time = device_time(graph.replay, 3)
    del kept
    return time / len(nodes)


def measure(work: Workload) -> float:
    dtype = getattr(torch, NUMPY_NAMES[work.input])
    jobs: dict[str, Callable[[Tensor], Tensor]] = {
        "sum": lambda x: x.cumsum(work.axis) if work.scan else x.sum(work.axis),
        "max": lambda x: x.amax(work.axis),
        "argmax": lambda x: x.argmax(work.axis),
        "var": lambda x: x.var(work.axis, correction=0),
    }
    job = jobs[work.task]
    items = work.stored_items
    results = items if work.scan else items // work.length
    copies = max(OUTGROWS_L2 // ((items + results) * dtype.itemsize) + 1, 4)
    arrays = torch.rand(copies, -(-items // 256) * 256, device="cuda").to(dtype)
    return graph_time([functools.partial(job, x[:items].view(work.shape)) for x in arrays])


def main() -> None:
    json.dump([measure(Workload(**fields)) for fields in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    main()
