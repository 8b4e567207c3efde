"""Runs a function on tensors that have no data, and records its operations for a replay."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from warpfold._tracing.elements import CannotTraceError
from warpfold._tracing.refusals import at_site, refusal
from warpfold._tracing.values import Operand, Value, constant
from warpfold._types import name_of
from warpfold.torch._aten import COMPARISONS, RULES

_NOT_THE_USERS = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
_FUNCTORCH: Any = torch._C._functorch
_READ_VALUES = [
    "item",
    "tolist",
    "numpy",
    "__array__",
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
]
_FROM_DATA = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor)


class _Slot(NamedTuple):
    number: int


class _Step(NamedTuple):
    rule: Callable[..., Any]
    arguments: Any  # of the rule, by position and by name
    results: list[int]
    site: str


def operand_of(x: Tensor) -> Operand:
    return Operand(tuple(x.shape), name_of(x.dtype))


def _users_line() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_code is not Recording._record.__code__:
        if not frame.f_code.co_filename.startswith(_NOT_THE_USERS):
            return f" at {frame.f_code.co_filename}:{frame.f_lineno}"
        frame = frame.f_back
    return ""


class Recording:
    """`number_of` gives the number that stands for a symbolic one."""

    def __init__(
        self,
        function: Callable[..., Sequence[Tensor]],
        inputs: Sequence[Operand],
        number_of: Callable[[Any], Any],
    ) -> None:
        self.number_of = number_of
        self.captured: list[Tensor] = []
        self.captured_operands: list[Operand] = []
        self.site = ""
        self._captured_slots: list[int] = []
        self._slots: dict[int, int] = {}  # by a tensor's id
        self._tensors: list[Tensor] = []
        self._shared: set[int] = set()  # the slots whose memory is also another's, or the caller's
        self._steps: list[_Step] = []
        # A new thread is outside every mode and transform that the caller is under.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._record, function, inputs).result()

    def _record(self, function: Callable[..., Sequence[Tensor]], inputs: Sequence[Operand]) -> None:
        # In inference mode, operations such as matmul and einsum arrive whole.
        with torch.inference_mode(), torch.enable_grad():
            given = [self._placeholder(operand) for operand in inputs]
            self._inputs = [self._slots[id(x)] for x in given]
            try:
                with _Operations(self), _Calls(self):
                    results = function(*given)
            except CannotTraceError as error:
                raise refusal(self.site, error) from None
            results = [self.known(y) for y in results]
        self.results = [operand_of(y) for y in results]
        self._outputs = [self._slots[id(y)] for y in results]

    def _add(self, x: Tensor) -> int:
        self._slots[id(x)] = len(self._tensors)
        self._tensors.append(x)
        return self._slots[id(x)]

    def _placeholder(self, operand: Operand) -> Tensor:
        with torch._C._DisableTorchDispatch():
            x = torch.empty(operand.shape, dtype=getattr(torch, operand.dtype), device="meta")
        self._shared.add(self._add(x))
        return x

    def known(self, x: Tensor) -> Tensor:
        """Itself, or what stands for it if the function has captured it."""
        if _FUNCTORCH.peek_interpreter_stack() and _FUNCTORCH.is_functorch_wrapped_tensor(x):
            # The function is inside a vmap of its own, whose operations arrive unwrapped.
            inner = x
            while _FUNCTORCH.is_functorch_wrapped_tensor(inner):
                inner = _FUNCTORCH.get_unwrapped(inner)
            if id(inner) not in self._slots:
                raise CannotTraceError("it has a captured tensor that a transform maps over")
            return x
        if id(x) not in self._slots:
            operand = Operand(tuple(map(self.number_of, x.shape)), name_of(x.dtype))
            self._slots[id(x)] = self._slots[id(self._placeholder(operand))]
            self.captured.append(x)
            self.captured_operands.append(operand)
            self._captured_slots.append(self._slots[id(x)])
        return self._tensors[self._slots[id(x)]]

    def from_data(self, data: Any, dtype: torch.dtype | None = None) -> Tensor:
        with torch._C._DisableTorchDispatch():
            numbers = torch.tensor(data, dtype=dtype)
            listed, operand = numbers.tolist(), operand_of(numbers)
        x = self._placeholder(operand)
        step = _Step(
            lambda: constant(listed, operand.dtype), ((), {}), [self._slots[id(x)]], self.site
        )
        self._steps.append(step)
        return x

    def add_step(self, func: Any, rule: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        slots = tree_map_only(
            Tensor, lambda x: _Slot(self._slots[id(self.known(x))]), (args, kwargs)
        )
        if func._schema.is_mutable and (
            kwargs.get("out") is not None or slots[0][0].number in self._shared
        ):
            raise CannotTraceError("it writes to an argument or a view; use a new tensor")
        if func.overloadpacket.__name__.rstrip("_") in COMPARISONS:
            slots[1]["common"] = name_of(torch.result_type(*args))
        on_meta = (
            {"device": "meta"}
            if "device" in (x.name for x in func._schema.arguments if x.kwarg_only)
            else {}
        )
        args = ["meta" if isinstance(arg, torch.device) else arg for arg in args]
        result = func(*args, **(kwargs | on_meta))
        out = operand_of(result) if isinstance(result, Tensor) else [*map(operand_of, result)]
        numbers = [self._add(y) for y in tree_leaves(result)]
        if func.is_view and result is not args[0]:
            self._shared.update((*numbers, slots[0][0].number))
        elif func.is_view and slots[0][0].number in self._shared:
            self._shared.update(numbers)
        self._steps.append(_Step(lambda *a, **k: rule(out, *a, **k), slots, numbers, self.site))
        return result

    def replay(self, inputs: Sequence[Value], captured: Sequence[Value]) -> list[Value]:
        values = dict(
            zip([*self._inputs, *self._captured_slots], [*inputs, *captured], strict=True)
        )
        for rule, arguments, results, site in self._steps:
            args, kwargs = tree_map(
                lambda x: values[x.number] if isinstance(x, _Slot) else x,
                arguments,
                is_leaf=lambda x: isinstance(x, _Slot),
            )
            with at_site(site.__str__):
                found = rule(*args, **kwargs)
            values.update(zip(results, found if isinstance(found, list) else [found], strict=True))
        return [values[number] for number in self._outputs]


class _Calls(TorchFunctionMode):
    """Sees each call as the user wrote it."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recording = self._recording
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        recording.site = f"`{name}`{_users_line()}"
        args, kwargs = tree_map_only(Tensor, recording.known, (args, kwargs or {}))
        args, kwargs = tree_map_only(
            (torch.SymInt, torch.SymFloat), recording.number_of, (args, kwargs)
        )
        if func in _FROM_DATA and not isinstance(data := args[func is Tensor.new_tensor], Tensor):
            own = args[0].dtype if func is Tensor.new_tensor else None
            if not any(isinstance(x, Tensor) for x in tree_leaves(data)):
                return recording.from_data(data, kwargs.get("dtype", own))
            raise CannotTraceError("it would drop the gradients; use torch.stack")
        if func is Tensor.__getitem__:
            places = args[1] if isinstance(args[1], tuple) else (args[1],)
            args = (
                args[0],
                tuple(recording.from_data(x) if isinstance(x, list) else x for x in places),
            )
        if name == "__setitem__":
            raise CannotTraceError(
                "it writes to a part of a tensor; use torch.stack or torch.where"
            )
        if name in _READ_VALUES:
            raise CannotTraceError("it needs a tensor's values; use torch.where")
        return func(*args, **kwargs)


class _Operations(TorchDispatchMode):
    def __init__(self, recording: Recording) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._recording = recording

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recording, kwargs = self._recording, kwargs or {}
        if not torch.is_grad_enabled():
            why = "it is in an autograd.Function or under no_grad; use detach to stop a gradient"
            raise CannotTraceError(why)
        if func.overloadpacket in (torch.ops.aten.conj, torch.ops.aten._conj):
            func = torch.ops.aten.conj_physical.default  # PyTorch would apply a lazy one again
        name = func.overloadpacket.__name__
        if rule := RULES.get(name) or RULES.get(name.removesuffix("_")):
            return recording.add_step(func, rule, args, kwargs)
        with self:
            result = func.decompose(*args, **kwargs)
            if result is NotImplemented and not func._schema.is_mutable:
                decomposition = decomposition_table.get(func)
                result = decomposition(*args, **kwargs) if decomposition else result
        if result is NotImplemented:
            raise CannotTraceError("" if f"`{name}`" in recording.site else f"it uses `{name}`")
        return result
