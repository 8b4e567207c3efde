"""A graph network's attention layer over a list of edges, checked against dense attention."""

import torch
from torch import Tensor

import warpfold as wf
import warpfold.torch as wt

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NODES, HEADS, WIDTH = 60, 4, 8


def attend(q: Tensor, k: Tensor, v: Tensor, targets: Tensor, sources: Tensor) -> Tensor:
    """q, k and v are (nodes, heads, width). The edges are sorted by their targets."""
    offsets = wf.offsets_from_ids(targets, len(q))
    scores = (q[targets] * k[sources]).sum(-1) / WIDTH**0.5
    weights = wt.segment_softmax(scores, offsets)
    return wt.segment_reduce(weights[..., None] * v[sources], "sum", offsets=offsets)


def attend_densely(q: Tensor, k: Tensor, v: Tensor, is_edge: Tensor) -> Tensor:
    scores = torch.einsum("thw,shw->hts", q, k) / WIDTH**0.5
    weights = scores.masked_fill(~is_edge, -1e30).softmax(-1) * is_edge
    return torch.einsum("hts,shw->thw", weights, v)


def main() -> None:
    if DEVICE == "cpu":
        wf.set_default_engine(wf.Engine("emulator"))
    torch.manual_seed(0)
    # The first node has no edge, and the last has one from every node.
    is_edge = (torch.rand(NODES, NODES) < torch.linspace(0, 1, NODES)[:, None] ** 3).to(DEVICE)
    targets, sources = is_edge.nonzero().unbind(1)
    q, k, v = (torch.randn(NODES, HEADS, WIDTH, device=DEVICE, requires_grad=True) for _ in "qkv")
    results = attend(q, k, v, targets, sources), attend_densely(q, k, v, is_edge)
    gradients = [torch.autograd.grad(y.square().sum(), (q, k, v)) for y in results]
    torch.testing.assert_close(results[0], results[1], rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(gradients[0], gradients[1], rtol=1e-4, atol=1e-4)
    print(f"attention over {len(targets)} edges matches dense attention, and so do its gradients")


if __name__ == "__main__":
    main()
