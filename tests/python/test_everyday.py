"""What a model's calls need: their inputs' layouts, few compiles, and a short way to the launch."""

import random

import numpy as np
import pytest
import torch

import warpfold as wf
import warpfold.torch as wt


def transposed(device, *shape):
    return torch.rand(shape[::-1], device=device).permute(*reversed(range(len(shape))))


def test_a_new_result_has_the_layout_of_its_input(device):
    x = transposed(device, 3, 4, 5)
    scanned = wf.scan(x, axis=1)
    assert scanned.stride() == x.stride()
    torch.testing.assert_close(scanned, x.cumsum(1))
    for keepdims, strides in ((False, (1, 3)), (True, (1, 3, 3))):
        reduced = wf.reduce(x, axis=1, keepdims=keepdims)
        assert (reduced.stride(0), reduced.stride(-1)) == (strides[0], strides[-1])
        torch.testing.assert_close(reduced, x.sum(1, keepdim=keepdims))
    assert wt.cumsum(x, 1).stride() == torch.cumsum(x, 1).stride()


def test_so_has_one_of_numpy():
    x = np.asfortranarray(np.arange(24.0).reshape(2, 3, 4))
    emulator = wf.Engine("emulator")
    for call, expected in ((wf.scan, x.cumsum(1)), (wf.reduce, x.sum(1))):
        result = call(x, axis=1, engine=emulator)
        assert result.flags.f_contiguous
        assert (result == expected).all()
        assert call(np.broadcast_to(x[0, 0], x.shape), axis=1, engine=emulator).flags.c_contiguous


def test_a_recurrence_and_its_gradients_keep_the_layout_and_the_bits(device):
    a, b = (torch.rand(2, 5, 40, device=device, requires_grad=True) for _ in range(2))
    h = wt.linear_recurrence(a.mT, b.mT, 1)
    assert h.stride() == b.mT.stride()
    expected = wt.linear_recurrence(a, b, 2)
    assert torch.equal(h.mT, expected)
    g = torch.rand_like(a)
    pairs = zip(
        torch.autograd.grad(h, (a, b), g.mT), torch.autograd.grad(expected, (a, b), g), strict=True
    )
    assert all(ours.is_contiguous() and torch.equal(ours, theirs) for ours, theirs in pairs)
    assert wt.linear_recurrence(a.mT, b[0, 0, 0], 1).stride() == a.mT.stride()


@pytest.mark.parametrize("function", [wt.cumsum, wt.linear_recurrence])
def test_after_compile_ahead_no_length_needs_a_kernel(device, function):
    usual = wf.default_engine()
    wf.set_default_engine(engine := wf.Engine(usual.device))
    try:
        wt.compile_ahead(function, torch.float32, 7000, shape=(2, -1), device=device)
        before = engine.stats()
        for length in [*random.Random(1).sample(range(2, 7001), 25), 2, 6, 7000]:
            x = torch.rand(2, length, device=device, requires_grad=True)
            y = function(x, x, 1) if function is wt.linear_recurrence else function(x, 1)
            y.backward(torch.ones_like(y))
        after = engine.stats()
    finally:
        wf.set_default_engine(usual)
    assert after["launches"] - before["launches"] == 28 * (
        3 if function is wt.linear_recurrence else 2
    )
    assert all(after[count] == before[count] for count in ("disk_hits", "misses"))


def test_compile_ahead_names_what_is_wrong():
    with pytest.raises(wf.InvalidArgumentError, match="exactly one -1"):
        wt.compile_ahead(wt.cumsum, torch.float32, 10, shape=(2, 3))
    with pytest.raises(wf.InvalidArgumentError, match="longest is 0"):
        wt.compile_ahead(wt.cumsum, torch.float32, 0)
    with pytest.raises(wf.UnsupportedError, match="dtype is 'float32'"):
        wt.compile_ahead(wt.cumsum, "float32", 9)
    with pytest.raises(wf.InvalidArgumentError, match="must be a scan"):
        wt.compile_ahead(wt.segment_reduce, torch.float32, 9)


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp"])
def test_gradients_that_have_no_memory(device, name):
    x = torch.rand(3, 7, dtype=torch.float64, device=device, requires_grad=True)

    def gradients(scan):
        (first,) = torch.autograd.grad(scan(x, 1).abs().sum(), x, create_graph=True)
        return (
            torch.autograd.grad(first.square().sum() + x.sum(), x),
            torch.autograd.grad(scan(x, 1).sgn().sum(), x),
            torch.autograd.functional.jacobian(lambda z: scan(z, 1), x, vectorize=True),
        )

    torch.testing.assert_close(gradients(getattr(wt, name)), gradients(getattr(torch, name)))


def test_a_repeated_call_refuses_what_a_first_one_does(device):
    x = torch.rand(3, 4, device=device)
    for _ in range(2):
        torch.testing.assert_close(wt.cumsum(x, -1), x.cumsum(-1))
        torch.testing.assert_close(wf.scan(x, "max", axis=0), x.cummax(0).values)
        assert wt.cumsum(x.int(), 0).dtype == torch.int64
        with pytest.raises(IndexError):
            wt.cumsum(x, 2)
        with pytest.raises(wf.InvalidArgumentError, match="axis"):
            wf.scan(x, axis=2)
        with pytest.raises(wf.InvalidArgumentError, match="requires a gradient"):
            wf.scan(torch.nn.Parameter(x), axis=0)
        with pytest.raises(wf.UnsupportedError, match="not a tensor"):
            wt.cumsum(None, 0)
