"""The cumulative functions against PyTorch's, on PyTorch's own samples."""

import pytest
import torch
from conftest import ON_GPU
from torch.autograd import gradcheck, gradgradcheck
from torch.testing._internal.common_methods_invocations import op_db

import warpfold.torch as wt

NAMES = ("cumsum", "cumprod", "cummax", "cummin", "logcumsumexp")
INFOS = {info.name: info for info in op_db if info.name in NAMES}
HALVES = (torch.float16, torch.bfloat16)
# The emulator's kernels are slow to build.
EMULATED = (torch.bool, torch.int8, torch.bfloat16, torch.float32, torch.float64, torch.complex128)


def cases(wanted=None):
    return [
        pytest.param(name, dtype, id=f"{name}-{dtype}")
        for name in NAMES
        for dtype in sorted(INFOS[name].supported_dtypes("cuda" if ON_GPU else "cpu"), key=str)
        if (ON_GPU or dtype in EMULATED) and (wanted is None or dtype in wanted)
    ]


def samples(name, device, dtype, **options):
    found = list(INFOS[name].sample_inputs(device, dtype, **options))
    assert found
    return found


def values_of(name, result):
    if isinstance(result, tuple):
        return result.values
    if name == "logcumsumexp" and result.is_complex():
        # The imaginary part is an angle.
        return torch.stack([result.real, result.imag.cos(), result.imag.sin()])
    return result


def in_f64(name, sample):
    """PyTorch rounds a half-precision scan at each step, so it is the less accurate there."""
    x = sample.input.to(sample.kwargs.get("dtype") or sample.input.dtype)
    return values_of(name, getattr(torch, name)(x.double(), *sample.args, **without_dtype(sample)))


def without_dtype(sample):
    return {key: value for key, value in sample.kwargs.items() if key != "dtype"}


@pytest.mark.parametrize(("name", "dtype"), cases())
def test_results(name, dtype, device):
    for given in samples(name, device, dtype):
        for sample in (given, given.noncontiguous()):
            ours, theirs = (
                getattr(module, name)(sample.input, *sample.args, **sample.kwargs)
                for module in (wt, torch)
            )
            assert type(ours) is type(theirs)
            if isinstance(ours, tuple):
                torch.testing.assert_close(ours.indices, theirs.indices)
            ours, theirs = values_of(name, ours), values_of(name, theirs)
            if ours.dtype in HALVES and not torch.equal(ours, theirs):
                theirs = in_f64(name, sample).to(theirs.dtype)
            torch.testing.assert_close(ours, theirs, equal_nan=True)
            assert ours.is_contiguous()


@pytest.mark.parametrize(("name", "dtype"), cases((torch.float32, torch.float64, torch.complex128)))
def test_gradients(name, dtype, device):
    for sample in samples(name, device, dtype, requires_grad=True):

        def through(module, x, sample=sample):
            return values_of(name, getattr(module, name)(x, *sample.args, **sample.kwargs))

        x = sample.input
        g = torch.randn_like(through(torch, x))
        ours, theirs = (torch.autograd.grad(through(m, x), x, g)[0] for m in (wt, torch))
        if dtype == torch.float32:
            # Some samples are so large that the saved outputs have few digits left.
            wide = x.detach().double().requires_grad_()
            (exact,) = torch.autograd.grad(through(torch, wide), wide, g.double())
            slack = max([1e-4, *(2 * (theirs - exact).abs()).flatten().tolist()])
            torch.testing.assert_close(ours.double(), exact, rtol=1e-4, atol=slack)
        else:
            torch.testing.assert_close(ours, theirs)
            assert gradcheck(lambda x: through(wt, x), x, fast_mode=not ON_GPU)
            assert gradgradcheck(lambda x: through(wt, x), x, fast_mode=True)


@pytest.mark.parametrize(("name", "dtype"), cases((torch.float64,)))
def test_opcheck(name, dtype, device):
    op = {"cumsum": "sum", "cumprod": "prod", "logcumsumexp": "logsumexp"}.get(name, name[3:])
    for sample in samples(name, device, dtype, requires_grad=True)[:4]:
        x = torch.atleast_1d(sample.input).detach().requires_grad_()
        dim = (*sample.args, sample.kwargs.get("dim"))[0] % x.ndim
        y = getattr(wt, name)(x.detach(), dim)
        ops = torch.ops.warpfold
        if op in ("min", "max"):
            torch.library.opcheck(ops.records, (x, op, dim))
            torch.library.opcheck(ops.records_backward, (x, y.indices, dim))
        else:
            torch.library.opcheck(ops.scan, (x, None, op, dim, dtype, False, False))
            torch.library.opcheck(
                ops.scan_backward, (y + 1, x.detach(), y, None, op, dim, False, False)
            )
