"""The expressions of a program that `is_scaled`, in the `Scaled` numbers of an operator's source.

A field becomes a pair: its mantissa, and the bits of its exponent. A seed comes as a plain number,
and its gradient leaves as one. So a field that has a seed also stays, rounded, and counts wherever
the mantissa is 0.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence

from warpfold._tracing import graph
from warpfold._tracing.graph import Node
from warpfold._tracing.program import KEPT, Field, Nodes, Program, flat

FORMS = {
    "scaled": "{type}::of({0})",
    "joined": "{type}({0}, exponent_in({1}))",
    "times": "times({0}, {1})",
    "value": "{0}.value()",
    "mantissa": "{0}.mantissa",
    "exponent": "exponent_of({0})",
}
HELPERS = """
inline i32 exponent_in(f32 bits) { return __float_as_int(bits); }
inline i32 exponent_in(f64 bits) { return i32(__double_as_longlong(bits)); }
inline f32 exponent_of(Scaled<f32> x) { return __int_as_float(x.exponent); }
inline f64 exponent_of(Scaled<f64> x) { return __longlong_as_double(x.exponent); }"""

# Only these may read a state.
_ARITHMETIC = {"add": "add", "sub": "sub", "neg": "neg", "mul": "times"}

# Those that are states, in the text of an operator and of its vjp.
_STRUCTS = ("l.", "r.", "state.", "grad.", "dl.", "dr.", "dstate.")

Pairs = Iterable[tuple[Node, Node]]


def holders(program: Program, number: int) -> tuple[Field, ...]:
    """The operator's fields for that one of the program's state."""
    field = program.state[number]
    if not program.is_scaled:
        return (field,)
    pair = field._replace(name=f"{field.name}_scaled", shape=(2,))
    return (pair, field) if program.seeds and program.seeds[number] is not None else (pair,)


@functools.lru_cache(maxsize=KEPT)
def _places(program: Program) -> dict[Node, Nodes]:
    """For each number of a state: its mantissa, its exponent, and perhaps its rounded value."""
    places: dict[Node, Nodes] = {}
    for number, field in enumerate(program.state):
        for of in _STRUCTS:
            own = field.variables(of)
            held = flat(holder.variables(of) for holder in holders(program, number))
            places |= {node: tuple(held[part :: len(own)]) for part, node in enumerate(own)}
    return places


def _scaled(program: Program, roots: Sequence[Node]) -> list[Node]:
    def rule(old: Node, new: Node) -> Node:
        kind = f"Scaled<{old.dtype}>"
        if old.op in _ARITHMETIC:
            return Node(_ARITHMETIC[old.op], kind, new.args)
        plain, place = Node("scaled", kind, (old,)), _places(program).get(old)
        if place is None:
            return plain
        joined = Node("joined", kind, place[:2])
        is_zero = graph.make("eq", place[0], old.like(0))
        return graph.select(is_zero, plain, joined) if old in place else joined

    return graph.rewritten(roots, rule)


def assignments(program: Program, pairs: Pairs) -> dict[Node, Node]:
    """From variables and their values, the operator's own."""
    given = dict(pairs)
    if not program.is_scaled:
        return given
    found = {}
    for variable, value in zip(given, _scaled(program, [*given.values()]), strict=True):
        place = _places(program).get(variable)
        parts = zip(place, ("mantissa", "exponent", "value"), strict=False) if place else ()
        for own, part in parts or [(variable, "value")]:
            found[own] = Node(part, own.dtype, (value,))
    return found


def state_of(program: Program, parts: Sequence[Nodes]) -> tuple[Nodes, ...]:
    """From the value of each of the program's fields, that of each of the operator's."""
    variables = flat(field.variables("state.") for field in program.state)
    values = assignments(program, zip(variables, flat(parts), strict=True))
    fields = (field for number in range(len(parts)) for field in holders(program, number))
    return tuple(tuple(values[x] for x in field.variables("state.")) for field in fields)


@functools.lru_cache(maxsize=KEPT)
def as_run(program: Program) -> Program:
    """With the operator's fields and expressions. It has no derivatives."""
    if not program.is_scaled:
        return program
    held = [(n, field) for n in range(len(program.state)) for field in holders(program, n)]
    store = (
        zip(y.variables(), nodes, strict=True)
        for y, nodes in zip(program.outputs, program.store, strict=True)
    )
    return dataclasses.replace(
        program,
        state=tuple(field for _, field in held),
        load=state_of(program, program.load),
        combine=state_of(program, program.combine),
        store=tuple(tuple(assignments(program, pairs).values()) for pairs in store),
        seeds=tuple(None if x.shape else program.seeds[n] for n, x in held if program.seeds),
    )
