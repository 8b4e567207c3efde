"""The primitive that runs a program, with its rules for JAX's transforms.

It has four kinds, by which of its lists it is given. With neither tangents nor gradients it is a
run. With tangents it pushes them forward, and with gradients it pulls those back; each is the
other's transpose. With both it multiplies the Hessian by the tangents, and is its own transpose.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, partial_eval
from jax.sharding import PartitionSpec

from warpfold._tracing.launch import Extents
from warpfold._tracing.program import Program, keeping, tangent
from warpfold._tracing.pullback import pullback
from warpfold._tracing.sparse import List, added, placed, present
from warpfold.jax._ffi import CustomCall

_PRIMITIVE = Primitive("warpfold")
_PRIMITIVE.multiple_results = True


def _varying(x: Any) -> frozenset[Any]:
    """The axes of a shard_map along which it differs."""
    kind: Any = jax.typeof(x)
    return frozenset(
        kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma
    )


class Operands(NamedTuple):
    inputs: List
    offsets: Any = None
    outputs: List = ()  # of a run, which only save a backward pass some work
    gradients: List = ()  # of the outputs
    tangents: List = ()  # of the inputs


class Call(NamedTuple):
    """Its results are the outputs or their tangents, or with gradients those of the inputs."""

    program: Program
    axis: int
    operands: Operands
    wanted: tuple[int, ...] = ()  # inputs

    def having(self, **lists: Any) -> Call:
        return self._replace(operands=self.operands._replace(**lists))

    def without_tangents(self) -> tuple[Call, tuple[int, ...]]:
        """The same call, as one of the program's `tangent`, and the outputs that this gives."""
        inputs, offsets, _, gradients, tangents = self.operands
        program, outputs = tangent(self.program, present(tangents))
        operands = Operands(
            (*inputs, *(t for t in tangents if t is not None)),
            offsets,
            gradients=tuple(gradients[number] for number in outputs if gradients),
        )
        return self._replace(program=program, operands=operands), outputs

    def written(self) -> tuple[int, ...]:
        """The results that are not always 0."""
        _, _, _, gradients, tangents = self.operands
        if tangents:
            call, outputs = self.without_tangents()
            return call.written() if gradients and outputs else () if gradients else outputs
        if not gradients:
            return tuple(range(len(self.program.outputs)))
        if not present(gradients) or not self.wanted:
            return ()
        return pullback(self.program, present(gradients), self.wanted, True).inputs

    def results(self) -> List:
        written, operands = self.written(), self.operands
        count = len(self.program.inputs if operands.gradients else self.program.outputs)
        if not written:
            return (None,) * count
        if operands.gradients:
            given = present(operands.gradients)
            read = (
                ()
                if operands.tangents
                else pullback(self.program, given, self.wanted, True).outputs
            )
            kept = tuple(y if number in read else None for number, y in enumerate(operands.outputs))
            operands = operands._replace(outputs=kept)
        arrays, tree = jax.tree.flatten(operands)
        axes = frozenset().union(*map(_varying, arrays))
        arrays = [_made_varying(x, tuple(axes - _varying(x))) for x in arrays]
        found = _PRIMITIVE.bind(
            *arrays, program=self.program, axis=self.axis, tree=tree, wanted=self.wanted
        )
        return placed(found, written, count)


def _made_varying(x: Array, axes: tuple[Any, ...]) -> Array:
    if not axes:
        return x
    lax: Any = jax.lax
    result: Array = (
        lax.pcast(x, axes, to="varying") if hasattr(lax, "pcast") else lax.pvary(x, axes)
    )
    return result


def _call_of(
    arrays: Sequence[Any], program: Program, axis: int, tree: Any, wanted: tuple[int, ...]
) -> Call:
    return Call(program, axis, tree.unflatten(arrays), wanted)


def _abstract_results(*avals: Any, **params: Any) -> list[Any]:
    call = _call_of(avals, **params)
    program, axis, (inputs, offsets, _, gradients, _), _ = call
    if gradients:
        return [inputs[number].update(weak_type=False) for number in call.written()]
    extents = Extents.of(
        program, [x.shape for x in inputs], axis, None if offsets is None else offsets.shape
    )
    sharding = inputs[0].sharding.update(spec=PartitionSpec())
    return [
        inputs[0].update(
            extents.of_output(program, n),
            jnp.dtype(program.outputs[n].dtype),
            False,
            sharding=sharding,
        )
        for n in call.written()
    ]


def _lowered(on_gpu: bool, *arrays: Array, **params: Any) -> list[Array]:
    call = _call_of(arrays, **params)
    if call.operands.tangents:
        call = call.without_tangents()[0]
    inputs, offsets, outputs, gradients, _ = call.operands
    custom = CustomCall(on_gpu, call.program, call.axis, inputs, offsets)
    return custom.backward(outputs, gradients, call.wanted) if gradients else custom.forward()


@functools.partial(jax.jit, static_argnames=("program", "axis", "tree", "wanted"))
def _jitted(*arrays: Array, **params: Any) -> Any:
    return _PRIMITIVE.bind(*arrays, **params)


def _eagerly(*arrays: Array, **params: Any) -> Any:
    with jax.disable_jit(False):
        return _jitted(*arrays, **params)


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
    results = _PRIMITIVE.bind(*primals, **params)
    call = _call_of(primals, **params)
    moved: Operands = params["tree"].unflatten(
        [None if type(t) is ad.Zero else t for t in tangents]
    )
    numbers = call.written()
    if call.operands.tangents:
        gradients, inputs = (
            moved.gradients,
            (*moved.inputs, *(moved.tangents[n] for n in present(call.operands.tangents))),
        )
        call, outputs = call.without_tangents()
        moved = Operands(inputs, gradients=tuple(gradients[n] for n in outputs if gradients))
        numbers = call.written()
    if call.operands.gradients:
        found = added(
            call.having(gradients=moved.gradients).results(),
            call.having(tangents=moved.inputs).results(),
        )
    else:
        found = call.having(outputs=tuple(results), tangents=moved.inputs).results()
    return results, [
        ad.Zero(jax.typeof(y).to_tangent_aval()) if found[number] is None else found[number]
        for number, y in zip(numbers, results, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *arrays: Any, **params: Any) -> list[Any]:
    call = _call_of(arrays, **params)
    operands = call.operands
    count = len(operands.inputs if operands.gradients else call.program.outputs)
    given = placed((None if type(g) is ad.Zero else g for g in cotangents), call.written(), count)
    linear = "tangents" if any(map(ad.is_undefined_primal, operands.tangents)) else "gradients"
    wanted = tuple(n for n, x in enumerate(getattr(operands, linear)) if ad.is_undefined_primal(x))
    if linear == "gradients":
        found = call._replace(wanted=()).having(gradients=(), tangents=given).results()
    elif operands.gradients:
        found = call._replace(wanted=wanted).having(tangents=given).results()
    else:
        found = call._replace(wanted=wanted).having(gradients=given, tangents=()).results()
    each = iter(found[number] for number in wanted)
    return [next(each) if ad.is_undefined_primal(x) else None for x in arrays]


def _batched(arrays: Sequence[Any], places: Sequence[int | None], **params: Any) -> tuple[Any, Any]:
    size = next(
        x.shape[place] for x, place in zip(arrays, places, strict=True) if place is not None
    )
    pairs = zip(arrays, places, strict=True)
    call = _call_of([x[None] if n is None else jnp.moveaxis(x, n, 0) for x, n in pairs], **params)
    inputs, offsets, outputs, gradients, tangents = call.operands

    def whole(x: Any) -> Any:
        return None if x is None else jnp.broadcast_to(x, (size, *x.shape[1:]))

    # The engine broadcasts inputs, but each sample has gradients of its own.
    by_item = [x for number, x in enumerate(inputs) if not call.program.inputs[number].by_row]
    needed = {*call.wanted} if any(x.shape[0] == size for x in by_item) else {*call.wanted, 0}
    if offsets is not None:
        offsets = offsets.reshape(
            offsets.shape[0], *[1] * (call.axis + 2 - offsets.ndim), *offsets.shape[1:]
        )
    operands = Operands(
        tuple(whole(x) if number in needed else x for number, x in enumerate(inputs)),
        offsets,
        *(tuple(map(whole, each)) for each in (outputs, gradients, tangents)),
    )
    results = [
        y for y in call._replace(axis=call.axis + 1, operands=operands).results() if y is not None
    ]
    return results, [0] * len(results)


def _without_unused(used: list[bool], *rest: Any) -> tuple[list[bool], Any]:
    """An output that nothing reads is not written, and may leave a part of the state unneeded."""
    equation = rest[-1]  # from JAX 0.12, another argument comes before it
    call = _call_of(equation.invars, **equation.params)
    if not any(used):
        return [False] * len(equation.invars), None
    if not (all(used) or call.operands.gradients or call.operands.tangents):
        kept = tuple(number for number, is_used in enumerate(used) if is_used)
        params = equation.params | {"program": keeping(call.program, kept)}
        equation = equation.replace(outvars=[equation.outvars[n] for n in kept], params=params)
    return [True] * len(equation.invars), equation


_PRIMITIVE.def_impl(_eagerly)
_PRIMITIVE.def_abstract_eval(_abstract_results)
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _batched
partial_eval.dce_rules[_PRIMITIVE] = _without_unused
for _platform in ("cpu", "cuda"):
    _rule = mlir.lower_fun(functools.partial(_lowered, _platform == "cuda"), multiple_results=True)
    mlir.register_lowering(_PRIMITIVE, _rule, platform=_platform)
