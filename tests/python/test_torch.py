"""warpfold.torch beyond PyTorch's own samples."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt

NAMES = ("cumsum", "cumprod", "cummax", "cummin", "logcumsumexp")


def randn(*shape, device, dtype=torch.float64):
    return torch.randn(shape, device=device, dtype=dtype, requires_grad=True)


def gradients(y, *inputs):
    weights = torch.linspace(1, 2, y.numel(), device=y.device).view(y.shape).to(y.dtype)
    return torch.autograd.grad(y, inputs, weights)


@pytest.mark.parametrize("name", ["cummax", "cummin"])
def test_ties_and_nans_give_pytorchs_indices_and_gradients(name, device):
    x = torch.randint(0, 3, (3, 3000), device=device).double()
    x[0, :5] = math.inf if name == "cummin" else -math.inf
    x[1, 1000] = x[1, 2000] = math.nan
    x.requires_grad_()
    ours, theirs = getattr(wt, name)(x, -1), getattr(torch, name)(x, -1)
    assert_close(ours, theirs, equal_nan=True)
    ours.values.mul_(1)
    assert_close(gradients(ours.values, x), gradients(theirs.values, x))


@pytest.mark.parametrize("name", NAMES)
def test_odd_shapes_and_out(name, device):
    ours, theirs = getattr(wt, name), getattr(torch, name)
    for shape, dim in [((), -1), ((0, 3), 0), ((2, 0), 0), ((2, *[1] * 8, 3), -1)]:
        x = torch.rand(shape, device=device, dtype=torch.float64)
        assert_close(ours(x, dim), theirs(x, dim))
    x = torch.rand(5, device=device, dtype=torch.float64)
    out = (
        (x.new_empty(0), x.new_empty(0).long()) if name in ("cummax", "cummin") else x.new_empty(0)
    )
    ours(x, 0, out=out)
    assert_close(out, tuple(theirs(x, 0)) if isinstance(out, tuple) else theirs(x, 0))
    with pytest.raises(IndexError, match=r"range of \[-1, 0\], but got 1"):
        ours(x, 1)


def test_dtype_converts_each_item_first(device):
    x = torch.tensor([1.5, 2.5, 1000.3], device=device)
    for dtype in (torch.int32, torch.float64):
        assert_close(wt.cumsum(x, 0, dtype=dtype), torch.cumsum(x, 0, dtype=dtype))
    x.requires_grad_()
    assert_close(gradients(wt.cumprod(x, 0, dtype=torch.float64), x), gradients(x.cumprod(0), x))
    z = torch.tensor([1 + 2j, 3j], device=device, dtype=torch.complex128).conj()
    assert_close(wt.cumsum(z, 0), z.cumsum(0))


@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_at_zeros_and_infinities(create_graph, device):
    inf = math.inf
    for function, values, wanted in [
        (wt.cumprod, [2, 0, 3, 4], [1, 32, 0, 0]),
        (wt.cumprod, [0, 2, inf], [inf, 0, 0]),
        (wt.cumprod, [0, 0] + [2] * 300, [1] + [0] * 301),
        (wt.logcumsumexp, [-inf, -inf, 1, -inf], [0, 0, 2, 0]),
        (wt.logcumsumexp, [1, inf, 2], [1, 2, 0]),
    ]:
        x = torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
        y = function(x, 0)
        (dx,) = torch.autograd.grad(y, x, torch.ones_like(y), create_graph=create_graph)
        assert dx.tolist() == wanted


def test_a_product_stays_zero_until_an_item_is_infinite(device):
    y = wt.cumprod(torch.tensor([0] + [2] * 300 + [math.inf, 1], device=device), 0)
    assert (y[:301] == 0).all()
    assert y[301:].isnan().all()


def test_what_is_in_no_segment_has_a_gradient_of_zero(device):
    x = torch.tensor([[1, 2, math.nan, 1]] * 2, device=device, requires_grad=True)
    y = wt.segment_reduce(x, "prod", offsets=torch.tensor([[0, 2]] * 2, device=device), axis=1)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [[2, 1, 0, 0]] * 2


def serial_recurrence(a, b, dim, initial, reverse):
    a, b = (part.unbind(dim) for part in torch.broadcast_tensors(a, b))
    states = {}
    h = 0 if initial is None else initial
    for step in reversed(range(len(a))) if reverse else range(len(a)):
        states[step] = h = a[step] * h + b[step]
    return torch.stack([states[step] for step in range(len(a))], dim)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("reverse", [False, True])
def test_linear_recurrence(dtype, reverse, device):
    a = randn(1, 6, 3, device=device)
    b, initial = (randn(*shape, device=device, dtype=dtype) for shape in [(2, 6, 3), (3,)])

    def call(a, b, initial=None):
        return wt.linear_recurrence(a, b, -2, initial=initial, reverse=reverse)

    for inputs in [(a, b, initial), (a.detach(), b)]:
        assert_close(call(*inputs), serial_recurrence(a, b, 1, (*inputs, None)[2], reverse))
        assert gradcheck(call, inputs, fast_mode=True)
        assert gradgradcheck(call, inputs, fast_mode=True)


def test_linear_recurrence_of_mixed_widths_and_of_nothing(device):
    a = torch.rand(2, 50, device=device).bfloat16().requires_grad_()
    b = randn(2, 50, device=device, dtype=torch.float32)
    ours, theirs = wt.linear_recurrence(a, b, 1), serial_recurrence(a.float(), b, 1, None, False)
    assert_close(ours, theirs)
    assert_close(gradients(ours, a, b), gradients(theirs, a, b))
    state = randn(2, device=device, dtype=torch.float32)
    ours = wt.linear_recurrence(a, a, 1, initial=state)
    wide = a.float()
    theirs = serial_recurrence(wide, wide, 1, state, False)
    assert_close(ours, theirs)
    assert_close(gradients(ours, state), gradients(theirs, state))
    none, initial = randn(2, 0, device=device), randn(2, device=device)
    h = wt.linear_recurrence(none, none, 1, initial=initial)
    assert torch.autograd.grad(h.sum(), initial)[0].tolist() == [0, 0]


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "min", "max"])
def test_segment_reduce(reduce, device):
    lengths = torch.tensor([[3, 0, 4], [1, 5, 1]], device=device)
    offsets = torch.tensor([1, 3, 3, 6], device=device, dtype=torch.int32)
    for shape, options in [
        ((7,), {"lengths": lengths[0]}),
        ((7,), {"offsets": offsets, "initial": 0.25}),
        ((7, 2), {"offsets": offsets}),
        ((2, 7, 3), {"lengths": lengths, "axis": 1, "initial": -0.5}),
    ]:
        x = randn(*shape, device=device)
        ours, theirs = (module.segment_reduce(x, reduce, **options) for module in (wt, torch))
        assert_close(ours, theirs, equal_nan=True)

        def finite(x, options=options):
            return wt.segment_reduce(x, reduce, **options).nan_to_num(0, 0, 0)

        assert gradcheck(finite, x, fast_mode=True)


def test_opcheck_of_the_recurrence_and_of_segments(device):
    ops = torch.ops.warpfold
    a, b, initial = randn(2, 5, device=device), randn(2, 5, device=device), randn(2, device=device)
    offsets = torch.tensor([0, 4, 5], device=device)
    rows = randn(2, 2, device=device)
    for op, arguments in [
        (ops.recurrence, (a, b, initial, None, 1, False, a.dtype, a.dtype)),
        (ops.recurrence, (a, b, None, offsets, 1, True, torch.float32, a.dtype)),
        (
            ops.recurrence_backward,
            (*(x.detach() for x in (b, a, b, initial, b)), None, 1, False, b.dtype),
        ),
        (ops.segments, (a, offsets, "max", 1, None, a.dtype)),
        (ops.segments_backward, (rows.detach(), a.detach(), offsets, "prod", 1, 2.0)),
        (ops.segment_softmax, (a.T, offsets, 0)),
    ]:
        assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


def model(x, lengths):
    h = wt.linear_recurrence(x.sigmoid(), wt.cumsum(x, -1), 1)
    peaks = wt.cummax(h, 1).values + wt.cummin(h, 1)[0] + wt.logcumsumexp(h, 1)
    return wt.segment_reduce(wt.cumprod(peaks.tanh(), 1).flatten(), "mean", lengths=lengths)


def test_compiled_in_one_graph_with_dynamic_shapes(device):
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for length in (6, 9):
        x = randn(2, length, device=device)
        lengths = torch.tensor([5, 2 * length - 5], device=device)
        ours, eager = compiled(x, lengths), model(x, lengths)
        assert_close(ours, eager)
        assert_close(gradients(ours, x), gradients(eager, x))


def test_meta_tensors_and_a_tangent_from_an_outer_transform(device):
    x = torch.rand(3, 4, device=device, dtype=torch.float64)
    assert wt.cumsum(x.to("meta"), 0).is_meta

    def nested(a):
        return torch.func.grad(lambda b: (wt.cumsum(a, 0) * b).sum())(x)

    assert_close(torch.func.jvp(nested, (x,), (x,))[1], x.cumsum(0))


def test_what_is_refused_is_named(device):
    x = torch.ones(4, device=device)
    counts = torch.tensor([1, 2], device=device)
    for call, message in [
        (lambda: wt.cumsum([1.0], 0), "input is a list"),
        (lambda: wt.cumsum(x.to(torch.float8_e5m2), 0), "input has the unsupported type"),
        (lambda: wt.cummax(x.cfloat(), 0), "needs real numbers"),
        (lambda: wt.logcumsumexp(counts, 0), "needs floats"),
        (lambda: wt.cumsum(x.clone().requires_grad_(), 0, out=x), "would need a gradient"),
        (lambda: wt.linear_recurrence(x, x, 0, initial=x), r"initial has shape \(4,\)"),
        (lambda: wt.segment_reduce(x, "sum", lengths=counts), "sum to the 4 items"),
        (lambda: wt.segment_reduce(x, "sum", offsets=counts.flip(0)), r"offsets\[1\] is 1, but"),
        (lambda: wt.segment_reduce(x, "median", lengths=counts), "reduce is 'median'"),
    ]:
        with pytest.raises(wf.Error, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("gated_rnn", "loss fell"),
        ("train_layer", "loss fell"),
        ("graph_attention", "matches"),
        ("packed_rays", "matches"),
    ],
)
def test_the_examples_check_themselves(name, says):
    example = Path(__file__).parents[2] / f"examples/{name}.py"
    assert says in subprocess.check_output([sys.executable, example], text=True)


@pytest.mark.gpu
def test_a_host_tensor_is_refused():
    x = torch.ones(4, device="cuda")
    with pytest.raises(wf.InvalidArgumentError, match="input is in host memory"):
        wt.cumsum(x.cpu(), 0)
    with pytest.raises(wf.InvalidArgumentError, match="b is in host memory, but a is on GPU 0"):
        wt.linear_recurrence(x, x.cpu(), 0)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_autocast_gives_pytorchs_type(name):
    x = torch.ones(4, device="cuda", dtype=torch.float16)
    with torch.autocast("cuda"):
        assert_close(getattr(wt, name)(x, 0), getattr(torch, name)(x, 0))


@pytest.mark.gpu
def test_forward_and_backward_are_captured_in_a_cuda_graph():
    x = randn(2, 100_000, device="cuda")
    lengths = torch.tensor([5, 199_995], device="cuda")

    def step():
        y = model(x, lengths)
        return y.detach(), gradients(y, x)

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(3):
        x.detach().normal_()
        graph.replay()
        assert_close(captured, step(), rtol=0, atol=0)


@pytest.mark.gpu
def test_compiled_with_cuda_graphs():
    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    lengths = torch.tensor([5, 99_995], device="cuda")
    for _ in range(4):
        x = torch.randn(2, 50_000, device="cuda", dtype=torch.float64) / 100
        assert_close(compiled(x, lengths), model(x, lengths))
