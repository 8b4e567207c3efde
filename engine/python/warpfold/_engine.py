"""Engines, and the one that calls use unless they are given another."""

import logging
import os
from typing import Any

from warpfold import _native
from warpfold._errors import InvalidArgumentError
from warpfold._pools import Pool

# Where an array is, if not on the GPU of that number.
HOST = -1
_ANY_GPU = -2

_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING)


def log(level: int, message: bytes) -> None:
    """The native module calls it."""
    logging.getLogger("warpfold").log(_LEVELS[level], "%s", message.decode(errors="replace"))


def place_text(place: int) -> str:
    return "in host memory" if place == HOST else f"on GPU {place}"


class Engine:
    """Compiles, caches and launches kernels. Many threads may use one.

    `device` is "cuda" for whichever GPU holds a call's arrays, "cuda:N" for that one alone, or
    "emulator" for arrays in host memory, which is slow and meant for tests.
    """

    def __init__(
        self,
        device: str = "cuda",
        *,
        cache_directory: str | os.PathLike[str] | None = None,
        portable_kernels: bool = False,
    ) -> None:
        is_emulator, ordinal = _native.parse_device(device)
        self._device = device
        self._only_place = HOST if is_emulator else ordinal
        self._cache = "" if cache_directory is None else os.path.abspath(cache_directory)
        self._portable = bool(portable_kernels)
        self._natives: dict[tuple[int, type[Pool] | None], _native.Engine] = {}

    def __repr__(self) -> str:
        return f"warpfold.Engine({self._device!r})"

    @property
    def device(self) -> str:
        return self._device

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_natives": {}}

    def stats(self) -> dict[str, float]:
        """The counters of the C++ EngineStats, such as "launches", summed over the GPUs."""
        natives = list(self._natives.values()) or [self._make(self._device, None)]
        each = [native.stats() for native in natives]
        return {name: sum(stats[name] for stats in each) for name in each[0]}

    def _make(self, device: str, pool: Pool | None) -> _native.Engine:
        return _native.Engine(device, self._cache, self._portable, pool)

    def _for_xla(self, on_gpu: bool) -> _native.Engine:
        """XLA names a GPU only by the stream that it hands to each call."""
        if not on_gpu:
            return self._on(HOST, "the array")
        if self._only_place == HOST:
            raise InvalidArgumentError(f"the array is on a GPU, but the engine is {self}")
        return self._natives.setdefault((_ANY_GPU, None), self._make(self._device, None))

    def _on(self, place: int, name: str, pool: type[Pool] | None = None) -> _native.Engine:
        """The native engine for the array `name`, which is in that place and from that pool."""
        key = place, None if place == HOST else pool
        native = self._natives.get(key)
        if native is not None:
            return native
        if place == HOST and self._only_place != HOST:
            raise InvalidArgumentError(
                f"{name} is in host memory, but the engine is for a GPU; move it there, or for "
                'a test use warpfold.Engine("emulator")'
            )
        if self._only_place not in (None, place):
            raise InvalidArgumentError(f"{name} is {place_text(place)}, but the engine is {self}")
        if place == HOST:
            return self._natives.setdefault(key, self._make("emulator", None))
        made = self._make(f"cuda:{place}", None if pool is None else pool(place))
        return self._natives.setdefault(key, made)


_default: Engine | None = None


def default_engine() -> Engine:
    """At first it is for the device that WARPFOLD_DEVICE names, and otherwise for "cuda"."""
    global _default
    if _default is None:
        device = os.environ.get("WARPFOLD_DEVICE") or "auto"
        try:
            _default = Engine("cuda" if device == "auto" else device)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"WARPFOLD_DEVICE: {error}") from None
    return _default


def set_default_engine(engine: Engine) -> None:
    """For every thread, and for `warpfold.torch`."""
    global _default
    if not isinstance(engine, Engine):
        raise InvalidArgumentError(f"engine must be a warpfold.Engine, but is {engine!r}")
    _default = engine
