"""warpfold.torch on segments along a dimension, against the same call on each segment alone."""

import itertools
import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt

# With empty segments, and items before the first and after the last.
SHARED = [1, 1, 4, 5, 5, 9]
BATCHED = [[1, 1, 4, 5, 5, 9], [0, 3, 3, 3, 10, 10]]
SHAPE = (2, 10, 3)


def randn(*shape, device, dtype=torch.float64):
    return torch.randn(shape, device=device, dtype=dtype, requires_grad=True)


def segments_of(offsets):
    """Each one's batch, number and steps."""
    for batch, line in enumerate(offsets.expand(2, -1).tolist()):
        for number, (begin, end) in enumerate(itertools.pairwise(line)):
            yield batch, number, slice(begin, end)


def check_gradients(function, *inputs):
    assert gradcheck(function, inputs, fast_mode=True)
    assert gradgradcheck(function, inputs, fast_mode=True)
    # The two ways to the first gradient agree.
    results = function(*inputs)
    loss = sum(y.sin().sum() for y in (results if isinstance(results, tuple) else [results]))
    assert_close(*(torch.autograd.grad(loss, inputs, None, True, way) for way in (False, True)))


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp"])
@pytest.mark.parametrize(("exclusive", "reverse"), [(False, True), (True, False)])
def test_cumulative_functions(name, exclusive, reverse, device):
    def alone(x):
        x = x.flip(0) if reverse else x
        start = {"cumsum": 0, "cumprod": 1, "logcumsumexp": -math.inf}[name]
        y = torch.cat([x.new_full((1, 3), start), getattr(torch, name)(x, 0)])
        y = y[:-1] if exclusive else y[1:]
        return y.flip(0) if reverse else y

    x = randn(*SHAPE, device=device)
    for offsets in (torch.tensor(BATCHED, device=device), None):

        def call(x, offsets=offsets):
            return getattr(wt, name)(x, 1, offsets=offsets, exclusive=exclusive, reverse=reverse)

        expected = torch.zeros_like(x)
        for batch, _, steps in segments_of(torch.tensor([0, 10]) if offsets is None else offsets):
            expected[batch, steps] = alone(x[batch, steps])
        assert_close(call(x), expected)
        check_gradients(lambda x, call=call: call(x).nan_to_num(0, 0, 0), x)


@pytest.mark.parametrize(("reverse", "cuts"), [(False, SHARED), (True, BATCHED)])
def test_a_recurrence_has_a_state_for_each_sequence(reverse, cuts, device):
    offsets = torch.tensor(cuts, device=device, dtype=torch.int32)
    a, b, initial = (randn(*shape, device=device) for shape in (SHAPE, SHAPE, (5, 3)))
    options = {"reverse": reverse, "return_final_state": True}

    def call(a, b, initial):
        return wt.linear_recurrence(a, b, 1, initial=initial, offsets=offsets, **options)

    h, final = torch.zeros_like(b), b.new_zeros(2, 5, 3)
    for batch, number, steps in segments_of(offsets):
        state = initial[number]
        for step in range(10)[steps][:: -1 if reverse else 1]:
            h[batch, step] = state = a[batch, step] * state + b[batch, step]
        final[batch, number] = state
    assert_close(call(a, b, initial), (h, final))
    check_gradients(call, a, b, initial)


@pytest.mark.parametrize("create_graph", [False, True])
def test_no_nan_crosses_a_boundary(create_graph, device):
    offsets = torch.tensor(SHARED, device=device, dtype=torch.int32)
    spoiled = torch.tensor([0, 4, 9], device=device)
    clean = [1, 2, 3, 5, 6, 7, 8]
    for function in (
        lambda x: wt.linear_recurrence(x, x, 1, offsets=offsets),
        lambda x: wt.cumprod(x, 1, offsets=offsets, reverse=True),
        lambda x: wt.logcumsumexp(x, 1, offsets=offsets),
    ):
        x = randn(*SHAPE, device=device).index_fill(1, spoiled, math.nan)
        y = function(x)
        g = torch.ones_like(y).index_fill(1, spoiled, math.nan)
        (dx,) = torch.autograd.grad(y, x, g, create_graph=create_graph)
        assert y[:, clean].isfinite().all()
        assert dx[:, clean].isfinite().all()
        assert y[:, [0, 9]].count_nonzero() == dx[:, [0, 9]].count_nonzero() == 0


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "logsumexp"])
def test_segment_reduce_has_a_second_derivative(reduce, device):
    x, offsets = randn(*SHAPE, device=device), torch.tensor(BATCHED, device=device)

    def call(x):
        return wt.segment_reduce(x, reduce, offsets=offsets, axis=1, initial=0.5)

    if reduce == "logsumexp":
        for batch, number, steps in segments_of(offsets):
            assert_close(
                call(x)[batch, number], (x[batch, steps].exp().sum(0) + math.exp(0.5)).log()
            )
    check_gradients(call, x)


def test_segment_reduce_of_integers(device):
    x = torch.tensor([[100, -3], [100, 4], [7, 2]], device=device, dtype=torch.int8)
    lengths = torch.tensor([2, 1], device=device, dtype=torch.uint8)
    for reduce, initial, expected in [
        ("sum", 2**60, torch.tensor([[200, 1], [7, 2]]) + 2**60),
        ("max", 3, torch.tensor([[100, 4], [7, 3]], dtype=torch.int8)),
        ("mean", None, torch.tensor([[100, 0.5], [7, 2]])),
    ]:
        assert_close(wt.segment_reduce(x, reduce, lengths=lengths, initial=initial).cpu(), expected)


def test_segment_softmax(device):
    x, offsets = randn(10, 2, 3, device=device), torch.tensor(SHARED, device=device)
    expected = torch.zeros_like(x)
    for begin, end in itertools.pairwise(SHARED):
        expected[begin:end] = x[begin:end].softmax(0)
    assert_close(wt.segment_softmax(x, offsets), expected)
    check_gradients(lambda x: wt.segment_softmax(x, offsets), x)
    large = torch.tensor([1e30, 1e30, -math.inf, -math.inf], device=device)
    assert wt.segment_softmax(large, offsets.new_tensor([0, 3, 4])).tolist() == [0.5, 0.5, 0, 0]


def packed_model(x, offsets):
    h, final = wt.linear_recurrence(
        wt.segment_softmax(x, offsets), x, 0, offsets=offsets, return_final_state=True
    )
    sums = wt.cumsum(h, 0, offsets=offsets, exclusive=True)
    return wt.segment_reduce(sums, "sum", offsets=offsets, initial=0.5) + final


def test_compiled_in_one_graph_with_dynamic_shapes(device):
    compiled = torch.compile(packed_model, fullgraph=True, dynamic=True, backend="aot_eager")
    for cuts in (SHARED, [0, 2, 11, 13]):
        x, offsets = randn(cuts[-1], 3, device=device), torch.tensor(cuts, device=device)
        results = compiled(x, offsets), packed_model(x, offsets)
        assert_close(*results)
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))


@pytest.mark.gpu
def test_a_graph_replays_with_other_offsets():
    x, offsets = torch.randn(5000, 40, device="cuda"), torch.tensor(SHARED, device="cuda")
    keys = torch.zeros(5000, device="cuda", dtype=torch.int32)

    def calls():
        unique, sums, count = wf.reduce_by_key(keys, x, axis=0, capacity=5)
        kept, _, kept_count = wf.partition(x, x > 0, capacity=x.numel())
        return (
            packed_model(x, offsets),
            wf.offsets_from_ids(keys, 5),
            wf.reduce(sums, axis=0, length=count),
            wf.scan(unique, length=count),
            wf.reduce(kept, length=kept_count),
        )

    calls()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = calls()
    offsets.copy_(torch.tensor([0, 7, 7, 4000, 4001, 5000]))
    keys[3000:] = 3
    graph.replay()
    assert_close(results, calls(), rtol=0, atol=0)


def test_what_is_refused_is_named(device):
    x, offsets = torch.ones(SHAPE, device=device), torch.tensor(SHARED, device=device)
    for call, message in [
        (lambda: wt.cumsum(x, 2, offsets=offsets), r"offsets\[2\] is 4, .* the 3 items"),
        (lambda: wt.cumsum(x, 1, offsets=offsets.expand(3, -1)), r"offsets has shape \(3, 6\)"),
        (lambda: wt.cumprod(x, 1, offsets=offsets.float()), "must be integers"),
        (lambda: wt.cumsum(x, 1, offsets=SHARED), "offsets is a list"),
        (lambda: wt.segment_softmax(x.int(), offsets), "needs real floats"),
        (
            lambda: wt.linear_recurrence(x, x, 1, offsets=offsets, initial=x[:, 0]),
            r"does not broadcast to \(2, 5, 3\)",
        ),
    ]:
        with pytest.raises(wf.Error, match=message):
            call()
