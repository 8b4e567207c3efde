"""A scoreboard row as the array frameworks see it, and NumPy's answer for it."""

from __future__ import annotations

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
SLICE_GAP = 24


@dataclass(frozen=True)
class Workload:
    """The fields are those of benchmarks/workloads.h."""

    scan: bool
    rows: int
    length: int
    columns: int
    task: str
    ragged: str
    strides: str
    input: str
    output: str
    reverse: bool
    offset: int

    @property
    def is_float(self) -> bool:
        return self.input in ("f32", "bf16")

    @property
    def shape(self) -> tuple[int, ...]:
        """Extents of 1 are left out, so that one row takes each framework's device-wide path."""
        return tuple(n for n in (self.rows, self.length, self.columns) if n != 1)

    @property
    def axis(self) -> int:
        return 0 if self.rows == 1 else 1

    @property
    def stored_items(self) -> int:
        gap = SLICE_GAP if self.strides == "sliced" else 0
        return self.offset + self.rows * (self.length + gap) * self.columns

    def view(self, flat: Any) -> Any:
        """The input. A framework that has no such view copies it here, which is not timed."""
        flat = flat[self.offset :]
        if self.strides == "sliced":
            return flat.reshape(self.rows, -1)[:, : self.length]
        array = flat.reshape(self.shape)
        if self.strides == "reversed":
            return array[:, ::-1]
        return array.T if self.strides == "transposed" else array

    def last_line(self, array: Any) -> Any:
        """The last row's last column, of an input or of a result."""
        array = array[-1] if self.rows > 1 else array
        return array[..., -1] if self.columns > 1 else array

    def offsets(self) -> Any:
        """Lengths drawn as benchmarks/workloads.cpp draws them, but by another generator."""
        random = np.random.default_rng(1)
        draws: dict[str, Callable[[int], Any]] = {
            "tiny": lambda n: random.integers(0, 17, n),
            "mid": lambda n: random.integers(0, 2049, n),
            "skew": lambda n: np.minimum(1 / (1 - random.random(n)), 1e8).astype("int64"),
            "sparse": lambda n: random.random(n) < 1 / 64,
        }
        count = {"mid": self.length // 900, "sparse": self.length * 70}.get(self.ragged)
        ends = np.cumsum(draws[self.ragged](count or self.length // 7))
        return np.concatenate([[0], ends[ends < self.length], [self.length]]).astype("int32")

    def expected(self, lines: list[Any], dtype: Any) -> Any:
        """The result for one line, or for a scan for the start of one."""
        x = lines[-1]
        if self.task == "recurrence":
            h = 0.0
            return np.array([h := a * h + b for a, b in zip(*lines, strict=True)])
        if self.task == "select":
            return x[x < 0.5]
        if self.task == "max_with_index":
            return np.maximum.accumulate(x)
        if self.task == "logsumexp":
            return np.logaddexp.accumulate(x) if self.scan else np.log(np.exp(x).sum())
        if not self.scan:
            return getattr(x, self.task)()
        step = -1 if self.reverse else 1
        return x[::step].cumsum(dtype=dtype)[::step]
