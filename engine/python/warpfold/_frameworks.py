"""What each kind of array has to be asked. No framework is imported that the caller has not."""

from __future__ import annotations

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from warpfold import _checked, _native
from warpfold._engine import HOST, Engine, default_engine
from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._pools import CuPyPool, Pool, PyTorchPool
from warpfold._types import NAMES, code_of
from warpfold._versions import why_too_old

Shape = tuple[int, ...]

_LEGACY_STREAM = 1
_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class Framework(ABC):
    # If not, a call waits for its kernel, since the framework's later work would not.
    shares_its_stream = True
    pool: type[Pool] | None = None
    # Whether its sums of unsigned integers are signed.
    sums_as_pytorch = False

    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def place_of(self, array: Any, name: str) -> int:
        """HOST or a GPU's number. Raises if no kernel could read the array as it is."""

    @abstractmethod
    def view(self, array: Any, name: str, held: list[object]) -> _native.View:
        """What is added to `held` must live until the work is done."""

    @abstractmethod
    def new(self, like: Any, shape: Shape, code: int, zeroed: bool) -> Any:
        """An array that is where `like` is."""

    def new_like(self, like: Any, code: int) -> Any:
        """Of its shape, and with its axes in the same order in memory if the framework can."""
        return self.new(like, like.shape, code, False)

    def plain_scan(self, x: Any, op: _native.Op, axis: int, engine: Engine | None) -> Any:
        """The scan of floats in their own type, if there is a quick way to it. Otherwise None."""
        return None

    def stream(self, place: int) -> tuple[int, object]:
        """Its handle, and what keeps it alive."""
        return 0, None

    def eagerly(self) -> AbstractContextManager[object]:
        """Inside it, operations on concrete arrays give concrete arrays, even under a trace."""
        return nullcontext()

    def narrowed(self, code: int) -> int:
        """The nearest type that its arrays can have."""
        return code

    def note_written(self, array: Any) -> None:  # noqa: B027
        """Called for an array of the caller's that a kernel writes."""

    def has_checked(self, arrays: Sequence[Any], check: Hashable) -> bool:
        """Whether the arrays have passed that check, and have not changed since."""
        return False

    def note_checked(self, arrays: Sequence[Any], check: Hashable) -> None:  # noqa: B027
        """Called once they have."""


def _strides_in_items(array: Any, name: str) -> Shape:
    size = array.itemsize
    if any(step % size for step, n in zip(array.strides, array.shape, strict=True) if n > 1):
        raise UnsupportedError(f"{name} has strides {array.strides} that are not whole items")
    return tuple(step // size for step in array.strides)


def _numpy_type(code: int) -> Any:
    try:
        return sys.modules["numpy"].dtype(NAMES[code])
    except TypeError:
        raise UnsupportedError(f"dtype {NAMES[code]} needs `import ml_dtypes`") from None


class NumPy(Framework):
    def place_of(self, array: Any, name: str) -> int:
        if hasattr(array, "mask"):
            raise UnsupportedError(f"{name} is a masked array, whose mask would be ignored")
        return HOST

    def view(self, array: Any, name: str, held: list[object]) -> _native.View:
        address, read_only = array.__array_interface__["data"]
        code = code_of(array.dtype, name)
        return address, code, array.shape, _strides_in_items(array, name), read_only

    def new(self, like: Any, shape: Shape, code: int, zeroed: bool) -> Any:
        return (self.module.zeros if zeroed else self.module.empty)(shape, _numpy_type(code))

    def new_like(self, like: Any, code: int) -> Any:
        return self.module.empty_like(like, _numpy_type(code), subok=False)


class CuPy(Framework):
    pool = CuPyPool

    def place_of(self, array: Any, name: str) -> int:
        return int(array.device.id)

    def view(self, array: Any, name: str, held: list[object]) -> _native.View:
        code = code_of(array.dtype, name)
        return array.data.ptr, code, array.shape, _strides_in_items(array, name), False

    def new(self, like: Any, shape: Shape, code: int, zeroed: bool) -> Any:
        with like.device:
            return (self.module.zeros if zeroed else self.module.empty)(shape, _numpy_type(code))

    def new_like(self, like: Any, code: int) -> Any:
        with like.device:
            return self.module.empty_like(like, _numpy_type(code))

    def stream(self, place: int) -> tuple[int, object]:
        stream = self.module.cuda.get_current_stream(place)
        return stream.ptr, stream


class PyTorch(Framework):
    pool = PyTorchPool
    sums_as_pytorch = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._types = [getattr(module, name, None) for name in NAMES]
        self.codes = {dtype: code for code, dtype in enumerate(self._types)}
        # torch.cuda.current_stream() alone would take as long as a launch.
        self.raw_stream: Callable[[int], int] = getattr(
            module._C, "_cuda_getCurrentRawStream", None
        ) or (lambda place: module.cuda.current_stream(place).cuda_stream)
        self.tensors = _native.Tensors(module, self.codes, self.raw_stream, PyTorchPool)

    def place_of(self, array: Any, name: str) -> int:
        place = self.tensors.place_if_plain(array)
        if place is None:
            self._check_readable(array, name)
            return int(array.get_device())
        return place

    def plain_scan(self, x: Any, op: _native.Op, axis: int, engine: Engine | None) -> Any:
        return self.tensors.scan((engine or default_engine())._natives, x, op, axis, False)

    def _check_readable(self, array: Any, name: str) -> None:
        if array.device.type not in ("cpu", "cuda") or array.layout != self.module.strided:
            raise UnsupportedError(f"{name} is a {array.layout} tensor on {array.device}")
        if array.requires_grad and self.module.is_grad_enabled():
            raise InvalidArgumentError(
                f"{name} requires a gradient, which this call would drop; "
                "detach() it, or use warpfold.torch"
            )
        if self.module.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise InvalidArgumentError(f"{name} has a tangent, which this call would drop")
        if self._is_tracing():
            raise UnsupportedError(f"{name} is being traced, which only warpfold.torch supports")
        if self.module._C._dispatch_keys(array).has(self.module._C.DispatchKey.Python):
            raise UnsupportedError(
                f"{name} is a {type(array).__name__}, which has no memory of its own to read; "
                "pass the plain tensor inside it, such as a DTensor's to_local()"
            )
        if self.module._C._functorch.is_functorch_wrapped_tensor(array):
            raise UnsupportedError(f"{name} is inside vmap or another torch.func transform")
        if array.is_conj() or array.is_neg():
            raise UnsupportedError(f"{name} is a lazy view; call resolve_conj() and resolve_neg()")

    def _is_tracing(self) -> bool:
        """A trace would record that the result is allocated, but not that it is written."""
        core = self.module._C
        keys = core._TorchDispatchModeKey.PROXY, core._TorchDispatchModeKey.FAKE
        return bool(core._get_tracing_state()) or any(map(core._get_dispatch_mode, keys))

    def view(self, array: Any, name: str, held: list[object]) -> _native.View:
        code = self.codes.get(array.dtype) or code_of(array.dtype, name)
        return array.data_ptr(), code, array.shape, array.stride(), False

    def new(self, like: Any, shape: Shape, code: int, zeroed: bool) -> Any:
        make = like.new_zeros if zeroed else like.new_empty
        return make(shape, dtype=self._types[code])

    def new_like(self, like: Any, code: int) -> Any:
        dtype = self._types[code]
        if dtype is like.dtype:
            return self.module.empty_like(like)
        return self.module.empty_like(like, dtype=dtype)

    def stream(self, place: int) -> tuple[int, object]:
        return 0 if place == HOST else self.raw_stream(place), None

    def note_written(self, array: Any) -> None:
        self.module.autograd.graph.increment_version(array)

    def has_checked(self, arrays: Sequence[Any], check: Hashable) -> bool:
        return _checked.has_passed(arrays, check)

    def note_checked(self, arrays: Sequence[Any], check: Hashable) -> None:
        _checked.note_passed(arrays, check)


class Jax(Framework):
    shares_its_stream = False

    def __init__(self, module: Any) -> None:
        if reason := why_too_old(module):
            raise UnsupportedError(reason)
        super().__init__(module)

    def place_of(self, array: Any, name: str) -> int:
        if isinstance(array, self.module.core.Tracer):
            raise UnsupportedError(f"{name} is being traced; call Warpfold outside jit and grad")
        if len(array.devices()) != 1:
            raise InvalidArgumentError(f"{name} is spread over {len(array.devices())} devices")
        kind, number = array.__dlpack_device__()
        if kind not in (_DLPACK_CPU, _DLPACK_CUDA):
            raise UnsupportedError(f"{name} is on {array.device}, which is not a CUDA GPU")
        return HOST if kind == _DLPACK_CPU else int(number)

    def view(self, array: Any, name: str, held: list[object]) -> _native.View:
        code = code_of(array.dtype, name)
        on_gpu = array.__dlpack_device__()[0] == _DLPACK_CUDA
        # JAX makes that stream wait until the array is ready.
        held.append(array.__dlpack__(stream=_LEGACY_STREAM if on_gpu else None))
        address, strides = _native.read_capsule(held[-1])
        return address, code, array.shape, tuple(strides), True

    def new(self, like: Any, shape: Shape, code: int, zeroed: bool) -> Any:
        # A copy, so that no other array shares the buffer that the kernel fills.
        with self.eagerly():
            zeros = self.module.numpy.zeros(shape, NAMES[code], device=like.device)
            return zeros if shape else zeros.copy()

    def eagerly(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = self.module.ensure_compile_time_eval()
        return context

    def narrowed(self, code: int) -> int:
        return code_of(self.module.dtypes.canonicalize_dtype(NAMES[code]), "dtype")


_KINDS: tuple[tuple[str, str, type[Framework]], ...] = (
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("numpy", "ndarray", NumPy),
)


@functools.cache
def _made(kind: type[Framework], module: str) -> Framework:
    return kind(sys.modules[module])


@functools.lru_cache(maxsize=64)
def _framework_of_type(array_type: type) -> Framework | None:
    for module, class_name, kind in _KINDS:
        if issubclass(array_type, getattr(sys.modules.get(module), class_name, ())):
            return _made(kind, module)
    return None


def find_framework(array: object) -> Framework | None:
    # JAX's arrays are told by their instances, not by their types.
    array_type: type = type(array)
    if framework := _framework_of_type(array_type):
        return framework
    is_jax = isinstance(array, getattr(sys.modules.get("jax"), "Array", ()))
    return _made(Jax, "jax") if is_jax else None
