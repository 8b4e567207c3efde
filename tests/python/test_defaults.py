"""With no option set, a result is right and bad input is an error."""

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounter
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt

INTEGERS = ("bool", "uint8", "int8", "int16", "int32", "int64")


@pytest.mark.parametrize("dtype", [*INTEGERS, "uint16", "uint32"])
def test_default_types_are_the_frameworks_own(make, dtype):
    x = make([1, 1, 1], dtype)
    if isinstance(x, torch.Tensor) and dtype not in INTEGERS:
        assert wf.scan(x).dtype == torch.int64
    elif "jax" in type(x).__module__:
        # JAX's cumsum keeps a narrow type, and wraps. Its sum does not.
        assert wf.scan(x).dtype == wf.reduce(x).dtype == x.sum().dtype
    else:
        assert wf.scan(x).dtype == x.cumsum(0).dtype
        assert wf.reduce(x, "prod").dtype == x.prod().dtype
    assert wf.reduce(x, "max").dtype == x.dtype


def test_no_default_type_loses_a_value(make):
    assert wf.scan(make([3_000_000_000, 1], "uint32")).tolist() == [3_000_000_000, 3_000_000_001]
    assert wf.reduce((make([-1], "int32"), make([1], "uint8")), "dot").tolist() == -1


def test_a_dot_of_mixed_signs_has_one_answer():
    x, y = np.array([-1]), np.array([1], "uint64")
    emulator = wf.Engine("emulator")
    assert wf.reduce((x, y), "dot", engine=emulator) == -1
    assert wf.reduce((y, x), "dot", engine=emulator) == -1


def test_bad_offsets_are_named_before_anything_is_written(make):
    x = make([1, 2, 3, 4, 5, 6])
    for offsets, message in [([0, 2, 9], r"offsets\[2\] is 9"), ([2, 1, 3], r"offsets\[1\] is 1")]:
        for call in (wf.reduce, wf.scan):
            with pytest.raises(wf.InvalidArgumentError, match=message):
                call(x, offsets=make(offsets, "int32"))


def test_offsets_are_checked_again_once_they_or_the_items_change(device):
    x, offsets = torch.ones(6, device=device), torch.tensor([0, 2, 6], device=device)
    for call in (wf.reduce, lambda x, offsets: wt.segment_reduce(x, "sum", offsets=offsets)):
        offsets[2] = 6
        assert call(x, offsets=offsets).tolist() == call(x, offsets=offsets).tolist() == [2, 4]
        with pytest.raises(wf.InvalidArgumentError, match=r"offsets\[2\] is 6"):
            call(x[:5], offsets=offsets)
        offsets[2] = 7
        with pytest.raises(wf.InvalidArgumentError, match=r"offsets\[2\] is 7"):
            call(x, offsets=offsets)


@pytest.mark.gpu
def test_offsets_that_have_passed_are_not_waited_for_again():
    x, offsets = torch.ones(6, device="cuda"), torch.tensor([0, 2, 6], device="cuda")

    def calls():
        return wf.reduce(x, offsets=offsets), wt.segment_reduce(x, "sum", offsets=offsets)

    calls()
    torch.cuda._sleep(1_000_000_000)
    calls()
    assert not torch.cuda.current_stream().query()


def check_is_reported_later(call, x):
    with pytest.raises(wf.InvalidArgumentError, match=r"an earlier reduce .* had offsets"):
        call()
        wf.reduce(x).item()
        wf.reduce(x)
    assert wf.reduce(x).item() == x.sum().item()


def test_a_call_that_does_not_wait_has_its_bad_offsets_reported_later(device):
    x, offsets = torch.ones(6, device=device), torch.tensor([0, 2, 9], device=device)
    check_is_reported_later(lambda: wf.reduce(x, offsets=offsets, check_offsets=False), x)
    compiled = torch.compile(wt.segment_reduce, backend="aot_eager", fullgraph=True)
    check_is_reported_later(lambda: compiled(x, "sum", offsets=offsets), x)
    check_is_reported_later(lambda: compiled(x.view(2, 3), "sum", offsets=offsets[:2] + 1), x)
    check_is_reported_later(lambda: compiled(x, "sum", lengths=offsets[:2]), x)


def test_lengths_that_wrap_or_change_unseen_are_still_refused(device):
    x, lengths = torch.ones(6, device=device), torch.tensor([2, 4], device=device)
    with pytest.raises(wf.InvalidArgumentError, match=r"lengths\[0\] is"):
        wt.segment_reduce(x, "sum", lengths=lengths.new_tensor([2**63 - 1, 2**63 - 1, 8]))
    wt.segment_reduce(x, "sum", lengths=lengths)
    lengths.data[1] = 3
    check_is_reported_later(lambda: wt.segment_reduce(x, "sum", lengths=lengths), x)
    torch.utils.swap_tensors(lengths, torch.tensor([6], device=device))
    assert wt.segment_reduce(x, "sum", lengths=lengths).tolist() == [6]


def test_a_narrow_result_does_not_spoil_the_gradient_of_wide_gates(device):
    a, b = torch.ones(3, device=device, requires_grad=True), torch.full((3,), 4e4, device=device)
    h, state = wt.linear_recurrence(a, b, 0, dtype=torch.float16, return_final_state=True)
    assert h.dtype == torch.float16
    assert torch.autograd.grad(state, a)[0].tolist() == [0, 4e4, 8e4]


def test_a_default_device_does_not_hide_bad_lengths(device):
    with torch.device(device), pytest.raises(wf.InvalidArgumentError, match=r"lengths\[1\] is -1"):
        wt.segment_reduce(torch.ones(4), "sum", lengths=torch.tensor([3, -1, 7]))


def test_a_seed_is_applied_before_a_narrow_result_is_rounded(device):
    x = torch.full((700,), 100.0, device=device, dtype=torch.float16)
    lengths = torch.tensor([700], device=device)
    assert wt.segment_reduce(x, "mean", lengths=lengths, initial=0).item() == 100
    assert wt.segment_reduce(x, "sum", lengths=lengths, initial=-60_000).item() == 10_000
    assert wt.segment_reduce(x[:3], "prod", lengths=lengths - 697, initial=1e-3).item() == 1000


def test_the_gradient_of_logcumsumexp_does_not_read_a_rounded_output(device):
    x = torch.full((2,), 300.0, device=device, dtype=torch.bfloat16, requires_grad=True)
    assert torch.autograd.grad(wt.logcumsumexp(x, 0).sum(), x)[0].tolist() == [1.5, 0.5]


def test_derivatives_of_an_f16_softmax_do_not_read_an_underflowed_output(device):
    def softmax(x):
        return wt.segment_softmax(x, torch.tensor([0, 2], device=device))

    x, g = torch.tensor([[0, -20], [0, 60_000]], device=device, dtype=torch.float16)
    for found in (torch.func.vjp(softmax, x)[1](g)[0], torch.func.jvp(softmax, (x,), (g,))[1]):
        assert_close(found, x.new_tensor([-1.2367e-4, 1.2367e-4]), rtol=1e-3, atol=0)


@pytest.mark.parametrize("power", [-100, 100])
def test_a_gradient_fits_where_the_outputs_do_not(power, device):
    x = torch.tensor([2.0**power] * 2 + [1.0] + [2.0**-power] * 2, device=device)
    one = torch.ones((), device=device)
    for last in (
        lambda x: wt.cumprod(x, 0)[-1],
        lambda x: wt.linear_recurrence(x, torch.zeros_like(x), 0, initial=one)[-1],
    ):
        assert torch.equal(torch.func.grad(last)(x), 1 / x)
        for create_graph in (False, True):
            leaf = x.clone().requires_grad_()
            (found,) = torch.autograd.grad(last(leaf), leaf, create_graph=create_graph)
            assert torch.equal(found, 1 / x)


def test_a_recurrence_in_steps_ends_where_one_call_does(device):
    a = torch.full((512,), 0.99609375, device=device, dtype=torch.bfloat16)
    b, state = torch.ones_like(a), None
    for step in range(512):
        h, state = wt.linear_recurrence(
            a[step, None], b[step, None], 0, initial=state, dtype=a.dtype, return_final_state=True
        )
    assert (h.dtype, state.dtype) == (torch.bfloat16, torch.float32)
    assert h.item() == wt.linear_recurrence(a, b, 0)[-1].item() == 221


@pytest.mark.parametrize("reverse", [False, True])
def test_a_final_state_has_a_gradient(reverse, device):
    options = {"device": device, "dtype": torch.float64, "requires_grad": True}
    a, b, initial = (torch.randn(shape, **options) for shape in [(2, 5), (2, 5), (2,)])

    def call(a, b, initial):
        return wt.linear_recurrence(
            a, b, 1, initial=initial, reverse=reverse, return_final_state=True
        )

    assert torch.autograd.gradcheck(call, (a, b, initial), fast_mode=True)
    assert torch.autograd.gradgradcheck(call, (a, b, initial), fast_mode=True)


class Everything(torch.nn.Module):
    def forward(self, x, offsets):
        h = wt.linear_recurrence(x, wt.cumsum(x, 0), 0, initial=x[0])
        h = wt.cumprod(h.tanh(), 0) + wt.cummax(h, 0).values + wt.logcumsumexp(h, 0)
        return wt.segment_reduce(h, "mean", offsets=offsets, initial=1) + wt.segment_reduce(
            h, "max", lengths=offsets.diff()
        )


def test_no_size_is_baked_into_a_graph(device):
    def inputs(size, cuts):
        return torch.rand(size, 4, device=device), torch.tensor([0, *cuts, size], device=device)

    model, counter = Everything(), CompileCounter()
    compiled = torch.compile(model, backend=counter, fullgraph=True, dynamic=True)
    free = {0: torch.export.Dim.DYNAMIC}
    exported = torch.export.export(model, inputs(9, [2, 5, 6, 7]), dynamic_shapes=(free, free))
    for given in [inputs(9, [2, 5, 6, 7]), inputs(12, [1, 2, 3, 4, 5]), inputs(30, [7, 8, 9, 20])]:
        assert_close(compiled(*given), model(*given))
        assert_close(exported.module()(*given), model(*given))
    assert counter.frame_count == 1


def test_a_tensor_with_no_memory_of_its_own_is_named(tmp_path):
    from torch.distributed.tensor import DeviceMesh, DTensor, Replicate

    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", rank=0, world_size=1)
    try:
        x = DTensor.from_local(torch.ones(4), DeviceMesh("cpu", [0]), [Replicate()])
        with pytest.raises(wf.UnsupportedError, match="x is a DTensor"):
            wf.scan(x, engine=wf.Engine("emulator"))
    finally:
        torch.distributed.destroy_process_group()


def test_a_concrete_jax_array_may_be_used_inside_jit():
    jax = pytest.importorskip("jax")
    x = jax.numpy.array([1.0, 0, 2])
    assert jax.jit(lambda y: y + wf.scan(x))(x).tolist() == [2, 1, 5]
    assert jax.jit(lambda y: y + wf.select(x))(x[:2]).tolist() == [2, 2]
