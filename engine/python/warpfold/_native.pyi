from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from warpfold._pools import Pool

# An address, a type's code, a shape, strides in items, and whether it is read-only.
View: TypeAlias = tuple[int, int, tuple[int, ...], tuple[int, ...], bool]
Views: TypeAlias = tuple[View | None, ...]
Seed: TypeAlias = tuple[View | complex, ...]

version: str
nonzero: Predicate
masked: Predicate
xla_handler: object
xla_buffer_step: int

class Partition:
    def along(self, axis: int, /) -> Partition: ...

class Predicate: ...
class Loop: ...

class Op:
    def default_types(self, inputs: tuple[View, ...], as_pytorch: bool, /) -> list[int]: ...

class Shards:
    def __init__(
        self,
        rank: int,
        size: int,
        on_host: bool,
        gather: Callable[[int, int, int], None],
        lengths: Sequence[int],
        /,
    ) -> None: ...

class _Folds:
    def scan(
        self,
        inputs: Views,
        outputs: Views,
        op: Op,
        over: Partition,
        stream: int,
        accumulator: int | None = None,
        init: Seed = (),
        exclusive: bool = False,
        reverse: bool = False,
        totals: Views = (),
        parameters: dict[str, complex] | None = None,
        shards: Shards | None = None,
        # Of the outputs, inputs, seed and totals. With them the call is the backward one.
        gradients: tuple[Views, Views, Views, Views] | None = None,
        tables: Views = (),
        shape: tuple[int, ...] | None = None,
        length: View | None = None,
        zero_gaps: bool = False,
        unique_keys: View | None = None,
        count: View | None = None,
    ) -> None: ...
    reduce = scan

class XlaCall(_Folds):
    @property
    def scratch_bytes(self) -> int: ...
    @property
    def kernels(self) -> int: ...
    def compile(self, kernel: int, engine: Engine, architecture: int, /) -> None: ...
    def register(self, key: str, engine: Engine, /) -> None: ...

class Engine(_Folds):
    def __init__(self, device: str, cache: str, portable: bool, pool: Pool | None, /) -> None: ...
    def select(
        self,
        inputs: Views,
        outputs: Views,
        count: View | None,
        keep: Predicate,
        indices: View | None,
        parameters: dict[str, complex] | None,
        tables: Views,
        shape: tuple[int, ...] | None,
        length: View | None,
        rejected: Views,
        stream: int,
    ) -> None: ...
    def offsets_from_ids(self, ids: View, offsets: View, check: bool, stream: int, /) -> None: ...
    def iterate_until(
        self,
        loop: Loop,
        arguments: dict[str, View | str | complex],
        status: View,
        max_rounds: int,
        blocks: int | None,
        threads: int,
        shared_bytes: int,
        sync: int,
        stream: int,
    ) -> None: ...
    def fetch_status(self, status: View, stream: int, /) -> tuple[int, bool]: ...
    def is_capturing(self, stream: int, /) -> bool: ...
    def synchronize(self, stream: int, /) -> None: ...
    def stats(self) -> dict[str, float]: ...

def parse_dtype(name: str, /) -> int: ...
def parse_device(name: str, /) -> tuple[bool, int | None]: ...
def add_nvrtc_directory(directory: Path, /) -> None: ...
def read_capsule(capsule: object, /) -> tuple[int, list[int]]: ...
def axes(indices: tuple[int, ...], /) -> Partition: ...
def blocks(size: int, /) -> Partition: ...

# The marks are offsets, or begins and ends.
def segments(marks: tuple[View, ...], check: bool, /) -> Partition: ...
def by_key(keys: View, /) -> Partition: ...
def head_flags(flags: View, /) -> Partition: ...
def reduced_shape(shape: tuple[int, ...], over: Partition, /) -> list[int]: ...
def pytorch_op(name: str) -> Op: ...
def parse_op(name: str, /) -> Op: ...
def make_op(source: Mapping[str, object], /) -> Op: ...
def make_predicate(source: Mapping[str, object], /) -> Predicate: ...
def make_loop(source: Mapping[str, object], /) -> Loop: ...

class Tensors:
    def __init__(
        self,
        torch: object,
        codes: Mapping[Any, int],
        raw_stream: Callable[[int], int],
        pool: type[Pool],
        /,
    ) -> None: ...
    def is_bare(self, x: object, /) -> bool: ...
    def place_if_plain(self, x: object, /) -> int | None: ...
    def scan(
        self, engines: Mapping[Any, Engine], x: object, op: Op, axis: object, reverse: bool, /
    ) -> Any: ...
