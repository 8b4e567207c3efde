"""Sharded calls over torch.distributed."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from warpfold import _native
from warpfold._engine import HOST, Engine, default_engine
from warpfold._errors import InvalidArgumentError


@dataclass(frozen=True)
class Shards:
    """Says that each rank of a torch.distributed group, by default the world, has a shard.

    `lengths` is how many items of a row each rank has. Without it the ranks tell each other first,
    for which the call waits.
    """

    group: Any = None
    lengths: Sequence[int] | None = None


def native_shards(shards: Shards | None, place: int, stream: int) -> _native.Shards | None:
    if shards is None:
        return None
    import torch
    import torch.distributed as dist

    group = shards.group
    size = dist.get_world_size(group)

    def on_host(address: int, count: int) -> torch.Tensor:
        return torch.frombuffer((ctypes.c_char * count).from_address(address), dtype=torch.int64)

    def on_gpu(address: int, count: int) -> torch.Tensor:
        interface = {"shape": (count // 8,), "typestr": "<i8", "data": (address, False)}
        lent = SimpleNamespace(__cuda_array_interface__=interface | {"version": 2})
        return torch.as_tensor(lent, device=torch.device("cuda", place))

    def gather_on_host(mine: int, everyone: int, count: int) -> None:
        parts = on_host(everyone, count * size).chunk(size)
        dist.all_gather(list(parts), on_host(mine, count), group)

    def gather_on_gpu(mine: int, everyone: int, count: int) -> None:
        queue = torch.cuda.current_stream(place)
        if queue.cuda_stream != stream:
            external: Any = torch.cuda.ExternalStream
            queue = external(stream, place) if stream else torch.cuda.default_stream(place)
        with torch.cuda.stream(queue):
            dist.all_gather_into_tensor(on_gpu(everyone, count * size), on_gpu(mine, count), group)

    has_nccl = place != HOST and "nccl" in dist.get_backend_config(group)
    gather = gather_on_gpu if has_nccl else gather_on_host
    lengths = [] if shards.lengths is None else [int(length) for length in shards.lengths]
    return _native.Shards(dist.get_rank(group), size, not has_nccl, gather, lengths)


def tell_the_other_ranks(shards: Shards | None, engine: Engine | None) -> None:
    """That a call failed its checks. Left waiting, they would take this rank's next call for it."""
    if shards is None or shards.lengths is not None:
        return
    import torch

    engine = engine or default_engine()
    place = torch.cuda.current_device() if engine._only_place is None else engine._only_place
    ranks = native_shards(shards, place, 0)
    # A native call with no arrays is refused, and tells them.
    with suppress(InvalidArgumentError):
        op, flat = _native.parse_op("sum"), _native.Partition()
        engine._on(place, "x").reduce((), (), op, flat, 0, shards=ranks)
