"""Expressions as C++, and a program as the source of an operator."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Sequence

from warpfold._tracing import graph, scaled
from warpfold._tracing.elements import is_complex, is_inexact
from warpfold._tracing.graph import FLOATS, Node
from warpfold._tracing.program import Field, Nodes, Program, flat, read_by
from warpfold._types import NAMES

# Their code is long and has loops, so the compiler would neither share nor hoist its copies.
_OUTLINED = ("sin", "cos", "tan")
_HELPERS = "\n".join(
    f"template <class R> __attribute__((noinline, const)) R outlined_{name}(R x) "
    f"{{ return {name}(x); }}"
    for name in _OUTLINED
)

_FORMS = {
    **{"add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "div": "{0} / {1}"},
    **{"lt": "{0} < {1}", "le": "{0} <= {1}", "eq": "{0} == {1}", "ne": "{0} != {1}"},
    **{"and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}", "not": "!{0}"},
    **{"min": "minimum({0}, {1})", "max": "maximum({0}, {1})"},
    **{"neg": "-{0}", "stop": "{0}", "custom": "{0}"},
    "select": "{0} ? {1} : {2}",
    "cast": "convert<{type}>({0})",
    **{name: f"outlined_{name}({{0}})" for name in _OUTLINED},
    "sigmoid": "1 / (1 + exp(-{0}))",
    "logaddexp": "maximum({0}, {1}) + log1p(exp({0} == {1} ? {type}(0) : -fabs({0} - {1})))",
    **scaled.FORMS,
}
# For f32 whose results are rounded to half precision. Each is within about 1e-5.
_ROUGH_FORMS = {
    "exp": "fast_exp({0})",
    "exp2": "fast_exp2({0})",
    "expm1": "fabs({0}) < 0x1p-4F"
    " ? {0} * fma({0}, fma({0}, fma({0}, 1 / 24.0F, 1 / 6.0F), 0.5F), 1.0F) : fast_exp({0}) - 1",
    "sqrt": "fast_sqrt({0})",
    "sigmoid": "fast_reciprocal(1 + fast_exp(-{0}))",
    "logaddexp": "maximum({0}, {1}) + fast_log1p(fast_exp({0} == {1} ? 0.0F : -fabs({0} - {1})))",
}
# A factor with this many uses is worth scaling once.
_MANY_USES = 4
# These wrap, and have no undefined case.
_INTEGER_FORMS = {
    **{"add": "add({0}, {1})", "mul": "multiply({0}, {1})", "sub": "u64({0}) - u64({1})"},
    **{"neg": "0 - u64({0})", "not": "~{0}"},
    "div": "{1} == 0 ? {type}(-1) : {1} < 0 && {1} == -1 ? {type}(0 - u64({0})) : {0} / {1}",
    "fmod": "{1} == 0 ? {0} : {1} < 0 && {1} == -1 ? 0 : {0} % {1}",
    "shift_left": "u64({1}) < 64 ? u64({0}) << {1} : 0",
    "shift_right": "u64({1}) < 8 * sizeof({0}) ? {0} >> {1} : {0} < 0 ? -1 : 0",
    **dict.fromkeys(("floor", "ceil", "rint", "round", "trunc"), "{0}"),
}


def _type(dtype: str) -> str:
    return dtype.replace("float", "f").replace("uint", "u").replace("int", "i")


def _literal(node: Node) -> str:
    kind, number = _type(node.dtype), node.number
    if node.dtype not in FLOATS:
        return f"{kind}({int(number) % 2**64}ULL)"
    if math.isfinite(number):
        return f"{kind}({float(number).hex()})"
    return f"{kind}({'NAN' if math.isnan(number) else '-INFINITY' if number < 0 else 'INFINITY'})"


class _Body:
    """Statements that compute the `roots`, after which each has a name."""

    def __init__(self, roots: Sequence[Node], is_rough: bool) -> None:
        self._is_rough = is_rough
        nodes = graph.in_order(roots, computed_only=True)
        computed = (node.args[:1] if node.op == "custom" else node.args for node in nodes)
        self._uses = collections.Counter([*roots, *flat(computed)])
        self._fused = {product for node in nodes if (product := self._product_in(node))}
        self.names: dict[Node, str] = {}
        self.lines: list[str] = []
        for node in nodes:
            # Each subscript is a call, which the compiler inlines again in each copy of the text.
            is_reread = node.op == "variable" and "[" in node.text and self._uses[node] > 1
            if not node.args and not is_reread:
                self.names[node] = node.text if node.op == "variable" else _literal(node)
            elif node not in self._fused:
                name = self.names[node] = f"v{len(self.lines)}"
                self.lines.append(f"const {_type(node.dtype)} {name} = {self._expression(node)};")

    def _product_in(self, node: Node) -> Node | None:
        """The compiler fuses no product with a sum unless it is told to."""
        if node.op not in ("add", "sub") or node.dtype not in FLOATS:
            return None
        return next((x for x in node.args[::-1] if x.op == "mul" and self._uses[x] == 1), None)

    def _quick_form(self, node: Node) -> str | None:
        """A quick exp costs one more rounding of its argument, and a product has had one."""
        first = node.args[0]
        if node.op == "exp" and first.op == "mul":
            other, shared = sorted(first.args, key=self._uses.__getitem__)
            if self._uses[shared] < _MANY_USES:
                return "fast_exp({0})"
            scaled = f"{self.names[shared]} * 0x1.715476p0F"
            # Were it infinite, a factor of 0 would give NaN.
            factor = f"is_infinite({scaled}) ? {self.names[shared]} : {scaled}"
            return f"fast_exp2({self.names[other]} * ({factor}))"
        if not self._is_rough:
            return None
        if node.op == "log1p" and first.op == "exp":
            return "fast_log1p({0})"
        if node.op == "div" and first.op == "constant" and 0.25 <= abs(first.number) <= 4:
            return "{0} * fast_reciprocal({1})"
        return _ROUGH_FORMS.get(node.op)

    def _expression(self, node: Node) -> str:
        if node.op == "variable":
            return node.text
        if product := self._product_in(node):
            place = node.args.index(product)
            signs = "", "-" if node.op == "sub" else ""
            a, b, other = (self.names[x] for x in (*product.args, node.args[1 - place]))
            return f"fma({signs[place]}{a}, {b}, {signs[1 - place]}{other})"
        args = [self.names[arg] for arg in node.args[: 1 if node.op == "custom" else None]]
        form = _INTEGER_FORMS.get(node.op) if "int" in node.dtype else None
        form = self._quick_form(node) if node.dtype == "float32" else form
        form = form or _FORMS.get(node.op) or f"{node.op}({', '.join(args)})"
        return form.format(*args, type=_type(node.dtype))


def _is_rough(program: Program) -> bool:
    """Whether its float results are all of half precision, bar a scan's final state."""
    types = {y.dtype for y in program.outputs if is_inexact(y.dtype) and not y.by_row}
    return bool(types) and types <= {"float16", "bfloat16"}


def _returning(program: Program, fields: Sequence[Field], parts: Sequence[Nodes]) -> str:
    body = _Body(flat(parts), _is_rough(program))
    values = []
    for field, nodes in zip(fields, parts, strict=True):
        names = [body.names[node] for node in nodes]
        if is_complex(field.dtype):
            names = [
                f"{field.dtype}({re}, {im})" for re, im in zip(names[::2], names[1::2], strict=True)
            ]
        values += names
    return "\n".join([*body.lines, f"return {{{', '.join(values)}}};"])


def assigning(program: Program, pairs: Iterable[tuple[Node, Node]]) -> str:
    """Each pair is a variable and its value."""
    pairs = scaled.assignments(program, pairs).items()
    body = _Body([value for _, value in pairs], _is_rough(program))
    return "\n".join([*body.lines, *(f"{x.text} = {body.names[y]};" for x, y in pairs)]) or ";"


def adding(program: Program) -> str:
    """The text that adds two gradients of the state, if that cannot be done field by field."""
    if not program.is_scaled:
        return ""
    sums = [tuple(map(Node.__add__, x.variables("l."), x.variables("r."))) for x in program.state]
    return _returning(program, scaled.as_run(program).state, scaled.state_of(program, sums))


def read_inputs(program: Program) -> list[int]:
    """Those that the operator has. The others are seeds, or no output depends on them."""
    return sorted(read_by(flat(program.load + program.store), program.inputs, "")) or [0]


def stored_fields(program: Program) -> list[int] | None:
    """If the outputs are just fields of the state, their numbers."""
    numbers = {(x.variables("state."), x.shape): n for n, x in enumerate(program.state)}
    stored = [(nodes, y.shape) for nodes, y in zip(program.store, program.outputs, strict=True)]
    if program.is_scaled or not numbers.keys() >= set(stored) or len(set(stored)) != len(stored):
        return None
    return [numbers[output] for output in stored]


def has_store(program: Program, by_row: bool) -> bool:
    """Whether the operator has a `store`, or `by_row` a `store_total`."""
    has_totals = any(field.by_row for field in program.outputs)
    return stored_fields(program) is None and (has_totals or not by_row)


def output_fields(program: Program) -> list[Field]:
    """As the operator names them."""
    stored = stored_fields(program)
    return list(program.outputs) if stored is None else [program.state[n] for n in stored]


def source_of(program: Program) -> dict[str, object]:
    """For `_native.make_op`."""
    program = scaled.as_run(program)

    def declared(fields: Iterable[Field]) -> list[dict[str, object]]:
        return [{"name": x.name, "type": NAMES.index(x.dtype), "shape": x.shape} for x in fields]

    def store(by_row: bool) -> str:
        """An output of the other kind is not written, so it gets zeros."""
        if not has_store(program, by_row):
            return ""
        pairs = zip(program.outputs, program.store, strict=True)
        parts = [own if y.by_row == by_row else tuple(x.like(0) for x in own) for y, own in pairs]
        return _returning(program, program.outputs, parts)

    return {
        "name": "traced",
        "state": declared(program.state),
        "inputs": declared(program.inputs[number] for number in read_inputs(program)),
        "outputs": declared(output_fields(program)),
        "load": _returning(program, program.state, program.load),
        "combine": _returning(program, program.state, program.combine),
        "store": store(by_row=False),
        "store_total": store(by_row=True),
        # Whether a result for no items is an error has been settled by the call that gave it.
        "empty": "{}" if program.order or program.exclusive else "",
        "helpers": _HELPERS + (scaled.HELPERS if program.is_scaled else ""),
        "limit_doublings": 2,
    }
