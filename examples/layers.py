"""Three recurrent layers, each one call that stores neither its gates nor its states.

Sequences are (batch, steps, channels). The `options` are those of `associative_scan`: `offsets`,
`initial` and `return_final_state`. A state is a pair, of the gates' product and the hidden values.
"""

from typing import Any

from torch import Tensor
from torch.nn.functional import silu, softplus

import warpfold.torch as wt

Pair = tuple[Tensor, Tensor]
Inputs = tuple[Tensor, ...]


def affine(earlier: Pair, later: Pair) -> Pair:
    return earlier[0] * later[0], later[0] * earlier[1] + later[1]


def rg_lru(x: Tensor, r: Tensor, i: Tensor, decay: Tensor, **options: Any) -> Any:
    """`r` and `i` are the logits of the recurrence and input gates. `decay` is (channels,)."""

    def pre(xs: Inputs) -> Pair:
        x, r, i = xs
        log_gate = -8 * softplus(decay) * r.sigmoid()
        return log_gate.exp(), (-(2 * log_gate).expm1()).sqrt() * i.sigmoid() * x

    def post(states: Pair, xs: Inputs) -> Tensor:
        return states[1].to(xs[0].dtype)

    return wt.associative_scan(affine, (x, r, i), 1, pre=pre, post=post, **options)


def s5(u: Tensor, poles: Tensor, log_dt: Tensor, **options: Any) -> Any:
    """`u` is complex, after the input projection. `poles` and `log_dt` are (channels,)."""

    def pre(u: Tensor) -> Pair:
        gate = (poles * log_dt.exp()).exp()
        return gate.expand_as(u), (gate - 1) / poles * u

    return wt.associative_scan(affine, u, 1, pre=pre, post=lambda h, _: h[1], **options)


def mamba(xs: Inputs, a: Tensor, skip: Tensor, bias: Tensor, **options: Any) -> Any:
    """`xs` is (u, dt, b, c, z). b and c end in the states, and `a` is (channels, states)."""

    def pre(xs: Inputs) -> Pair:
        u, dt, b, _, _ = xs
        dt = softplus(dt + bias)
        return (dt[..., None] * a).exp(), (dt * u)[..., None] * b[..., None, :]

    def post(states: Pair, xs: Inputs) -> Tensor:
        u, _, _, c, z = xs
        y = (states[1] * c[..., None, :]).sum(-1) + skip * u
        return (y * silu(z)).to(u.dtype)

    return wt.associative_scan(affine, xs, 1, pre=pre, post=post, **options)
