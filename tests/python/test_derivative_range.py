"""Tangents and second derivatives of the built-in operators, where plain floats would lose them."""

import decimal
import itertools
import math
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import warpfold.jax as wj
import warpfold.torch as wt


@pytest.fixture(params=["torch", "jax"])
def side(request, device):
    """One framework. Its `jvp` and `vjp` take and give tuples of arrays."""
    if request.param == "torch":
        yield SimpleNamespace(
            own=wt,
            array=lambda x, dtype=None: torch.as_tensor(np.asarray(x, dtype), device=device),
            numpy=lambda x: x.detach().cpu().numpy(),
            jvp=lambda f, xs, ts: torch.func.jvp(f, xs, ts)[1],
            vjp=lambda f, xs, g: torch.func.vjp(f, *xs)[1](g),
            logcumsumexp=wt.logcumsumexp,
        )
        return
    with jax.enable_x64():
        yield SimpleNamespace(
            own=wj,
            array=lambda x, dtype=None: jnp.asarray(np.asarray(x, dtype)),
            numpy=np.asarray,
            jvp=lambda f, xs, ts: jax.jvp(f, xs, ts)[1],
            vjp=lambda f, xs, g: jax.vjp(f, *xs)[1](g),
            logcumsumexp=wj.cumlogsumexp,
        )


def hessian_products(side, f, xs, ts, g):
    """Forward over reverse, reverse over reverse, and reverse over forward."""

    def gradient(*xs):
        return side.vjp(f, xs, g)

    yield side.jvp(gradient, xs, ts)
    yield side.vjp(gradient, xs, ts)
    yield side.vjp(lambda *xs: side.jvp(f, xs, ts), xs, g)


def exact(x):
    return np.vectorize(lambda number: decimal.Decimal(float(number)), [object])(x)


def serial(a, b, first, da, db, d_first, g):
    """In decimals, whose range is wide: the states' tangents, and the Hessian times the inputs'."""
    h, dh = [first], [d_first]
    for step in range(len(a)):
        dh.append(da[step] * h[-1] + a[step] * dh[-1] + db[step])
        h.append(a[step] * h[-1] + b[step])
    by_a, by_b, flow, d_flow = [], [], 0, 0
    for step in reversed(range(len(a))):
        flow = flow + g[step]
        by_a.append(d_flow * h[step] + flow * dh[step])
        by_b.append(d_flow + 0 * flow)
        flow, d_flow = a[step] * flow, da[step] * flow + a[step] * d_flow
    return dh[1:], by_a[::-1], by_b[::-1], [d_flow]


def wandering(dtype, length, columns, seed):
    """In each stretch the gates take the state far out of range and back, and a few are 0."""
    random = np.random.default_rng(seed)
    powers, ends = [], []
    while len(powers) < length:
        steps = random.integers(1, 70)
        power = random.choice([-1, 1]) * (np.finfo(dtype).maxexp // 3)
        powers += [power] * steps + [-power] * steps
        ends += [0] * (2 * steps - 1) + [1]
    a, b, da, db, g = random.uniform(0.9, 1.1, (5, length, columns))
    scales, ends = 2.0 ** np.array(powers[:length])[:, None], np.array(ends[:length])[:, None]
    a *= scales * (random.random(a.shape) > 1 / length)
    return [x.astype(dtype) for x in (a, b * ends, da * scales, db * ends, g * ends)]


def check(side, found, expected):
    found = side.numpy(found)
    limits = np.finfo(found.dtype)
    with np.errstate(over="ignore"):
        expected = np.array(expected, float).astype(found.dtype).reshape(found.shape)
    np.testing.assert_allclose(found, expected, rtol=300 * limits.eps, atol=limits.tiny)


LAYOUTS = {
    "one long line": ("float32", 6000, 1, None, False),
    "packed columns": ("float32", 500, 17, [0, 131, 131, 500], True),
    "f64": ("float64", 700, 3, None, True),
}


@pytest.mark.parametrize("name", ["cumprod", "linear_recurrence"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_states_leave_their_range_and_return(side, name, layout):
    dtype, length, columns, bounds, reverse = LAYOUTS[layout]
    a, b, da, db, g = wandering(dtype, length, columns, length)
    cuts = list(itertools.pairwise(bounds or [0, length]))
    first = np.ones((len(cuts), columns), dtype)
    d_first = first / 2
    if name == "cumprod":
        b, db, d_first = 0 * b, 0 * db, 0 * d_first
    order = slice(None, None, -1 if reverse else 1)
    expected = [[], [], [], []]
    for row, (start, end) in enumerate(cuts):
        own = [x[start:end] for x in (a, b, da, db, g)]
        lists = serial(*map(exact, (*own[:2], first[row], *own[2:4], d_first[row], own[4])))
        for whole, part in zip(expected, lists, strict=True):
            whole += [np.broadcast_to(x, columns) for x in part[order]]
        for x in own:
            x[:] = x[order].copy()

    options = {"reverse": reverse, "offsets": bounds and side.array(bounds)}
    if bounds is None:
        first, d_first = first[0], d_first[0]
    xs, ts = (tuple(map(side.array, each)) for each in ((a, b, first), (da, db, d_first)))
    if name == "cumprod":
        xs, ts = xs[:1], ts[:1]

    def f(a, *more):
        if not more:
            return side.own.cumprod(a, 0, **options)
        return side.own.linear_recurrence(a, more[0], 0, initial=more[1], **options)

    check(side, side.jvp(f, xs, ts), expected[0])
    for products in hessian_products(side, f, xs, ts, side.array(g)):
        for found, wanted in zip(products, expected[1:], strict=False):
            check(side, found, wanted)


def test_the_product_of_a_segment(side):
    x = side.array([2.0**-80, 2.0**-80, 2.0**80, 2.0**80, 0, *[2.0] * 999], "float32")
    t = side.array([0, 0, 2.0**80, 0, 0, *[1.0] * 999], "float32")
    offsets = side.array([0, 4, 4, 1004])

    def f(x):
        return side.own.segment_reduce(x, "prod", offsets=offsets)

    check(side, side.jvp(f, (x,), (t,)), [1, 0, 0])
    for (found,) in hessian_products(side, f, (x,), (t,), side.array([1, 1, 1], "float32")):
        check(side, found, [2.0**80, 2.0**80, 0, 2.0**-80, math.inf, *[0] * 999])


@pytest.mark.parametrize(
    ("x", "t", "expected"),
    [
        ([0, *[2] * 999], [0, *[1] * 999], [0] * 1000),
        ([2.0**-99, 2.0**-99, 2.0**99, 2.0**99], [0, 0, 1, 0], [0, 0, 0, 2.0**-99]),
        ([2, math.inf, 3], [0, 1, 0], [0, 2, 6]),
        ([2, math.nan, 3], [1, 0, 0], [1, math.nan, math.nan]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_tangents_of_products(side, x, t, expected, dtype):
    given = (side.array(x, dtype),), (side.array(t, dtype),)
    found = side.numpy(side.jvp(lambda x: side.own.cumprod(x, 0), *given))
    np.testing.assert_array_equal(found, np.array(expected, dtype))


def test_a_nan_in_the_first_gate_reaches_the_tangents(side):
    a, ones = side.array([math.nan, 1, 2], "f4"), side.array([1, 1, 1], "f4")
    found = side.jvp(lambda a: side.own.linear_recurrence(a, ones, 0), (a,), (ones,))
    check(side, found, [0, math.nan, math.nan])


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_a_mean_of_tangents_does_not_overflow(side, reduce):
    x, t, offsets = side.array([1] * 4, "f4"), side.array([3e38] * 4, "f4"), side.array([0, 4, 4])
    found = side.jvp(lambda x: side.own.segment_reduce(x, reduce, offsets=offsets), (x,), (t,))
    check(side, found, [3e38, 0])


@pytest.mark.parametrize(
    ("x", "tangent", "curve"),
    [
        ([-1e30] * 2, [1, 2], [-0.5, 0.5]),
        ([1e7] * 2, [1, 2], [-0.5, 0.5]),
        ([-math.inf, 5], [0, 3], [0, 0]),
        ([-math.inf] * 2, [0, 0], [0, 0]),
        ([5, math.inf], [1, 3], [0, 0]),
        ([math.inf] * 2, [1, 4], [0, 0]),
    ],
)
def test_shares_of_a_logsumexp_are_not_made_from_its_rounded_value(side, x, tangent, curve):
    xs, ts, g = (side.array(x, "f4"),), (side.array([1, 3], "f4"),), side.array([1, 1], "f4")
    offsets = side.array([0, 0, 2])
    for f, expected in (
        (lambda x: side.logcumsumexp(x, 0), tangent),
        (lambda x: side.own.segment_reduce(x, "logsumexp", offsets=offsets), [0, tangent[1]]),
    ):
        check(side, side.jvp(f, xs, ts), expected)
        for (found,) in hessian_products(side, f, xs, ts, g):
            check(side, found, curve)


def test_a_tangent_of_a_sum_is_as_orderly_as_the_sum(side):
    random = np.random.default_rng(0)
    t = side.array(random.random(30_000) * (random.random(30_000) < 0.75), "float32")
    found = side.jvp(lambda x: side.own.cumsum(x, 0), (t * 0,), (t,))
    np.testing.assert_array_equal(side.numpy(found), side.numpy(side.own.cumsum(t, 0)))


def test_a_broadcast_f16_operand_sums_terms_that_would_underflow(side):
    """Each term is 2^-26."""
    zeros, g = (side.array(np.full((1, 4096), x), "float16") for x in (0, 2.0**-13))
    small = side.array([[2.0**-13]], "float16")

    def f(a, first):
        return side.own.linear_recurrence(a, zeros, 0, initial=first)

    for found in side.vjp(f, (small, small[0]), g):
        assert side.numpy(found).item() == 2.0**-14


def test_a_third_derivative_of_a_seeded_recurrence(side):
    """With all its tangents, it has more fields to record than a kernel has inputs."""

    def f(x):
        return side.own.linear_recurrence(x, x, 0, initial=x[0])[-1]

    def derived(f):
        return lambda x: side.vjp(lambda x: f(x) ** 2 / 2, (x,), side.array(1.0))[0].sum()

    def polynomial(x):
        return x[1] * (x[0] * x[0] + x[0]) + x[1]

    x = side.array([0.5, 0.25])
    found, expected = (derived(derived(derived(own)))(x) for own in (f, polynomial))
    check(side, found, side.numpy(expected))
