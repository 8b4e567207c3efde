"""`pre`, `post` and initial and final states, against serial loops in float64."""

import itertools

import layers
import numpy as np
import pytest
import torch
from test_associative import derivatives, launches
from test_associative import serial as serial_scan
from torch.nn.functional import silu, softplus
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt


def rg_lru_step(h, xs, decay):
    x, r, i = xs
    gate = torch.exp(-8 * softplus(decay) * r.sigmoid())
    h = gate * h + (1 - gate * gate).sqrt() * i.sigmoid() * x
    return h, h


def s5_step(h, xs, poles, log_dt):
    gate = torch.exp(poles * log_dt.exp())
    h = gate * h + (gate - 1) / poles * xs[0]
    return h, h


def mamba_step(h, xs, a, skip, bias):
    u, dt, b, c, z = xs
    dt = softplus(dt + bias)
    h = torch.einsum("bd,dn->bdn", dt, a).exp() * h + torch.einsum("bd,bn->bdn", dt * u, b)
    return h, (torch.einsum("bdn,bn->bd", h, c) + skip * u) * silu(z)


STEPS = {"rg_lru": rg_lru_step, "s5": s5_step, "mamba": mamba_step}


def operands(name, device, steps=140, channels=19, states=5, sequences=()):
    """The sequences, the parameters and the initial values."""

    def noise(*shape, dtype=torch.float64):
        return torch.randn(shape, dtype=dtype).to(device)

    items, rows = (2, steps, channels), (2, *sequences, channels)
    if name == "rg_lru":
        return [noise(*items) for _ in range(3)], [noise(channels) - 3], noise(*rows)
    if name == "s5":
        u, first = (noise(*shape, dtype=torch.complex128) for shape in (items, rows))
        poles = torch.complex(-noise(channels).abs() - 0.1, noise(channels))
        return [u], [poles, noise(channels) - 2], first
    xs = [noise(2, steps, n) for n in (channels, channels, states, states, channels)]
    parameters = [-noise(channels, states).abs() / 9, noise(channels), noise(channels)]
    return xs, parameters, noise(*rows, states)


def fused(name, xs, parameters, first=None, **options):
    layer, inputs = getattr(layers, name), [tuple(xs)] if name == "mamba" else xs
    if first is None:
        return layer(*inputs, *parameters, **options)
    y, (_, last) = layer(
        *inputs, *parameters, initial=(1, first), return_final_state=True, **options
    )
    return y, last


def serial(name, xs, parameters, first=None, bounds=None):
    ys, lasts = [torch.zeros_like(xs[0][:, 0])] * xs[0].shape[1], []
    for number, (begin, end) in enumerate(itertools.pairwise(bounds or [0, len(ys)])):
        h = 0 if first is None else first[:, number] if bounds else first
        for step in range(begin, end):
            h, ys[step] = STEPS[name](h, [x[:, step] for x in xs], *parameters)
        lasts.append(h)
    y = torch.stack(ys, 1)
    return y if first is None else (y, torch.stack(lasts, 1) if bounds else lasts[0])


def assert_same(ours, theirs, given, orders=1):
    found, expected = (derivatives(lambda x, f=f: f(*x), given, orders) for f in (ours, theirs))
    assert_close(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("name", STEPS)
def test_a_layer_and_its_gradients(name, device):
    given = operands(name, device)[:2]
    assert_same(lambda *x: fused(name, *x), lambda *x: serial(name, *x), given)


@pytest.mark.parametrize("name", STEPS)
def test_packed_sequences_with_initial_and_final_states(name, device):
    bounds = [1, 3, 3, 64, 65, 138]
    offsets = torch.tensor(bounds, device=device)
    assert_same(
        lambda *x: fused(name, *x, offsets=offsets),
        lambda *x: serial(name, *x, bounds=bounds),
        operands(name, device, sequences=[5]),
    )


@pytest.mark.parametrize(("channels", "states", "orders"), [(3, 2, 2), (16, 64, 1)])
def test_few_channels_and_many_states(channels, states, orders, device):
    given = operands("mamba", device, 70, channels, states)
    assert_same(lambda *x: fused("mamba", *x), lambda *x: serial("mamba", *x), given, orders)


@pytest.mark.parametrize("name", ["rg_lru", "mamba"])
def test_a_layer_in_reverse(name, device):
    bounds = [0, 3, 131, 140]

    def ours(xs, parameters):
        offsets = 140 - torch.tensor(bounds[::-1], device=device)
        xs = [x.flip(1) for x in xs]
        return fused(name, xs, parameters, offsets=offsets, reverse=True).flip(1)

    assert_same(ours, lambda *x: serial(name, *x, bounds=bounds), operands(name, device)[:2])


@pytest.mark.parametrize("name", ["rg_lru", "mamba"])
def test_half_precision_costs_a_layer_about_one_rounding(name, device):
    xs, parameters, _ = operands(name, device)
    given = [(3 * x).bfloat16() for x in xs], [x.float() for x in parameters]
    g = torch.randn_like(given[0][0])

    def results(layer, widen):
        xs, own = ([widen(x).detach().requires_grad_() for x in part] for part in given)
        y = layer(name, xs, own)
        return y, *torch.autograd.grad(y, [*xs, *own], widen(g))

    found, expected = results(fused, torch.clone), results(serial, torch.Tensor.double)
    for ours, exact in zip(found, expected, strict=True):
        assert (ours - exact).norm() <= 2**-7 * exact.norm()


def test_quick_functions_keep_the_digits_of_half_precision(device):
    x = torch.logspace(-30, 1.9, 500, device=device)
    x = torch.cat([x, -x, x.new_tensor([0, torch.inf, -torch.inf, torch.nan])]).bfloat16()[None]

    def functions(x, _=None):
        return x.exp(), x.exp2(), x.expm1(), x.sqrt(), x.sigmoid(), softplus(x), 1 / x

    found = wt.associative_scan(torch.add, x, 0, post=functions)
    expected = tuple(y.bfloat16() for y in functions(x.double()))
    assert_close(found, expected, rtol=2**-7, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_quick_functions_of_an_operator(dtype, device):
    names = ["exp", "exp2", "log1p", "sqrt", "reciprocal"]
    calls = ", ".join(f"fast_{name}(x)" for name in names)
    op = wf.Op(state=names, inputs=["x"], load=f"return {{{calls}}};", combine="return r;")
    x = torch.tensor([-0.9, -0.03, -1e-9, 0, 1e-9, 0.04, 7, torch.inf], dtype=dtype, device=device)
    expected = [getattr(x, name)() for name in names]
    assert_close(list(wf.scan(x, op)), expected, rtol=1e-5, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", ["softplus", "mish", "elu", "celu", "selu"])
def test_a_branch_that_overflows_and_is_not_taken_leaves_the_derivatives_alone(name, device):
    function = getattr(torch.nn.functional, name)
    x = torch.tensor([[-3, 0.5, 19, 89, 800, 1e4]], device=device).T.requires_grad_()

    def slope_and_curvature(y):
        (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        return slope, *torch.autograd.grad(slope.sum(), x)

    found = slope_and_curvature(wt.associative_scan(torch.add, x, 1, pre=function))
    slope, curvature = slope_and_curvature(function(x))
    assert_close(found, (slope, curvature.nan_to_num()))


def test_a_mask_of_the_lowest_float_gives_exact_gates(device):
    x = torch.full((3, 20), torch.finfo().min, device=device)
    mask = torch.tensor([0.0, 1, 0, 1, 1], device=device)
    found = wt.associative_scan(
        torch.add, x, 0, post=lambda _, x: (x[..., None] * mask).exp().sum(-1)
    )
    assert_close(found, torch.full_like(x, 2), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("bounds", [None, [1, 70, 70, 200]])
def test_the_built_in_recurrence_with_one_gate_for_all_steps(dtype, reverse, bounds, device):
    rows = (2, 19) if bounds is None else (2, 3, 19)
    given = [torch.randn(shape, dtype=dtype).to(device) for shape in ([19], (2, 203, 19), rows)]
    given[0] = given[0].sgn() * 0.95
    options = {"reverse": reverse, "offsets": bounds and torch.tensor(bounds, device=device)}

    def shared(a, b, first):
        return wt.linear_recurrence(a, b, 1, initial=first, return_final_state=True, **options)

    assert_same(shared, lambda a, b, first: shared(a + 0 * b, b, first), given, 2)


def test_decoding_is_one_launch_and_keeps_a_wide_state(device):
    xs, parameters, first = operands("mamba", device, 6, 40, 16)
    xs, parameters = [x.bfloat16() for x in xs], [x.float() for x in parameters]
    state = torch.ones_like(first).float(), first.float()
    ys = []

    def step(items):
        nonlocal state
        y, state = fused("mamba", items, parameters, initial=state, return_final_state=True)
        ys.append(y)

    for items in zip(*(x.split(1, 1) for x in xs), strict=True):
        assert launches(lambda items=items: step(items)) == 1
    y, last = serial("mamba", [x.double() for x in xs], [x.double() for x in parameters], first)
    assert_close(state[1], last.float(), rtol=1e-4, atol=1e-4)
    assert_close(torch.cat(ys, 1), y.bfloat16())


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_layer_compiles(dynamic, device):
    compiled = torch.compile(fused, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for steps in (70, 9):
        given = operands("mamba", device, steps)
        assert_same(lambda *x: compiled("mamba", *x), lambda *x: serial("mamba", *x), given)


def test_per_sample_gradients(device):
    xs, parameters, _ = operands("rg_lru", device, 9)
    bounds = [0, 4, 9]

    def of(layer, **options):
        def loss(xs, own):
            return layer("rg_lru", xs, own, **options).sin().sum()

        return torch.vmap(torch.func.grad(loss, 1), (0, None))([x[:, None] for x in xs], parameters)

    assert_close(of(fused, offsets=torch.tensor(bounds, device=device)), of(serial, bounds=bounds))


def test_pre_may_move_the_axis_and_a_reduce_takes_it(device):
    x, first = torch.randn(3, 7, device=device), torch.randn(3, device=device)
    weights = torch.randn(7, 1, device=device)
    options = {"pre": lambda x: x.T * weights / x.shape[1], "initial": first}
    sums = (x.T * weights / 7).cumsum(0) + first
    assert_close(wt.associative_scan(torch.add, x, 0, **options), sums)
    assert_close(wt.associative_reduce(torch.add, x, -2, **options), sums[-1])
    found = wt.associative_scan(torch.add, x, 1, post=lambda s, x: {"ratio": s / x, "is": s > 0})
    assert_close(found, {"ratio": x.cumsum(1) / x, "is": x.cumsum(1) > 0})


def test_post_may_reshape_small_axes(device):
    x = torch.randn(7, 2, 3, device=device)
    found = wt.associative_scan(torch.add, x, 0, post=lambda sums, _: sums.flatten(1))
    assert_close(found, x.cumsum(0).flatten(1))


def test_one_step_may_broadcast_in_post(device):
    x, weights = torch.randn(1, 3, device=device), torch.randn(4, 3, device=device)
    assert_close(wt.associative_scan(torch.add, x, 0, post=lambda s, _: s * weights), x * weights)


def heads(xp, bias):
    """One projection holds a gate for each of 5 heads, their values, and an output gate."""

    def pre(x):
        gates = xp.cos(x[..., :5] + bias[:5])[..., None]
        return gates, xp.tanh(x + bias)[..., 5:205].reshape(*x.shape[:2], 5, 40)

    def post(states, x):
        return states[1].reshape(*x.shape[:2], -1) * xp.sin(x[..., 205:]) + bias[205:]

    return pre, post


@pytest.mark.parametrize("framework", ["torch", "compiled", "jax"])
def test_wide_axes_are_sliced_split_and_merged(framework, device):
    given = [torch.randn(shape, dtype=torch.float64).to(device) for shape in ((2, 9, 405), [405])]

    def ours(x, bias, xp=torch, scan=wt.associative_scan, axis="dim"):
        pre, post = heads(xp, bias)
        return scan(layers.affine, x, pre=pre, post=post, **{axis: 1})

    def theirs(x, bias):
        pre, post = heads(torch, bias)
        return post(serial_scan(layers.affine, pre(x), 1), x)

    if framework == "jax":
        jax, wj = (pytest.importorskip(name) for name in ("jax", "warpfold.jax"))
        with jax.enable_x64():
            arrays = [jax.numpy.asarray(x.cpu().numpy()) for x in given]
            found = ours(*arrays, jax.numpy, wj.associative_scan, "axis")
        np.testing.assert_allclose(found, theirs(*given).cpu(), atol=1e-9)
    else:
        compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
        assert_same(ours if framework == "torch" else compiled, theirs, given)


def test_with_no_steps_the_final_state_is_the_initial(device):
    x = torch.zeros(0, 3, device=device, requires_grad=True)
    first = torch.randn(1, device=device, requires_grad=True)
    y, last = wt.associative_scan(torch.add, x, 0, initial=first, return_final_state=True)
    assert y.shape == (0, 3)
    assert_close(last, first.expand(3))
    assert torch.autograd.grad(last.sum(), first)[0].item() == 3


@pytest.mark.parametrize("steps", [5, 700])
@pytest.mark.parametrize(
    ("name", "function", "says"),
    [
        ("pre", lambda x: x.cumsum(0), "`cumsum` at .*test_layers.py.* mixes the steps"),
        ("post", lambda s, _: s - s.mean(0), "`mean` at .* mixes the steps"),
        ("post", lambda s, _: s.sum(-1), "`sum` at .* axis of 700 into 2800 bytes"),
        ("post", lambda s, _: s.chunk(2, -1)[0], "`chunk` at .* axis of 700 into"),
        ("pre", lambda x: x[1:], "`__getitem__` at .* mixes the steps"),
        ("pre", lambda x: x.sort().values, "`sort` at "),
    ],
)
def test_what_cannot_be_fused_is_named(name, function, says, steps, device):
    with pytest.raises(wf.Error, match=f"{says}.*move it outside `{name}`"):
        wt.associative_scan(
            torch.add, torch.zeros(steps, 700, device=device), 0, **{name: function}
        )


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"initial": (1, 2)}, "initial must have the structure of"),
        ({"initial": torch.zeros(4)}, r"has shape \(4,\), but must broadcast to \(3,\)"),
        ({"initial": 1j}, "is torch.complex128, but that leaf of the state is float32"),
        ({"pre": lambda x: (x, x[0])}, "every leaf of the result of pre must have one length"),
        ({"post": lambda s, x: 1}, "post must return an array"),
        ({"pre": lambda x: x / torch.arange(5)[:, None]}, "5 constants .* outside, and capture it"),
        ({"pre": 3}, "pre is 3, but must be a function"),
        ({"offsets": torch.tensor([0, 0, 5]), "return_final_state": True}, "segment 0 is empty"),
    ],
)
def test_wrong_arguments(options, says, device):
    options = {name: x.to(device) if torch.is_tensor(x) else x for name, x in options.items()}
    with pytest.raises(wf.Error, match=says):
        wt.associative_scan(torch.add, torch.zeros(5, 3, device=device), 0, **options)


def test_jax_has_the_same_keywords(device):
    jax = pytest.importorskip("jax")
    wj = pytest.importorskip("warpfold.jax")
    bounds = [0, 66, 70]
    given = operands("mamba", device, 70, sequences=[2])

    def loss(xs, parameters, first):
        a, skip, bias = parameters

        def pre(xs):
            dt = jax.nn.softplus(xs[1] + bias)[..., None]
            return jax.numpy.exp(dt * a), dt * xs[0][..., None] * xs[2][..., None, :]

        def post(h, xs):
            y = jax.numpy.einsum("btdn,btn->btd", h[1], xs[3])
            return (y + skip * xs[0]) * jax.nn.silu(xs[4])

        options = {"offsets": bounds, "initial": (1, first), "return_final_state": True}
        y, (_, last) = wj.associative_scan(layers.affine, xs, axis=1, pre=pre, post=post, **options)
        return jax.numpy.sin(y).sum() + (last * last).sum()

    def serial_loss(*given):
        y, last = serial("mamba", *given, bounds=bounds)
        return y.sin().sum() + (last * last).sum()

    expected = torch.func.grad_and_value(serial_loss, (0, 1, 2))(*given)[::-1]
    with jax.enable_x64():
        arrays = jax.tree.map(lambda x: jax.numpy.asarray(x.cpu().numpy()), given)
        found = jax.jit(jax.value_and_grad(loss, (0, 1, 2)))(*arrays)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(ours, theirs.cpu(), rtol=1e-7, atol=1e-7)


def test_a_gradient_in_order_under_jax_vmap():
    jax = pytest.importorskip("jax")
    wj = pytest.importorskip("warpfold.jax")

    def waiting(left, right):
        return left[0] + right[0], jax.numpy.maximum(left[1] + right[0], right[1])

    def last(gaps):
        return wj.associative_scan(waiting, (gaps, 0 * gaps), offsets=[0, 30, 100])[1][-1]

    gaps = jax.numpy.ones((3, 100))
    np.testing.assert_array_equal(jax.vmap(jax.grad(last))(gaps), gaps.at[:, :31].set(0))
