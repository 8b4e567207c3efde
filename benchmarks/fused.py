"""The rows of embed.py for the layers of examples/layers.py."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from graph_peer import device_time, graph_time
from torch import Tensor
from torch._higher_order_ops import associative_scan
from torch.nn.functional import pad, silu, softplus
from training import as_default, assert_near, import_jax, jax_time, jax_training_step, training_step

import warpfold as wf

LAYERS = runpy.run_path(str(Path(__file__).parents[1] / "examples/layers.py"))

DEVICE = "cuda"
RG_LRU = (8, 4096, 2560)
S5 = (8, 4096, 256)
MAMBA = (4, 2048, 1536, 16)

Row = dict[str, Any]


def noise(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device=DEVICE)


def leaves(*tensors: Tensor) -> list[Tensor]:
    return [x.detach().requires_grad_() for x in tensors]


def compiled_rg_lru(xs: list[Tensor], g: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    """Each pass is one graph. The scan's own gradient takes time quadratic in the length, so the
    backward pass is written out, as a scan the other way."""

    def gates(r: Tensor, i: Tensor, decay: Tensor) -> tuple[Tensor, ...]:
        r, i = r.float().sigmoid(), i.float().sigmoid()
        log_gate = -8 * softplus(decay) * r
        return r, i, log_gate.exp(), (-(2 * log_gate).expm1()).sqrt()

    @torch.compile
    def forward(x: Tensor, r: Tensor, i: Tensor, decay: Tensor) -> Tensor:
        _, i, a, scale = gates(r, i, decay)
        h: Tensor = associative_scan(LAYERS["affine"], (a, scale * i * x), 1)[1]
        return h.to(x.dtype)

    @torch.compile
    def backward(h: Tensor, x: Tensor, r: Tensor, i: Tensor, decay: Tensor) -> tuple[Tensor, ...]:
        later = gates(r.roll(-1, 1), i, decay)[2]
        flow = associative_scan(LAYERS["affine"], (later, g.float()), 1, reverse=True)[1]
        r, i, a, scale = gates(r, i, decay)
        dlog = -8 * flow * a * (pad(h[:, :-1], (0, 0, 1, 0)) - a / scale * i * x)
        dx = flow * scale * i
        slopes = dx, dlog * softplus(decay) * r * (1 - r), dx * x * (1 - i)
        return *(y.to(x.dtype) for y in slopes), (dlog * r).sum((0, 1)) * decay.sigmoid()

    def step() -> tuple[Tensor, ...]:
        h = forward(*xs)
        return h, *backward(h, *xs)

    return step


def rg_lru() -> Row:
    x, r, i, g = (noise(*RG_LRU) for _ in range(4))
    xs = [x, r, i, noise(RG_LRU[-1], dtype=torch.float32) - 4]
    ours, theirs = training_step(LAYERS["rg_lru"], leaves(*xs), g), compiled_rg_lru(xs, g)
    assert_near(ours(), theirs(), 3e-2)
    return {"us": device_time(ours), "peer_us": {"torch.compile": device_time(theirs)}}


def s5() -> Row:
    jax = import_jax()

    def plain(u: Any, poles: Any, log_dt: Any) -> Any:
        gate = jax.numpy.exp(poles * jax.numpy.exp(log_dt))
        items = jax.numpy.broadcast_to(gate, (1, *u.shape[1:])), (gate - 1) / poles * u
        return jax.lax.associative_scan(LAYERS["affine"], items, axis=1)[1]

    u, g = (noise(*S5, dtype=torch.complex64) for _ in range(2))
    angles, log_dt = (noise(S5[-1], dtype=torch.float32) for _ in range(2))
    xs = leaves(u, 1j * angles - 0.5, log_dt - 3)
    ours = training_step(LAYERS["s5"], xs, g)
    # JAX's gradients are the conjugates of PyTorch's.
    y, *slopes = ours()
    expected = [y, *(slope.conj_physical() for slope in slopes)]
    peer = jax_time(jax_training_step(plain), [*xs, g.conj_physical()], expected, 1e-3)
    return {"us": device_time(ours), "peer_us": {"JAX": peer}}


def mamba_tensors(steps: int) -> list[Tensor]:
    """u, dt, b, c, z, a, skip and bias."""
    batch, _, channels, states = MAMBA
    xs = [noise(batch, steps, n) for n in (channels, channels, states, states, channels)]
    a = noise(channels, states, dtype=torch.float32)
    return [*xs, -a.exp(), a[:, 0].contiguous(), a[:, 1] - 3]


def mamba_memory(steps: int) -> int:
    """The most that a training step holds beyond its inputs. A new engine has no scratch yet."""
    xs, g = leaves(*mamba_tensors(steps)), noise(MAMBA[0], steps, MAMBA[2])
    with as_default(wf.Engine("cuda")):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        training_step(lambda *xs: LAYERS["mamba"](xs[:5], *xs[5:]), xs, g)()
    return torch.cuda.max_memory_allocated() - before


def mamba(trains: bool) -> Row:
    """Each side has its own layout. Without mamba-ssm the row has no peer."""

    def step(layer: Callable[..., Tensor], xs: list[Tensor], g: Tensor) -> Callable[[], Any]:
        return training_step(layer, leaves(*xs), g) if trains else lambda: (layer(*xs),)

    def steps_last(x: Tensor) -> Tensor:
        return x.mT.contiguous() if x.ndim == 3 else x

    xs, g = mamba_tensors(MAMBA[1]), noise(*MAMBA[:3])
    ours = step(lambda *xs: LAYERS["mamba"](xs[:5], *xs[5:]), xs, g)
    row: Row = {"us": device_time(ours), "peer_us": {}}
    if trains:
        row["extra_bytes"] = {n: mamba_memory(n) for n in (MAMBA[1], 10 * MAMBA[1])}
    if importlib.util.find_spec("mamba_ssm") is not None:
        scan = importlib.import_module("mamba_ssm.ops.selective_scan_interface").selective_scan_fn
        theirs = step(
            lambda u, dt, b, c, z, a, skip, bias: scan(u, dt, a, b, c, skip, z, bias, True),
            [*map(steps_last, xs)],
            steps_last(g),
        )
        assert_near([*map(steps_last, ours())], theirs(), 3e-2)
        row["peer_us"]["mamba-ssm"] = device_time(theirs)
    return row


def mamba_decode() -> Row:
    u, dt, b, c, z, a, skip, bias = mamba_tensors(1)
    first = noise(MAMBA[0], *MAMBA[2:], dtype=torch.float32)
    options = {"initial": (torch.ones_like(first), first), "return_final_state": True}

    def ours() -> tuple[Tensor, Tensor]:
        y, (_, last) = LAYERS["mamba"]((u, dt, b, c, z), a, skip, bias, **options)
        return y, last

    @torch.compile
    def theirs() -> tuple[Tensor, Tensor]:
        step = softplus(dt + bias).mT
        h = (step * a).exp() * first + step * u.mT * b
        return (((h * c).sum(-1)[:, None] + skip * u) * silu(z)).to(u.dtype), h

    assert_near(ours(), theirs(), 1e-2)
    return {"us": graph_time([ours]), "peer_us": {"torch.compile": graph_time([theirs])}}


ROWS: dict[str, Callable[[], Row]] = {
    "rglru-training": rg_lru,
    "s5-training": s5,
    "mamba-forward": functools.partial(mamba, trains=False),
    "mamba-training": functools.partial(mamba, trains=True),
    "also-mamba-decode": mamba_decode,
}
