"""From recorded functions to a program, with as few of the arrays' axes unrolled as can be."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from warpfold._errors import InvalidArgumentError, UnsupportedError
from warpfold._tracing import elements, graph
from warpfold._tracing.attempt import MIXES, Attempt, Layer, NewViewError, nodes_of
from warpfold._tracing.graph import Node
from warpfold._tracing.placing import Lowered, Placement
from warpfold._tracing.program import Field, Nodes, Program, flat, keeping
from warpfold._tracing.refusals import advice, refusal
from warpfold._tracing.values import Axis, Merged, Unroll

# A state that `pre` makes or `post` reads is never stored, and may have twice as many.
MAX_STATE_BYTES = 512


class Options(NamedTuple):
    reduces: bool
    reverse: bool
    has_initial: bool
    gives_final: bool

    @property
    def needs_items(self) -> bool:
        """Whether an empty sequence would have no result."""
        return (self.reduces or self.gives_final) and not self.has_initial


class _Cause(NamedTuple):
    """Of an axis being unrolled."""

    site: str
    extent: int = 0
    advice: str = ""
    meets_constants: bool = False
    is_scanned: bool = False  # as far as is known

    def refusal(self, why: str) -> UnsupportedError:
        if self.meets_constants:
            why = f"it needs {self.extent} constants along an axis; make that tensor outside"
            return refusal(self.site, f"{why}, and capture it")
        return refusal(self.site, (MIXES if self.is_scanned else why) + self.advice)


# By the number of an operand and that of its axis.
_Unrolled = dict[tuple[int, int], _Cause]


def _placement(axes: Sequence[Axis | None], items: Sequence[int], batch: list[Axis]) -> Placement:
    own = {axis.root: place for place, axis in enumerate(axes) if axis}
    return Placement((*map(own.get, batch), *items), len(axes))


def _with_ties_to_the_later(combine: Sequence[Node], left: Sequence[Node]) -> list[Node]:
    """If ties of a running maximum shared its gradient, the shares would depend on the grouping."""
    earlier, results = graph.reached_from(left, combine), set(combine)

    def rule(old: Node, new: Node) -> Node:
        if old not in results or old.op not in ("min", "max") or old.dtype not in graph.FLOATS:
            return new
        if (old.args[0] in earlier) == (old.args[1] in earlier):
            return new
        first, last = new.args if old.args[0] in earlier else new.args[::-1]
        is_last = graph.make("or", graph.make("eq", last, new), graph.make("ne", last, last))
        return graph.select(is_last, last, first)

    return graph.rewritten(combine, rule)


def _carrying(attempt: Attempt, load: list[Nodes], results: list[Nodes]) -> Program:
    """`combine` sees only states, so each item carries what it needs of the captured arrays.

    The program has no inputs or outputs yet.
    """
    leaves = [attempt.fields[number] for number in attempt.states]
    left = flat(leaf.variables("l.") for leaf in leaves)
    combine = _with_ties_to_the_later(flat(results), left)
    varying = graph.reached_from(left + flat(leaf.variables("r.") for leaf in leaves), combine)
    captured = graph.reached_from(
        flat(attempt.fields[number].variables() for number in attempt.given), combine
    )
    needed = [*flat(node.args for node in graph.in_order(combine) if node in varying), *combine]
    fixed = [node for node in dict.fromkeys(needed) if node in captured and node not in varying]

    carried: dict[Field, Nodes] = {}
    for dtype in dict.fromkeys(node.dtype for node in fixed):
        nodes = tuple(node for node in fixed if node.dtype == dtype)
        carried[Field(f"c{len(carried)}", dtype, (len(nodes),))] = nodes
    places = flat(field.variables("r.") for field in carried)
    rewritten = iter(
        graph.substituted(combine, dict(zip(flat(carried.values()), places, strict=True)))
    )
    return Program(
        inputs=(),
        state=(*leaves, *carried),
        outputs=(),
        load=(*load, *carried.values()),
        combine=(
            *(tuple(next(rewritten) for _ in nodes) for nodes in results),
            *(field.variables("r.") for field in carried),
        ),
        store=(),
    )


def _lowered(attempt: Attempt, options: Options) -> Lowered:
    load, combine, given = attempt.parts()
    results = [y.source if isinstance(y, Merged) else y for y in given]
    read = set(graph.in_order(flat([*load, *combine, *map(nodes_of, results)])))
    used = [n for n in attempt.given if not read.isdisjoint(attempt.fields[n].variables())]
    if not used:
        raise InvalidArgumentError("the results of pre must depend on an array")
    batch = attempt.batch_axes(results, used)

    def placement(number: int) -> Placement:
        own = _placement(attempt.axes[number], attempt.items[number], batch)
        return own._replace(views=attempt.source_of(number)[1])

    def by_row(number: int, name: str) -> Field:
        _, dtype, shape, _ = attempt.fields[number]
        wide = dtype if elements.is_complex(dtype) else elements.part_type(dtype)
        return Field(f"{name}{number}", wide, shape, by_row=True)

    outputs: list[tuple[Field, Nodes, Placement]] = []
    for number, y in enumerate(results):
        items = [own for own, axis in enumerate(y.axes) if axis is None and y.shape[own] != 1]
        own = _placement(y.axes, items, batch)._replace(merges=getattr(given[number], "merges", ()))
        if attempt.length != 1 and own.axes[batch.index(attempt.steps.root)] is None:
            why = f"its result {number} does not depend on the steps of the scan"
            raise refusal("`post`", why + advice("post"))
        field = Field(f"y{number}", y.dtype, tuple(y.shape[axis] for axis in items))
        outputs.append((field, nodes_of(y.unrolled(*items)), own))
    states = [(n, attempt.fields[n].variables("state."), placement(n)) for n in attempt.states]
    if not results:
        outputs += [(attempt.fields[n], nodes, own) for n, nodes, own in states]
    if options.gives_final:
        outputs += [(by_row(n, "last"), nodes, own) for n, nodes, own in states]

    seeded = attempt.states if options.has_initial else ()
    program = _carrying(attempt, load, combine)
    seeds = [len(used) + n if n in seeded else None for n in range(len(program.state))]
    fields, store, placements = zip(*outputs, strict=True)
    program = dataclasses.replace(
        program,
        inputs=(*(attempt.fields[n] for n in used), *(by_row(n, "first") for n in seeded)),
        outputs=fields,
        store=store,
        reduces=options.reduces,
        reverse=options.reverse,
        seeds=tuple(seeds) if seeded else (),
    )
    return Lowered(
        keeping(program, tuple(range(len(outputs)))),
        batch.index(attempt.steps.root),
        attempt.layer.dim,
        tuple(attempt.source_of(number)[0] - len(attempt.states) for number in used),
        tuple(map(placement, (*used, *seeded))),
        placements,
    )


def _check_size(fields: Iterable[Field], limit: int, cause: _Cause) -> None:
    if (size := sum(field.size for field in fields)) > limit:
        if cause.advice:
            raise cause.refusal(
                f"it would unroll an axis of {cause.extent} into {size} bytes, over {limit}"
            )
        raise cause.refusal(f"the state would have {size} bytes, and the limit is {limit}")


def _cause_of(unroll: Unroll, attempt: Attempt, unrolled: _Unrolled) -> _Cause:
    number, own = min(unroll.members)
    extent, layer = attempt.operands[number].shape[own], attempt.layer
    # In `pre`, an axis has not yet met those of the state.
    is_scanned = own == layer.dim and extent == attempt.length
    cause = _Cause(unroll.site or "the function", extent, unroll.advice, unroll.meets_constants)
    if not unroll.site:
        # It has met an axis that was unrolled before, most likely one of its own extent.
        cause = min(unrolled.values(), key=lambda other: abs(other.extent - extent), default=cause)
    return cause._replace(is_scanned=is_scanned)


def lower(layer: Layer, options: Options) -> Lowered:
    limit = MAX_STATE_BYTES * (1 if layer.pre is None and layer.post is None else 2)
    unrolled: _Unrolled = {}
    cause = _Cause("the function")
    while True:
        attempt = Attempt(layer, unrolled)
        _check_size((attempt.fields[number] for number in attempt.states), limit, cause)
        for number in attempt.given:
            _check_size([attempt.fields[number]], limit, cause)
        try:
            lowered = _lowered(attempt, options)
            break
        except NewViewError:
            continue
        except Unroll as unroll:
            cause = _cause_of(unroll, attempt, unrolled)
            if (0, layer.dim) in unroll.members:
                raise cause.refusal("") from None
            unrolled |= dict.fromkeys(unroll.members, cause)
    whole = _Cause("the function, with the tensors that it captures,")
    _check_size(lowered.program.state, limit, whole)
    return lowered
