"""warpfold.jax, against serial loops and JAX's own functions under JAX's autodiff."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from functions import FUNCTIONS, items_of, pointwise_functions
from jax import lax
from jax.sharding import Mesh, PartitionSpec

import warpfold as wf
import warpfold.jax as wj

affine = functools.partial(FUNCTIONS["recurrence"].combine, jnp)


@pytest.fixture(autouse=True)
def in_float64():
    with jax.enable_x64():
        yield


def assert_close(found, expected):
    def check(a, b):
        np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-9, strict=True)

    jax.tree.map(check, found, expected)


def serial(combine, elems, reverse=False, axis=0):
    """The function sees an axis of one step."""

    def step(state, item):
        state = combine(state, item)
        return state, state

    order = slice(None, None, -1 if reverse else 1)
    xs = jax.tree.map(lambda x: jnp.expand_dims(jnp.moveaxis(x, axis, 0)[order], axis + 1), elems)
    first, rest = (jax.tree.map(lambda x, part=part: x[part], xs) for part in (0, slice(1, None)))
    ys = jax.tree.map(
        lambda a, b: jnp.concatenate([a[None], b]), first, lax.scan(step, first, rest)[1]
    )
    return jax.tree.map(lambda y: jnp.moveaxis(y[order].squeeze(axis + 1), 0, axis), ys)


def derivatives(function, xs):
    """The results, a tangent, a gradient, and second derivatives in both modes."""
    leaves, tree = jax.tree.flatten(xs)
    moved = [number for number, x in enumerate(leaves) if jnp.issubdtype(x.dtype, jnp.inexact)]

    def results(floats):
        given = dict(zip(moved, floats, strict=True))
        return function(tree.unflatten([given.get(n, x) for n, x in enumerate(leaves)]))

    def loss(values):
        floats = [y for y in jax.tree.leaves(values) if jnp.issubdtype(y.dtype, jnp.inexact)]
        return sum(jnp.sin(y.real + 2 * y.imag).sum() for y in floats)

    def everything(floats):
        gradient = jax.grad(lambda floats: loss(results(floats)))
        tangent = jax.jvp(lambda floats: loss(results(floats)), [floats], [floats])
        second = jax.grad(lambda floats: loss(gradient(floats)))(floats)
        return results(floats), tangent, jax.jvp(gradient, [floats], [floats]), second

    return jax.jit(everything)([leaves[number] for number in moved])


def sample(*shape):
    return jnp.asarray(np.random.default_rng(len(shape)).standard_normal(shape))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_two_derivatives(name):
    combine = functools.partial(FUNCTIONS[name].combine, jnp)
    xs = items_of(FUNCTIONS[name], (2, 40))
    prepare = FUNCTIONS[name].prepare
    reverse = name in ("4x4", "complex")
    assert_close(
        derivatives(lambda xs: wj.associative_scan(combine, prepare(xs), reverse, 1), xs),
        derivatives(lambda xs: serial(combine, prepare(xs), reverse, 1), xs),
    )


def test_operations():
    """Each is applied to a captured matrix, so that one sum carries them all."""
    functions = [
        *pointwise_functions(jnp),
        lambda x: jax.nn.sigmoid(x) + jax.nn.softplus(x) * jax.nn.silu(x) + jax.nn.relu(x - 0.5),
        lambda x: jax.nn.softmax(x) + jax.nn.gelu(x) + lax.stop_gradient(x) * x,
        lambda x: jnp.take_along_axis(x, x.argmax(-1, keepdims=True), -1) + x[x[0].argmax()],
        lambda x: x.at[1].set(2.0).at[:, 2].add(x[0]) + jnp.pad(x[1:], ((1, 0), (0, 0))),
    ]

    def results(scan, matrix):
        def combine(left, right):
            return left + right + sum(f(matrix) / (n + 9) for n, f in enumerate(functions))

        return scan(combine, jnp.zeros((3, 3, 3)))

    matrix = jax.nn.sigmoid(sample(3, 3))
    assert_close(
        derivatives(functools.partial(results, wj.associative_scan), matrix),
        derivatives(functools.partial(results, serial), matrix),
    )


def test_a_custom_jvp_gives_the_derivatives_at_a_tie():
    x = jnp.zeros(4)
    assert_close(
        derivatives(functools.partial(wj.associative_scan, jnp.logaddexp), x),
        derivatives(lambda x: jnp.log(jnp.cumsum(jnp.exp(x))), x),
    )


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummax", "cumlogsumexp"])
def test_cumulative_functions(name):
    ours, theirs = (
        functools.partial(getattr(m, name), axis=1, reverse=name == "cumprod") for m in (wj, lax)
    )
    assert_close(derivatives(ours, sample(2, 30)), derivatives(theirs, sample(2, 30)))


def test_a_gradient_fits_where_the_outputs_do_not():
    x = jnp.array([2.0**-600] * 2 + [1.0] + [2.0**600] * 2)
    for scan in (wj.cumprod, lambda a: wj.linear_recurrence(a, jnp.zeros_like(a), initial=1.0)):
        found = jax.jit(jax.grad(lambda x, scan=scan: scan(x)[-1]))(x)
        np.testing.assert_array_equal(found, 1 / x)


def test_a_packed_recurrence():
    def expected(given):
        a, b, first = given
        parts = [
            serial(affine, (a[part] + 0 * b[part], b[part])) for part in (slice(4), slice(4, 9))
        ]
        return jnp.concatenate(
            [gain * h + term for h, (gain, term) in zip(first, parts, strict=True)]
        )

    def found(given):
        return wj.linear_recurrence(*given[:2], initial=given[2], offsets=[0, 4, 9])

    given = sample(9, 1) * (0.5 + 0.5j), sample(9, 3) + 1j, sample(2, 3) * 1j
    assert_close(derivatives(found, given), derivatives(expected, given))


@pytest.mark.parametrize("name", ["mean", "max", "function"])
def test_segments(name):
    def found(x):
        if name == "function":
            return wj.associative_reduce(lax.mul, x, offsets=jnp.array([0, 2, 9]))
        return wj.segment_reduce(x, name, offsets=jnp.array([0, 2, 9]))

    def expected(x):
        return jnp.stack([getattr(part, name, part.prod)(0) for part in (x[:2], x[2:])])

    x = jnp.round(sample(9, 3)) + 0.5  # with ties
    assert_close(derivatives(found, x), derivatives(expected, x))


def test_vmap_and_shard_map():
    def gradient(scan, a, b):
        return jax.grad(lambda a: jnp.sin(scan(affine, (a, b))[1]).sum())(a)

    a, b = sample(8), sample(4, 8)
    expected = jax.vmap(functools.partial(gradient, serial, a))(b)
    found = jax.vmap(functools.partial(gradient, wj.associative_scan, a))
    assert_close(found(b), expected)

    mesh = Mesh(np.array(jax.devices()[:2]), ("batch",))
    spec = PartitionSpec("batch")
    sharded = jax.shard_map(
        lambda b: wj.linear_recurrence(a, b, 1), mesh=mesh, in_specs=spec, out_specs=spec
    )
    assert_close(
        derivatives(sharded, b), derivatives(lambda b: serial(affine, (a + 0 * b, b), axis=1)[1], b)
    )

    offsets = jnp.array([[0, 2, 8], [1, 5, 5]])
    each = jax.vmap(lambda own: wj.cumsum(b, 1, offsets=own))(offsets)
    assert_close(each, jnp.stack([wj.cumsum(b, 1, offsets=own) for own in offsets]))


def test_jit_writes_only_the_results_that_are_used():
    def step(a, b):
        return jax.value_and_grad(lambda *xs: wj.associative_scan(affine, xs)[1].sum(), (0, 1))(
            a, b
        )

    x = jnp.ones(50, jnp.bfloat16)
    calls = [
        line for line in jax.jit(step).lower(x, x).as_text().splitlines() if "@warpfold" in line
    ]
    assert [line.rpartition("->")[2].count("bf16") for line in calls] == [1, 2]
    before = wf.default_engine().stats()["launches"]
    assert jax.jit(step)(x, x)[1][1].tolist() == [*range(50, 0, -1)]
    assert wf.default_engine().stats()["launches"] == before + 2


def test_errors_name_the_operation_and_the_line():
    x = jnp.ones((5, 300))
    for function, message in [
        (lambda a, b: jnp.sort(a + b), r"`sort` at .*test_jax.py:\d+ cannot be"),
        (lambda a, b: a + b.sum(1, keepdims=True), r"`reduce_sum` at .*2400 bytes"),
        (lambda a, b: a + b[0], "it mixes the steps of the scanned axis"),
        (lambda a, b: a > b, "comes out as bool"),
    ]:
        with pytest.raises(wf.Error, match=message):
            wj.associative_scan(function, x)
    with pytest.raises(ValueError, match=r"offsets\[2\] is 9, but"):
        wj.cumsum(x, offsets=[0, 2, 9])
