"""Associative functions, written once for PyTorch and JAX, each with items that suit it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Function(NamedTuple):
    combine: Callable  # of the array module, and then the two sides
    items: Callable  # of a generator of normal numbers, which takes the shape of one item
    prepare: Callable = lambda items: items


def recurrence(xp, left, right):
    return left[0] * right[0], right[0] * left[1] + right[1]


def product(xp, left, right):
    return left @ right


def hidden_markov(xp, left, right):
    terms = left[..., :, :, None] + right[..., None, :, :]
    if hasattr(xp, "logsumexp"):
        return xp.logsumexp(terms, -2)
    from jax.nn import logsumexp

    return logsumexp(terms, -2)


def softmax(xp, left, right):
    top = xp.maximum(left["top"], right["top"])
    a, b = xp.exp(left["top"] - top), xp.exp(right["top"] - top)
    return {
        "top": top,
        "sum": left["sum"] * a + right["sum"] * b,
        "mix": left["mix"] * a[..., None] + right["mix"] * b[..., None],
    }


def beside(xp, x):
    """The keywords that put a new array on the device of `x`."""
    return {"device": x.device} if xp.__name__ == "torch" else {}


def identity_like(xp, x):
    return xp.eye(x.shape[-1], dtype=x.dtype, **beside(xp, x))


def kalman(xp, left, right):
    """The filtering operator of Sarkka and Garcia-Fernandez (2021)."""
    a1, b1, c1, eta1, j1 = left
    a2, b2, c2, eta2, j2 = right
    eye = identity_like(xp, a1)
    forward = xp.linalg.solve((eye + c1 @ j2).mT, a2.mT).mT
    backward = xp.linalg.solve((eye + j2 @ c1).mT, a1).mT

    def times(matrix, vector):
        return (matrix @ vector[..., None])[..., 0]

    return (
        forward @ a1,
        times(forward, b1 + times(c1, eta2)) + b2,
        forward @ c1 @ a2.mT + c2,
        times(backward, eta2 - times(j2, b1)) + eta1,
        backward @ j2 @ a1 + j1,
    )


def kalman_of(size):
    """It is associative only where c and j are symmetric, so they are made from their roots."""
    matrix = size, size
    return Function(
        kalman,
        lambda normal: tuple(
            normal(*item) / size for item in (matrix, [size], matrix, [size], matrix)
        ),
        lambda x: (x[0], x[1], x[2] @ x[2].mT, x[3], x[4] @ x[4].mT),
    )


def argmax(xp, left, right):
    is_left = left[0] >= right[0]
    return xp.where(is_left, left[0], right[0]), xp.where(is_left, left[1], right[1])


FUNCTIONS = {
    "recurrence": Function(recurrence, lambda normal: (np.tanh(normal(3)), normal(3))),
    "complex": Function(
        recurrence,
        lambda normal: (0.9 * np.exp(1j * normal()), normal() + 1j * normal()),
    ),
    "2x2": Function(product, lambda normal: np.eye(2) + normal(2, 2) / 8),
    "4x4": Function(product, lambda normal: np.eye(4) + normal(4, 4) / 8),
    "markov": Function(hidden_markov, lambda normal: normal(3, 3) - 1),
    "softmax": Function(
        softmax, lambda normal: {"top": normal(), "sum": normal() ** 2, "mix": normal(200)}
    ),
    "kalman": kalman_of(2),
    "argmax": Function(argmax, lambda normal: (normal(), (100 * normal()).astype("int32"))),
}

# Its state of 448 bytes takes too long to compile for more than a first derivative.
LARGE = kalman_of(4)


def items_of(function, shape, seed=0):
    random = np.random.default_rng(seed)
    return function.items(lambda *item: random.standard_normal((*shape, *item)))


def pointwise_functions(xp):
    """Each takes a (3, 3) matrix of numbers between 0 and 1, and gives one."""
    order = [2, 0, 1]
    eye = functools.partial(identity_like, xp)
    return [
        lambda x: xp.sin(x) * xp.cos(x) + xp.tanh(x) - xp.tan(x) / xp.cosh(x) + xp.sinh(x),
        lambda x: xp.log1p(x) + xp.expm1(x) * xp.sqrt(x) + xp.log2(x) + xp.exp2(x) + xp.log10(x),
        lambda x: xp.arcsin(x) * xp.arctan(x) + xp.arctan2(x, x.mT) + xp.hypot(x, x.mT),
        lambda x: x**3 + x**-2 + x**0.3 + 2**x + x**x.mT + 1 / x + abs(x - 0.5) - (1 - x),
        lambda x: xp.clip(x, 0.3, 0.6) + xp.minimum(x, 1 - x) + xp.sign(x - 0.5) * x,
        lambda x: xp.floor(4 * x) * x + (x - 0.5) % 0.3 + xp.ceil(7 * x) + xp.round(5 * x),
        lambda x: xp.logaddexp(x, 2 * x.mT) + xp.where((x > 0.2) & ~(x > 0.8), x, 0.0),
        lambda x: x[..., order, :] + x[..., 1:2, ::2].sum(-1)[..., None] + xp.flip(x, (-1,)),
        lambda x: xp.stack([x[..., 0, :], x[..., :, 1], x.mean(-1)], -1) + xp.roll(x, 1, -1),
        lambda x: xp.concatenate([x[..., 1:], x.prod(-1)[..., None]], -1) + xp.cumsum(x, -1),
        lambda x: xp.amax(x, -1)[..., None] + x * xp.argmin(x, -2)[..., None] + xp.tril(x),
        lambda x: xp.einsum("...ij,...kj->...ik", x, x) + xp.diagonal(x, 0, -2, -1)[..., None],
        lambda x: x.reshape(*x.shape[:-2], 9)[..., 3:6, None] * xp.ones_like(x) + eye(x),
        lambda x: xp.linalg.inv(x + eye(x)) + xp.linalg.det(x)[..., None, None],
        lambda x: xp.linalg.cholesky(x @ x.mT + eye(x)) + xp.linalg.slogdet(x)[1][..., None, None],
        lambda x: (xp.exp(1j * x) / (x.mT + 2j)).imag + abs(xp.sqrt(x + 1j).conj() * (x - 1j)),
        lambda x: (
            x / xp.linalg.vector_norm(x, axis=-1)[..., None]
            + xp.asarray([1.0, 2.0, 3.0], **beside(xp, x))
        ),
    ]
