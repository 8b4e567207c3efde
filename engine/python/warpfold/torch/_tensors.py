"""From tensors to the native module. A short call spends its time here, so little is done."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import torch
from torch import Tensor

from warpfold import _native
from warpfold._arrays import MAX_RANK
from warpfold._engine import HOST, default_engine, place_text
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._frameworks import PyTorch
from warpfold._pools import PyTorchPool
from warpfold._types import NAMES

PYTORCH = PyTorch(torch)
CODES = {getattr(torch, name): code for code, name in enumerate(NAMES)}

_AXES = [_native.axes((dim,)) for dim in range(MAX_RANK)]


def can_be_read(x: Tensor) -> bool:
    """Whether the host may wait for its values. A default device or such a mode is no bar."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._dispatch_keys(x).has(torch._C.DispatchKey.Python)
        or not (x.is_cuda or x.is_cpu)
        or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)
        or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
        or torch._C._functorch.is_functorch_wrapped_tensor(x)
        or torch._C._get_tracing_state()
        or (x.is_cuda and torch.cuda.is_current_stream_capturing())
    )


def accumulator_of(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def check(x: Tensor, name: str) -> None:
    if not isinstance(x, Tensor):
        raise UnsupportedError(f"{name} is a {type(x).__name__}, not a tensor")
    if x.dtype not in CODES:
        raise UnsupportedError(f"{name} has the unsupported type {x.dtype}")
    if x.layout is not torch.strided:
        raise UnsupportedError(f"{name} is a {x.layout} tensor")


def check_beside(x: Tensor, name: str, first: Tensor, first_name: str) -> None:
    check(x, name)
    if x.device != first.device:
        raise InvalidArgumentError(
            f"{name} is {place_text(x.get_device())}, "
            f"but {first_name} is {place_text(first.get_device())}"
        )


def wrap_dim(dim: int, rank: int) -> int:
    """As in PyTorch, a tensor of no dimensions has the dimension 0."""
    rank = rank or 1
    dim = operator.index(dim)
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], "
            f"but got {dim})"
        )
    return dim % rank


def broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    pairs = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(own in (1, wanted) for own, wanted in pairs)


def folded(x: Tensor, dim: int) -> Tensor:
    """In three dimensions, with `dim` as the second, for a tensor that has none or too many."""
    x = x if x.ndim else x.unsqueeze(0)
    return x.reshape(math.prod(x.shape[:dim]), x.shape[dim], math.prod(x.shape[dim + 1 :]))


def along(dim: int, offsets: Tensor | None = None) -> _native.Partition:
    """The kernel checks the offsets."""
    if offsets is not None:
        return _native.segments((view(offsets),), False).along(dim)
    return _AXES[dim]


def with_extent(x: Tensor, dim: int, extent: int) -> tuple[int, ...]:
    return (*x.shape[:dim], extent, *x.shape[dim + 1 :])


def segment_shape(x: Tensor, dim: int, offsets: Tensor | None) -> tuple[int, ...]:
    """Of a tensor with an item for each segment, or with no offsets for each line."""
    if offsets is None:
        return (*x.shape[:dim], *x.shape[dim + 1 :])
    return with_extent(x, dim, offsets.shape[-1] - 1)


def beside(values: Tensor, x: Tensor, dim: int) -> Tensor:
    """A view of `values`, which have the dimensions of offsets, that broadcasts as `x` does."""
    return values.view(*values.shape, *[1] * (x.ndim - 1 - dim))


def view(x: Tensor) -> _native.View:
    return x.data_ptr(), CODES[x.dtype], x.shape, x.stride(), False


def new_like(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Contiguous, as PyTorch's own results are."""
    if dtype is x.dtype and x.is_contiguous():
        return torch.empty_like(x)
    return x.new_empty(x.shape, dtype=dtype)


def new_as_laid_out(x: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.empty_like(x) if dtype is x.dtype else torch.empty_like(x, dtype=dtype)


def queue_of(x: Tensor, name: str) -> tuple[_native.Engine, int]:
    place = x.get_device()
    stream = 0 if place == HOST else PYTORCH.raw_stream(place)
    return default_engine()._on(place, name, PyTorchPool), stream


def conjugated(x: Tensor) -> Tensor:
    """PyTorch's complex gradient is the conjugate of Warpfold's, for the conjugate of `x`."""
    return x.conj_physical() if x.is_complex() else x
