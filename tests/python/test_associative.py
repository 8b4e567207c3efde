"""A Python function as an operator, in PyTorch, against a serial loop under autograd."""

import functools
import itertools

import pytest
import torch
from functions import FUNCTIONS, LARGE, items_of, pointwise_functions
from torch.testing import assert_close
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_unflatten

import warpfold as wf
import warpfold.torch as wt

affine = functools.partial(FUNCTIONS["recurrence"].combine, torch)


def serial(combine, xs, dim, reverse=False):
    steps = range(tree_leaves(xs)[0].shape[dim])[:: -1 if reverse else 1]
    states = []
    for step in steps:
        item = tree_map(lambda x, step=step: x.select(dim, step), xs)
        states.append(combine(states[-1], item) if states else item)
    return tree_map(lambda *each: torch.stack(each, dim), *states[:: -1 if reverse else 1])


def derivatives(function, xs, orders=2):
    """The results, the gradients of a random loss, and those of a random loss on the gradients."""
    leaves, spec = tree_flatten(xs)
    leaves = [x.detach().requires_grad_(x.is_floating_point() or x.is_complex()) for x in leaves]
    found = [tree_leaves(function(tree_unflatten(leaves, spec)))]
    torch.manual_seed(1)
    for order in range(orders):
        floats = [y for y in found[-1] if y.is_floating_point() or y.is_complex()]
        loss = sum(
            (y * torch.randn(y.shape, dtype=y.dtype).to(y.device)).real.sin().sum() for y in floats
        )
        wanted = [x for x in leaves if x.requires_grad]
        found.append(
            torch.autograd.grad(
                loss, wanted, create_graph=order + 1 < orders, materialize_grads=True
            )
        )
    return found


def tensors(items, device):
    return tree_map(lambda x: torch.tensor(x, device=device), items)


def launches(call):
    before = wf.default_engine().stats()["launches"]
    call()
    return wf.default_engine().stats()["launches"] - before


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_two_derivatives(name, device):
    combine = functools.partial(FUNCTIONS[name].combine, torch)
    xs = tensors(items_of(FUNCTIONS[name], (2, 40)), device)
    prepare = FUNCTIONS[name].prepare
    reverse = name in ("4x4", "complex")
    assert_close(
        derivatives(lambda xs: wt.associative_scan(combine, prepare(xs), 1, reverse), xs),
        derivatives(lambda xs: serial(combine, prepare(xs), 1, reverse), xs),
    )


def test_a_large_state(device):
    combine = functools.partial(LARGE.combine, torch)
    xs = tensors(items_of(LARGE, (30,)), device)
    assert_close(
        derivatives(lambda xs: wt.associative_scan(combine, LARGE.prepare(xs), 0), xs, 1),
        derivatives(lambda xs: serial(combine, LARGE.prepare(xs), 0), xs, 1),
    )


@pytest.mark.parametrize("reduces", [False, True])
def test_sequences_are_taken_alone(reduces, device):
    xs = tensors(items_of(FUNCTIONS["recurrence"], (50,)), device)
    bounds = [0, 1, 30, 50]
    call = (
        wt.associative_reduce if reduces else functools.partial(wt.associative_scan, reverse=True)
    )

    def expected(xs):
        pairs = itertools.pairwise(bounds)
        parts = [serial(affine, tuple(x[a:b] for x in xs), 0, not reduces) for a, b in pairs]
        return tree_map(lambda *each: torch.cat([y[-1:] if reduces else y for y in each]), *parts)

    offsets = torch.tensor(bounds, device=device)
    assert_close(
        derivatives(lambda xs: call(affine, xs, 0, offsets=offsets), xs), derivatives(expected, xs)
    )


def test_operations(device):
    """Each is applied to a captured matrix, so that one sum carries them all."""
    functions = [
        *pointwise_functions(torch),
        lambda x: torch.sigmoid(x) + torch.nn.functional.softplus(x) * torch.nn.functional.silu(x),
        lambda x: (
            x.softmax(-1) + torch.nn.functional.gelu(x) + torch.relu(x - 0.5) + x.detach() * x
        ),
        lambda x: x.gather(-1, x.max(-1, keepdim=True).indices) + torch.lerp(x, x.mT, 0.25).add_(1),
    ]
    weights = torch.rand(len(functions), 1, 1, dtype=torch.float64, device=device)

    def results(scan, matrix):
        def combine(left, right):
            terms = (function(matrix) * weights[n] for n, function in enumerate(functions))
            return left + right + sum(terms)

        with torch.device(device):
            return scan(combine, torch.zeros(3, 3, 3, dtype=torch.float64), 0)

    matrix = torch.rand(3, 3, dtype=torch.float64, device=device)
    assert_close(
        derivatives(functools.partial(results, wt.associative_scan), matrix),
        derivatives(functools.partial(results, serial), matrix),
    )


def test_captured_tensors_are_operands_and_the_function_is_traced_once(device):
    calls = []

    def decayed(scan, given):
        x, rate = given

        def combine(left, right):
            calls.append(1)
            return left[0] + right[0], left[1] * (-rate.exp() * right[0]).exp() + right[1]

        return scan(combine, (torch.ones_like(x), x), 0)[1]

    for length in (9, 11):
        given = tree_map(
            lambda x: x.to(device, torch.float64), (torch.randn(length, 300), torch.randn(300))
        )
        before = len(calls)
        found = derivatives(functools.partial(decayed, wt.associative_scan), given)
        assert len(calls) - before == (length == 9)
        assert_close(found, derivatives(functools.partial(decayed, serial), given))
        del calls[before + (length == 9) :]


def test_a_changed_number_or_attribute_is_seen(device):
    class Layer(torch.nn.Module):
        def combine(self, left, right):
            return left + right + self.bias + step

    layer, x = Layer(), torch.zeros(2, device=device)
    for step, bias in ((1, 10.0), (2, 10.0), (2, 20.0)):
        layer.bias = torch.nn.Parameter(torch.tensor(bias))
        assert wt.associative_scan(layer.combine, x, 0).tolist() == [0, step + bias]


def test_item_axes_may_lie_anywhere_and_half_precision_combines_in_f32(device):
    x = torch.ones(2, 600, 1, 2, dtype=torch.bfloat16, device=device)
    y = wt.associative_scan(lambda left, right: torch.stack([left[0] + right[0], right[1]]), x, 1)
    assert_close(y[0], torch.ones_like(x[0], dtype=torch.float32).cumsum(0).bfloat16())
    assert_close(y[1], x[1])
    assert wt.associative_reduce(torch.add, x[:, :512], 1).tolist() == [[[512] * 2]] * 2


def test_tied_maxima_give_their_gradient_to_the_latest(device):
    x = torch.zeros(100, device=device, requires_grad=True)
    wt.associative_scan(torch.maximum, x, 0).sum().backward()
    assert x.grad.tolist() == [1] * 100


def test_the_gradient_of_a_recurrence_is_one_launch(device):
    a, b = (torch.rand(4, 50, device=device).bfloat16().requires_grad_() for _ in range(2))
    h = wt.associative_scan(affine, (a, b), 1)[1]
    assert launches(lambda: h.backward(torch.ones_like(h))) == 1
    expected = torch.autograd.grad(wt.linear_recurrence(a, b, 1).sum(), (a, b))
    assert_close((a.grad, b.grad), expected)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x + x


def test_errors_name_the_operation_and_the_line(device):
    x = torch.ones(5, 300, device=device)

    def assigning(left, right):
        left[0] = 1
        return right

    for function, message in [
        (lambda a, b: torch.sort(a + b).values, r"`sort` at .*test_associative.py:\d+ cannot be"),
        (
            lambda a, b: a + b.sum(),
            r"`sum` at .*:\d+ .*would have 1200 bytes, and the limit is 512",
        ),
        (lambda a, b: a if a[0] > 0 else b, r"`__bool__` at .*use torch.where"),
        (lambda a, b: Doubled.apply(a), "autograd.Function"),
        (assigning, "`__setitem__` at .* writes to a part of a tensor"),
        (lambda a, b: a.add_(b), "`add_` at .* writes to an argument"),
        (lambda a, b: a > b, r"goes in as float32 \(300,\) and comes out as bool"),
        (lambda a, b: (a, b), "must return the structure of"),
    ]:
        with pytest.raises(wf.Error, match=message):
            wt.associative_scan(function, x, 0)
    with pytest.raises(ValueError, match="one length along axis 1"):
        wt.associative_scan(affine, (x, x[:, 1:]), 1)
    with pytest.raises(ValueError, match="segment 1 is empty"):
        wt.associative_reduce(torch.add, x, 0, offsets=torch.tensor([0, 5, 5], device=device))


def test_a_trace_follows_bases_special_methods_and_hooks(device):
    class Base:
        def __init__(self, shift):
            self.shift = shift

        def combine(self, a, b):
            return a + b + self.shift

        def __add__(self, x):
            return x + self.shift

    class Derived(Base):
        def combine(self, a, b):
            return super().combine(a, b)

    class Sum(torch.nn.Module):
        def forward(self, a, b):
            return a + b

    def last(function):
        return wt.associative_scan(function, torch.zeros(2, device=device), 0)[1].item()

    module, shifted = Sum(), Base(0)
    assert last(module) == 0
    module.register_forward_hook(lambda _, __, y: y + 1)
    assert last(module) == 1
    for shift in (1, 2):
        shifted.shift = shift
        assert last(Derived(shift).combine) == last(lambda a, b: shifted + (a + b)) == shift


def test_results_are_matched_by_key(device):
    xs = ({"a": torch.full((2,), 2, device=device), "b": torch.full((2,), 3, device=device)},)
    found = wt.associative_scan(
        lambda x, y: [{"b": x[0]["b"] * y[0]["b"], "a": x[0]["a"] + y[0]["a"]}], xs, 0
    )
    assert tree_map(torch.Tensor.tolist, found) == ({"a": [2, 4], "b": [3, 9]},)
    with pytest.raises(wf.Error, match="must return the structure of"):
        wt.associative_scan(lambda x, y: ({"a": x[0]["a"], "c": y[0]["b"]},), xs, 0)


def test_a_function_may_be_vmapped(device):
    x = torch.randn(5, 3, 2, 2, device=device)
    assert_close(wt.associative_scan(torch.vmap(torch.mm), x, 0), serial(torch.matmul, x, 0))


@pytest.mark.parametrize(
    "best",
    [
        lambda x: x.amax(-2),
        lambda x: x.max(-2).values,
        lambda x: functools.reduce(torch.maximum, x.unbind(-2)),
    ],
)
def test_a_gradient_follows_whole_paths_where_they_tie(best, device):
    def max_plus(left, right):
        return best(left[..., None] + right[..., None, :, :])

    x = torch.randint(0, 2, (300, 3, 3)).to(device, torch.float64)
    assert_close(
        derivatives(lambda x: wt.associative_scan(max_plus, x, 0), x, 1),
        derivatives(lambda x: serial(max_plus, x, 0), x, 1),
    )
