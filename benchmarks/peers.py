"""Times one array framework on the workloads that standard input holds, and prints JSON."""

from __future__ import annotations

import importlib
import json
import os
import re
import statistics
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from peer_workload import NUMPY_NAMES, Workload

CHECKED_ITEMS = 4096
SAMPLES = 7
SLOW_SECONDS = 0.01
CRAWLING_SECONDS = 2.0
BATCH_CALLS = 20


def lacks(work: Workload) -> NotImplementedError:
    kind = "scan" if work.scan else "reduce"
    return NotImplementedError(f"no {'ragged ' * (work.ragged != 'no')}{kind} for {work.task}")


class Framework(ABC):
    version: str

    @abstractmethod
    def random(self, work: Workload) -> Any:
        """A flat array on the GPU, of the workload's stored items."""

    @abstractmethod
    def call(self, work: Workload, x: Any, extra: Any) -> Callable[[], Any]:
        """A function that queues the workload and returns its result.

        `extra` is a recurrence's gains on the GPU, or the offsets of segments on the host.
        """

    @abstractmethod
    def wait(self, result: Any) -> None: ...

    @abstractmethod
    def to_numpy(self, array: Any, is_float: bool) -> Any: ...


class PyTorch(Framework):
    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.version = self.torch.__version__

    def random(self, work: Workload) -> Any:
        count = work.stored_items
        dtype = getattr(self.torch, NUMPY_NAMES[work.input])
        if work.is_float:
            return self.torch.rand(count, dtype=dtype, device="cuda")
        return self.torch.randint(0, 256, (count,), dtype=dtype, device="cuda")

    def call(self, work: Workload, x: Any, extra: Any) -> Callable[[], Any]:
        dtype = getattr(self.torch, NUMPY_NAMES[work.output])
        axis = work.axis
        if work.ragged != "no" and not work.scan:
            offsets = self.torch.from_numpy(extra).cuda()
            return lambda: self.torch.segment_reduce(x, "sum", offsets=offsets, unsafe=True)
        if work.ragged != "no" or work.task == "recurrence":
            raise lacks(work)
        if work.reverse:
            return lambda: x.flip(axis).cumsum(axis, dtype=dtype).flip(axis)
        calls: dict[str, Callable[[], Any]] = {
            "sum": lambda: (x.cumsum if work.scan else x.sum)(axis, dtype=dtype),
            "argmax": x.argmax,
            "var": lambda: x.var(correction=0),
            "logsumexp": lambda: (x.logcumsumexp if work.scan else x.logsumexp)(axis),
            "max_with_index": lambda: x.cummax(axis).values,
            "select": lambda: x[x < 0.5],
        }
        return calls[work.task]

    def wait(self, result: Any) -> None:
        self.torch.cuda.synchronize()

    def to_numpy(self, array: Any, is_float: bool) -> Any:
        return (array.double() if is_float else array).cpu().numpy()


class CuPy(Framework):
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.version = self.cupy.__version__

    def random(self, work: Workload) -> Any:
        count = work.stored_items
        values = self.cupy.random.random(count, dtype="float32")
        return (values if work.is_float else values * 255).astype(NUMPY_NAMES[work.input])

    def call(self, work: Workload, x: Any, extra: Any) -> Callable[[], Any]:
        dtype = NUMPY_NAMES[work.output]
        axis = None if len(work.shape) == 1 else work.axis
        if work.ragged != "no" or work.task in ("recurrence", "logsumexp", "max_with_index"):
            raise lacks(work)
        if work.task == "select":
            return lambda: x[x < 0.5]
        if not work.scan:
            return lambda: getattr(x, work.task)(axis)
        if work.reverse:
            return lambda: x[..., ::-1].cumsum(axis, dtype=dtype)[..., ::-1]
        return lambda: x.cumsum(axis, dtype=dtype)

    def wait(self, result: Any) -> None:
        self.cupy.cuda.Device().synchronize()

    def to_numpy(self, array: Any, is_float: bool) -> Any:
        return (array.astype("float64") if is_float else array).get()


class Jax(Framework):
    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.devices("gpu")  # fails, rather than timing the CPU
        self.version = self.jax.__version__

    def random(self, work: Workload) -> Any:
        count = work.stored_items
        values = self.jax.random.uniform(self.jax.random.key(0), (count,), dtype="float32")
        return (values if work.is_float else values * 255).astype(NUMPY_NAMES[work.input])

    def call(self, work: Workload, x: Any, extra: Any) -> Callable[[], Any]:
        lax, axis = self.jax.lax, work.axis
        if work.task in ("select", "max_with_index") or (work.ragged != "no" and work.scan):
            raise lacks(work)
        segments = 0
        if work.ragged != "no":
            # It takes each item's segment, not offsets. Making those is not timed.
            segments = len(extra) - 1
            extra = self.jax.device_put(np.arange(segments, dtype="int32").repeat(np.diff(extra)))

        def compose(first: Any, second: Any) -> Any:
            return first[0] * second[0], second[0] * first[1] + second[1]

        def compute(array: Any, other: Any) -> Any:
            if segments:
                return self.jax.ops.segment_sum(array, other, segments, indices_are_sorted=True)
            if work.task == "recurrence":
                return lax.associative_scan(compose, (other, array), axis=axis)[1]
            if work.task == "logsumexp":
                return (lax.cumlogsumexp if work.scan else self.jax.nn.logsumexp)(array, axis=axis)
            if not work.scan:
                return getattr(array, work.task)(axis)
            return lax.cumsum(array.astype(NUMPY_NAMES[work.output]), axis, work.reverse)

        compiled = self.jax.jit(compute)
        return lambda: compiled(x, extra)

    def wait(self, result: Any) -> None:
        result.block_until_ready()

    def to_numpy(self, array: Any, is_float: bool) -> Any:
        return np.asarray(array).astype("float64") if is_float else np.asarray(array)


def check(framework: Framework, work: Workload, x: Any, extra: Any, result: Any) -> None:
    """Compares a sample with NumPy's: some segments' totals, a line's, or the start of its scan."""
    if work.ragged != "no":
        ends = extra[:CHECKED_ITEMS]
        sums = np.concatenate([[0], framework.to_numpy(x[: ends[-1]], True).cumsum()])
        expected = np.diff(sums[ends])
        got = framework.to_numpy(result[: len(expected)], True)
    else:
        part = slice(-CHECKED_ITEMS, None) if work.reverse else slice(CHECKED_ITEMS)
        arrays = [x] if extra is None else [extra, x]
        lines = [work.last_line(array)[part if work.scan else slice(None)] for array in arrays]
        result = work.last_line(result)
        got = framework.to_numpy(result[part] if work.scan else result, work.is_float)
        expected = work.expected([framework.to_numpy(n, work.is_float) for n in lines], got.dtype)
        got = got[: len(expected)] if work.task == "select" else got
    tolerance = 0 if work.task == "argmax" else {"f32": 1e-4, "bf16": 0.1}.get(work.input, 0)
    if not np.allclose(got, expected, rtol=tolerance, atol=1e-6):
        raise ValueError("wrong results")


def batch_seconds(framework: Framework, call: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    framework.wait(call())
    return time.perf_counter() - start


def measure(framework: Framework, work: Workload) -> float:
    """Microseconds for one more call in a queue, which leaves out Python's and the wait's time."""
    x = work.view(framework.random(work))
    extra = work.offsets() if work.ragged != "no" else None
    if work.task == "recurrence":
        extra = work.view(framework.random(work))
    call = framework.call(work, x, extra)
    start = time.perf_counter()
    result = call()
    framework.wait(result)
    first = time.perf_counter() - start
    check(framework, work, x, extra, result)
    del result
    # A framework that compiles nothing is as slow the second time.
    if first > CRAWLING_SECONDS and isinstance(framework, PyTorch):
        return 1e6 * first
    singles = [batch_seconds(framework, call, 1)]
    singles += [batch_seconds(framework, call, 1) for _ in range(2 if singles[0] < 0.2 else 0)]
    if min(singles) > SLOW_SECONDS:
        return 1e6 * statistics.median(singles)
    long, short = (
        statistics.median(batch_seconds(framework, call, calls) for _ in range(SAMPLES))
        for calls in (BATCH_CALLS + 2, 2)
    )
    return 1e6 * (long - short) / BATCH_CALLS


def main() -> None:
    makers: dict[str, Callable[[], Framework]] = {"PyTorch": PyTorch, "CuPy": CuPy, "JAX": Jax}
    framework = makers[sys.argv[1]]()
    times: dict[str, float] = {}
    left_out: dict[str, str] = {}
    for row_id, fields in json.load(sys.stdin).items():
        try:
            times[row_id] = measure(framework, Workload(**fields))
        except Exception as error:  # each framework has its own kinds of refusal
            # The first line, less the temporary file that a compiler's message starts with.
            left_out[row_id] = re.sub(r"^/\S+ ", "", str(error).partition("\n")[0])
    json.dump({"version": framework.version, "us": times, "left_out": left_out}, sys.stdout)


if __name__ == "__main__":
    main()
