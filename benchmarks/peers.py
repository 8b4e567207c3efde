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
from dataclasses import dataclass
from typing import Any

import numpy as np

NUMPY_NAMES = {
    "f32": "float32",
    "bf16": "bfloat16",
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
    "u64": "int64",  # the same additions, in a type that every framework supports
}
CHECKED_ITEMS = 4096
SAMPLES = 7
SLOW_SECONDS = 0.01
BATCH_CALLS = 20


@dataclass(frozen=True)
class Workload:
    scan: bool
    rows: int
    length: int
    input: str
    output: str
    reverse: bool
    offset: int

    @property
    def is_float(self) -> bool:
        return self.input in ("f32", "bf16")

    @property
    def shape(self) -> tuple[int, ...]:
        """One row is given flat, which takes each framework's device-wide path."""
        return (self.length,) if self.rows == 1 else (self.rows, self.length)


class Framework(ABC):
    version: str

    @abstractmethod
    def random(self, work: Workload) -> Any:
        """A flat array on the GPU, of `offset` more items than the workload has."""

    @abstractmethod
    def call(self, work: Workload, x: Any) -> Callable[[], Any]:
        """A function that queues the workload and returns its result."""

    @abstractmethod
    def wait(self, result: Any) -> None: ...

    @abstractmethod
    def to_numpy(self, array: Any, is_float: bool) -> Any: ...


class PyTorch(Framework):
    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.version = self.torch.__version__

    def random(self, work: Workload) -> Any:
        count = work.rows * work.length + work.offset
        dtype = getattr(self.torch, NUMPY_NAMES[work.input])
        if work.is_float:
            return self.torch.rand(count, dtype=dtype, device="cuda")
        return self.torch.randint(0, 256, (count,), dtype=dtype, device="cuda")

    def call(self, work: Workload, x: Any) -> Callable[[], Any]:
        dtype = getattr(self.torch, NUMPY_NAMES[work.output])
        if not work.scan:
            return lambda: x.sum(-1, dtype=dtype)
        if work.reverse:
            return lambda: x.flip(-1).cumsum(-1, dtype=dtype).flip(-1)
        return lambda: x.cumsum(-1, dtype=dtype)

    def wait(self, result: Any) -> None:
        self.torch.cuda.synchronize()

    def to_numpy(self, array: Any, is_float: bool) -> Any:
        return (array.double() if is_float else array).cpu().numpy()


class CuPy(Framework):
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.version = self.cupy.__version__

    def random(self, work: Workload) -> Any:
        count = work.rows * work.length + work.offset
        values = self.cupy.random.random(count, dtype="float32")
        return (values if work.is_float else values * 255).astype(NUMPY_NAMES[work.input])

    def call(self, work: Workload, x: Any) -> Callable[[], Any]:
        dtype = NUMPY_NAMES[work.output]
        axis = None if work.rows == 1 else -1
        if not work.scan:
            return lambda: x.sum(axis)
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
        count = work.rows * work.length + work.offset
        values = self.jax.random.uniform(self.jax.random.key(0), (count,), dtype="float32")
        return (values if work.is_float else values * 255).astype(NUMPY_NAMES[work.input])

    def call(self, work: Workload, x: Any) -> Callable[[], Any]:
        def compute(array: Any) -> Any:
            array = array.astype(NUMPY_NAMES[work.output])
            if not work.scan:
                return array.sum(-1)
            return self.jax.lax.cumsum(array, axis=array.ndim - 1, reverse=work.reverse)

        compiled = self.jax.jit(compute)
        return lambda: compiled(x)

    def wait(self, result: Any) -> None:
        result.block_until_ready()

    def to_numpy(self, array: Any, is_float: bool) -> Any:
        return np.asarray(array).astype("float64") if is_float else np.asarray(array)


def check(framework: Framework, work: Workload, x: Any, result: Any) -> None:
    """Compares a sample, the last row's total or the start of its scan, with NumPy's."""
    if work.rows > 1:
        x, result = x[-1], result[-1]
    if work.scan:
        part = slice(-CHECKED_ITEMS, None) if work.reverse else slice(CHECKED_ITEMS)
        x, result = x[part], result[part]
    items = framework.to_numpy(x, work.is_float)
    got = framework.to_numpy(result, work.is_float)
    step = -1 if work.reverse else 1
    expected = items[::step].cumsum(dtype=got.dtype)[::step] if work.scan else items.sum()
    tolerance = {"f32": 1e-4, "bf16": 0.1}.get(work.input, 0)
    if not np.allclose(got, expected, rtol=tolerance, atol=0):
        raise ValueError("wrong results")


def batch_seconds(framework: Framework, call: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    framework.wait(call())
    return time.perf_counter() - start


def measure(framework: Framework, work: Workload) -> float:
    """Microseconds for one more call in a queue, which leaves out Python's and the wait's time."""
    x = framework.random(work)[work.offset :].reshape(work.shape)
    call = framework.call(work, x)
    check(framework, work, x, call())
    singles = [batch_seconds(framework, call, 1) for _ in range(3)]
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
