"""The vjp of a program's parts, for the outputs that have gradients and the inputs that need them.

The engine makes one reverse scan of those. What it must carry and read is worked out here.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from warpfold import _native
from warpfold._tracing import derivatives, graph, scaled, text
from warpfold._tracing.graph import Node
from warpfold._tracing.program import KEPT, Field, Nodes, Program, flat, read_by

# A value that passes through only these costs the result about its own rounding.
_HARMLESS = ("add", "sub", "mul", "neg", "cast")

Assignments = dict[Node, Node]


class Pullback(NamedTuple):
    op: _native.Op
    inputs: tuple[int, ...]  # that have a gradient which is not always 0
    outputs: tuple[int, ...]  # that may save the engine a second forward scan


class _Rules:
    """For JAX it `conjugates` both the gradients that it takes and those that it gives."""

    def __init__(
        self, program: Program, given: Sequence[int], wanted: Sequence[int], conjugates: bool
    ) -> None:
        self._conjugates = conjugates
        moved = [program.state[number] for number in sorted(program.moved_by(wanted))]
        inputs = [
            (program.inputs[n], "", "dinputs.") for n in wanted if not program.inputs[n].by_row
        ]
        outputs = text.output_fields(program)
        self.store, self.total = (
            self._pulled(
                [
                    (outputs[n], program.store[n])
                    for n in given
                    if program.outputs[n].by_row == by_row
                ],
                [(field, "state.", "dstate.") for field in moved] + inputs,
            )
            for by_row in (False, True)
        )
        sides = [(field, of, f"d{of}") for field in moved for of in ("l.", "r.")]
        self.pulls = read_by([*self.store, *self.total], program.state, "dstate.")
        while True:
            results = [(program.state[n], program.combine[n]) for n in sorted(self.pulls)]
            self.combine = self._pulled(results, sides)
            more = read_by(self.combine, program.state, "dl.")
            if more <= self.pulls:
                break
            self.pulls |= more
        loaded = sorted(self.pulls | read_by(self.combine, program.state, "dr."))
        self.load = self._pulled([(program.state[n], program.load[n]) for n in loaded], inputs)

    def _pulled(
        self, results: Iterable[tuple[Field, Nodes]], by: Sequence[tuple[Field, str, str]]
    ) -> Assignments:
        """`by` has each field with the struct that it is in, and that of its gradient."""
        gradients = [
            (node, self._own(gradient, gradient))
            for field, nodes in results
            for node, gradient in zip(nodes, field.variables("grad."), strict=True)
        ]
        found = derivatives.vjp(gradients, flat(field.variables(of) for field, of, _ in by))
        places = flat(field.variables(of) for field, _, of in by)
        return {
            place: self._own(place, value)
            for place, value in zip(places, found, strict=True)
            if value is not None
        }

    def _own(self, place: Node, value: Node) -> Node:
        return -value if self._conjugates and place.text.endswith(".im") else value


def _is_harmless(program: Program, rules: _Rules) -> bool:
    roots = list(rules.combine.values())
    reached = graph.reached_from(flat(field.variables("l.") for field in program.state), roots)
    return all(node.op in _HARMLESS for node in reached if node.args)


def _options_of(node: Node) -> Sequence[Node]:
    """If it is the greatest or the least of some values, those."""
    if node.op == "custom" and node.args[0].op == "stop":
        return node.args[1::2] if _options_of(node.args[0].args[0]) else ()
    if node.op == "select":
        pair = set(node.args[1:])
        return (
            node.args[1:] if any(set(x.args) == pair for x in graph.in_order(node.args[:1])) else ()
        )
    return node.args if node.op in ("min", "max") else ()


def _chooses_paths(program: Program, rules: _Rules) -> bool:
    """As max-plus does. Two groupings may then break a tie differently, and each be right alone."""
    roots = flat(program.combine[number] for number in sorted(rules.pulls))
    left, right = (
        graph.reached_from(flat(field.variables(of) for field in program.state), roots)
        for of in ("l.", "r.")
    )
    paths = {node for node in left & right if node.op in ("add", "sub", "mul")}
    choices = [node for node in graph.in_order(roots) if not paths.isdisjoint(_options_of(node))]
    choices = [x for x in choices if all(option.op != "constant" for option in _options_of(x))]
    return any(derivatives.vjp([(root, root) for root in roots], choices))


@functools.lru_cache(maxsize=KEPT)
def pullback(
    program: Program, given: tuple[int, ...], wanted: tuple[int, ...], conjugates: bool
) -> Pullback:
    rules = _Rules(program, given, wanted, conjugates)
    state, every = program.state, set(range(len(program.state)))
    dl = [value for place, value in rules.combine.items() if place.text.startswith("dl.")]
    start, total = read_by(dl, state, "l."), program.needed_for(read_by(dl, state, "r."))

    # A scan's store sees the state before the item, combined with the item.
    seen = set() if program.reduces else read_by(rules.store.values(), state, "state.")
    of_both = [*rules.combine.values(), *flat(program.combine[number] for number in seen)]
    before = program.needed_for(read_by(of_both, state, "l."), ["l."])
    item = read_by(of_both, state, "r.") | total | seen
    of_inputs = [*flat(program.load[n] for n in item), *rules.load.values(), *rules.store.values()]
    unread = set(text.read_inputs(program)) - read_by(of_inputs, program.inputs, "")

    def named(of: str, numbers: set[int]) -> list[str]:
        return [of + field.name for n in sorted(numbers) for field in scaled.holders(program, n)]

    stored = text.stored_fields(program)
    takes_rounded, is_in_order = _is_harmless(program, rules), _chooses_paths(program, rules)
    vjp = {
        "combine_vjp": text.assigning(program, rules.combine.items()),
        "load_vjp": text.assigning(program, rules.load.items()),
        "store_vjp": text.assigning(program, rules.store.items())
        if text.has_store(program, False)
        else "",
        "store_total_vjp": text.assigning(program, rules.total.items())
        if text.has_store(program, True)
        else "",
        "vjp_add": text.adding(program),
        "vjp_ignores": [
            *(program.inputs[number].name for number in sorted(unread)),
            *named("l.", every - before),
            *named("grad.", every - rules.pulls),
        ],
        "dl_ignores": named("l.", every - start) + named("r.", every - total),
        "takes_rounded_outputs": takes_rounded,
        "vjp_in_order": is_in_order,
    }
    inputs = read_by([*rules.load, *rules.store], program.inputs, "dinputs.")
    inputs |= {seed for n, seed in enumerate(program.seeds) if seed in wanted and n in rules.pulls}
    outputs = [
        n for n, field in enumerate(stored or ()) if field in before and not program.is_by_row(n)
    ]
    op = _native.make_op(text.source_of(program) | vjp)
    return Pullback(op, tuple(sorted(inputs)), () if is_in_order else tuple(outputs))
