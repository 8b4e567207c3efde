"""A program, or its backward pass, as a custom call of XLA."""

from __future__ import annotations

import contextlib
import hashlib
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from warpfold import _native
from warpfold._engine import default_engine
from warpfold._tracing.launch import Extents, Launch
from warpfold._tracing.program import Program
from warpfold._tracing.pullback import pullback
from warpfold._tracing.sparse import present
from warpfold._types import code_of

Arrays = Sequence[Array | None]

for _platform in ("cpu", "CUDA"):
    jax.ffi.register_ffi_target("warpfold", _native.xla_handler, platform=_platform)


# They compile a function's kernels side by side, while XLA compiles the rest of it. If one fails,
# the first run compiles that kernel again, and reports why.
_COMPILERS = ThreadPoolExecutor(4, "warpfold")


def _compile(call: _native.XlaCall, kernel: int, engine: _native.Engine, on_gpu: bool) -> None:
    version = jax.local_devices(backend="cuda")[0].compute_capability if on_gpu else "0"
    call.compile(kernel, engine, int(version.replace(".", "")))


class CustomCall:
    def __init__(
        self,
        on_gpu: bool,
        program: Program,
        axis: int,
        inputs: Sequence[Array],
        offsets: Array | None,
    ) -> None:
        self._on_gpu = on_gpu
        self._program, self._axis, self._inputs, self._offsets = program, axis, inputs, offsets
        shapes = [x.shape for x in inputs]
        self._extents = Extents.of(
            program, shapes, axis, None if offsets is None else offsets.shape
        )

    def forward(self) -> list[Array]:
        results = [
            jax.ShapeDtypeStruct(self._extents.of_output(self._program, number), field.dtype)
            for number, field in enumerate(self._program.outputs)
        ]
        return self._call(Launch.forward, [results], None)

    def backward(self, outputs: Arrays, gradients: Arrays, wanted: tuple[int, ...]) -> list[Array]:
        """The gradients of the inputs that the rule lists."""
        rule = pullback(self._program, present(gradients), wanted, True)
        written = [x if n in rule.inputs else None for n, x in enumerate(self._inputs)]
        lists = [outputs, gradients, written]
        return self._call(lambda launch, *views: launch.backward(rule, *views), lists, wanted)

    def _call(
        self, call: Callable[..., None], lists: Sequence[Sequence[Any]], detail: object
    ) -> list[Array]:
        """The last of the `lists` has the results."""
        buffers: list[Any] = []

        def view(x: Any) -> _native.View | None:
            if x is None:
                return None
            buffers.append(x)
            strides = tuple(math.prod(x.shape[axis + 1 :]) for axis in range(len(x.shape)))
            address = (len(buffers) - 1) * _native.xla_buffer_step
            return address, code_of(x.dtype, "an array"), tuple(x.shape), strides, False

        offsets = view(self._offsets)
        over = (
            _native.segments((offsets,), False).along(self._axis)
            if offsets
            else _native.axes((self._axis,))
        )
        views = [[*map(view, arrays)] for arrays in (self._inputs, *lists)]
        recorded = _native.XlaCall()
        call(Launch(recorded, 0, self._program, self._extents, over, views[0]), *views[1:])

        engine = default_engine()
        description = (
            self._program.text,
            self._axis,
            offsets,
            views,
            detail,
            self._on_gpu,
            engine.__getstate__(),
        )
        key = hashlib.sha256(repr(description).encode()).hexdigest()
        native = engine._for_xla(self._on_gpu)
        recorded.register(key, native)
        with contextlib.suppress(RuntimeError):  # the pool closes when the main thread returns
            for kernel in range(recorded.kernels):
                _COMPILERS.submit(_compile, recorded, kernel, native, self._on_gpu)
        count = len(buffers) - len(present(lists[-1]))
        scratch = jax.ShapeDtypeStruct((recorded.scratch_bytes,), jnp.uint8)
        results = [*(jax.ShapeDtypeStruct(y.shape, y.dtype) for y in buffers[count:]), scratch]
        return list(jax.ffi.ffi_call("warpfold", results)(*buffers[:count], key=key))[:-1]
