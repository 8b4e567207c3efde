"""Records a function as a jaxpr, and replays that on traced values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import source_info_util
from jax.extend.core import ClosedJaxpr, Literal, jaxpr_as_fun

from warpfold._tracing import derivatives, elements, graph
from warpfold._tracing.elements import CannotTraceError, Complex, Element
from warpfold._tracing.program import flat
from warpfold._tracing.refusals import at_site
from warpfold._tracing.values import Operand, Value, constant, pointwise
from warpfold.jax._lax import RULES

# A custom_jvp's rule often calls the function again. It serves this many orders of derivative.
_CUSTOM_ORDERS = 2

# A NumPy array of up to this many numbers is written into the kernel.
_MOST_LITERALS = 64

# Those that only call a jaxpr, with the parameter that holds it.
_CALLS = {"jit": "jaxpr", "closed_call": "call_jaxpr", "checkpoint": "jaxpr", "remat2": "jaxpr"}
_UNUSED_NUMBERS = itertools.count()


def operand_of(x: Any) -> Operand:
    return Operand(tuple(x.shape), str(x.dtype))


class Recording:
    def __init__(self, function: Callable[..., Any], inputs: Sequence[Operand]) -> None:
        self._closed = jax.make_jaxpr(function)(*(jax.ShapeDtypeStruct(*x) for x in inputs))
        self.results = [operand_of(aval) for aval in self._closed.out_avals]
        self.captured = [x for x in self._closed.consts if not _is_literal(x)]
        self.captured_operands = [operand_of(x) for x in self.captured]

    def replay(self, inputs: Sequence[Value], captured: Sequence[Value]) -> list[Value]:
        rest = iter(captured)
        consts = [
            constant(x, str(x.dtype)) if _is_literal(x) else next(rest) for x in self._closed.consts
        ]
        return _evaluate_open(self._closed.jaxpr, [*consts, *inputs], 0, "")


def _is_literal(x: Any) -> bool:
    return not isinstance(x, jax.Array) and np.size(x) <= _MOST_LITERALS


def _site(equation: Any, outer: str) -> str:
    """JAX's own functions are traced once, and remember whichever line called them first."""
    line = source_info_util.summarize(equation.source_info).partition(" (")[0]
    name = (
        equation.params.get("name") if equation.primitive.name == "jit" else equation.primitive.name
    )
    return outer or f"`{name}`{' at ' * bool(line)}{line.rpartition(':')[0]}"


def _needed(jaxpr: Any) -> list[Any]:
    live = {id(var) for var in jaxpr.outvars}
    equations = []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or not live.isdisjoint(map(id, equation.outvars)):
            equations.append(equation)
            live.update(map(id, equation.invars))
    return equations[::-1]


def evaluate(jaxpr: Any, arguments: Sequence[Value], order: int, site: str) -> list[Value]:
    """From JAX 0.11 every jaxpr is closed."""
    if isinstance(jaxpr, ClosedJaxpr):
        arguments = [*(constant(x, str(x.dtype)) for x in jaxpr.consts), *arguments]
        jaxpr = jaxpr.jaxpr
    return _evaluate_open(jaxpr, arguments, order, site)


def _evaluate_open(jaxpr: Any, arguments: Sequence[Value], order: int, site: str) -> list[Value]:
    """It takes the constants first."""
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], arguments, strict=True))

    def read(var: Any) -> Value:
        return (
            constant(var.val, operand_of(var.aval).dtype)
            if isinstance(var, Literal)
            else values[var]
        )

    for equation in _needed(jaxpr):
        own = _site(equation, site)
        with at_site(own.__str__):
            results = _apply(jaxpr, equation, [*map(read, equation.invars)], order, own)
        values.update(zip(equation.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _apply(jaxpr: Any, equation: Any, arguments: list[Value], order: int, site: str) -> list[Value]:
    name, params = equation.primitive.name, equation.params
    if name in _CALLS:
        return evaluate(params[_CALLS[name]], arguments, order, site)
    if name == "cond":
        which, *operands = arguments
        branches = params["branches"]
        if (number := which.elements.flat[0].number) is not None:
            return evaluate(branches[number], operands, order, site)
        each = zip(*(evaluate(branch, operands, order, site) for branch in branches), strict=True)
        return [RULES["select_n"](None, which, *options) for options in each]
    if name == "custom_linear_solve":
        lengths = params["const_lengths"]
        first = lengths.matvec + lengths.vecmat
        consts = arguments[first : first + lengths.solve]
        return _solved(
            params["jaxprs"],
            arguments[: lengths.matvec],
            consts,
            arguments[sum(lengths) :],
            order,
            site,
        )
    if name == "custom_jvp_call":
        results = evaluate(params["call_jaxpr"], arguments, _CUSTOM_ORDERS, site)
        if order == _CUSTOM_ORDERS:
            return results
        return _with_own_rule(jaxpr, equation, arguments, results, order, site)
    if name not in RULES:
        raise CannotTraceError("" if f"`{name}`" in site else f"it uses `{name}`")
    outputs = [operand_of(var.aval) for var in equation.outvars]
    if equation.primitive.multiple_results:
        return list(RULES[name](outputs, *arguments, **params))
    return [RULES[name](outputs[0], *arguments, **params).broadcast(outputs[0].shape)]


def _mapped(value: Value, function: Any) -> Value:
    """With `function(node)` for each real number."""

    def of_element(x: Element) -> Element:
        return Complex(function(x.re), function(x.im)) if isinstance(x, Complex) else function(x)

    return Value(
        np.frompyfunc(of_element, 1, 1)(value.elements), value.shape, value.axes, value.dtype
    )


def _solved(
    jaxprs: Any, matrix: list[Value], consts: list[Value], right: list[Value], order: int, site: str
) -> list[Value]:
    """JAX factors the matrix with its gradient stopped. Here the factors keep theirs."""
    stopped = set(graph.in_order(node for x in matrix for node in _nodes(x)))

    def freed(old: graph.Node, new: graph.Node) -> graph.Node:
        return (
            new.args[0]
            if old.op == "stop" and old.args[0] in stopped and old not in stopped
            else new
        )

    nodes = [node for x in consts for node in _nodes(x)]
    new = dict(zip(nodes, graph.rewritten(nodes, freed), strict=True))
    return evaluate(jaxprs.solve, [*(_mapped(x, new.get) for x in consts), *right], order, site)


def _nodes(value: Value) -> list[graph.Node]:
    return flat(map(elements.parts, value.elements.flat))


def _with_own_rule(
    jaxpr: Any, equation: Any, arguments: list[Value], results: list[Value], order: int, site: str
) -> list[Value]:
    """Each result gets the derivatives that the function's custom_jvp gives it."""
    given = {
        var: x
        for var, x in zip(equation.invars, arguments, strict=True)
        if not isinstance(var, Literal)
    }
    consts = equation.invars[: equation.params["num_consts"]]
    moved = [
        n
        for n, var in enumerate(given)
        if elements.is_inexact(given[var].dtype) and var not in consts
    ]
    alone = jaxpr.replace(
        constvars=[], invars=list(given), outvars=equation.outvars, eqns=[equation]
    )
    function = jaxpr_as_fun(ClosedJaxpr(alone, []))

    def pushed(primals: list[Any], tangents: list[Any]) -> list[Any]:
        def of_moved(*own: Any) -> Any:
            return function(
                *(own[moved.index(n)] if n in moved else x for n, x in enumerate(primals))
            )

        found = jax.jvp(of_moved, [primals[number] for number in moved], tangents)[1]
        return [t for t, y in zip(found, results, strict=True) if elements.is_inexact(y.dtype)]

    avals, values = [var.aval for var in given], list(given.values())
    rule = jax.make_jaxpr(pushed)(avals, [avals[number] for number in moved])
    sources: dict[graph.Node, graph.Node] = {}

    def tangent_of(node: graph.Node) -> graph.Node:
        sources[tangent := graph.variable(f"tangent{next(_UNUSED_NUMBERS)}", node.dtype)] = node
        return tangent

    tangents = [_mapped(values[number], tangent_of) for number in moved]
    found = iter(evaluate(rule, [*values, *tangents], order + 1, site))

    def customised(node: graph.Node, tangent: graph.Node) -> graph.Node:
        read = [x for x in graph.in_order([tangent]) if x in sources]
        slopes = zip(read, derivatives.vjp([(tangent, tangent.like(1))], read), strict=True)
        pairs = ((sources[x], graph.cast(slope, node.dtype)) for x, slope in slopes if slope)
        return graph.make("custom", node, *flat(pairs))

    def of_elements(x: Element, tangent: Element) -> Element:
        return elements.of_parts([*map(customised, elements.parts(x), elements.parts(tangent))])

    return [
        pointwise(of_elements, y.dtype, y, next(found)) if elements.is_inexact(y.dtype) else y
        for y in results
    ]
