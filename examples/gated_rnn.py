"""Trains a small gated linear RNN, and times its step beside the same model in plain PyTorch.

The task is to repeat the last value that came with a flag, which takes a gate that has learned
when to hold its state. With no GPU it runs a tiny model on the emulator, whose times mean nothing.
"""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

import warpfold
import warpfold.torch

Recurrence = Callable[[Tensor, Tensor], Tensor]

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH, LENGTH, WIDTH, STEPS = (32, 2048, 256, 200) if ON_GPU else (8, 32, 8, 120)
TIMED_STEPS = 7


def with_warpfold(a: Tensor, b: Tensor) -> Tensor:
    return warpfold.torch.linear_recurrence(a, b, dim=1)


def by_doubling(a: Tensor, b: Tensor) -> Tensor:
    """Plain PyTorch, in a logarithmic number of passes."""
    reach = 1
    while reach < a.shape[1]:
        b = torch.cat([b[:, :reach], torch.addcmul(b[:, reach:], a[:, reach:], b[:, :-reach])], 1)
        a = torch.cat([a[:, :reach], a[:, reach:] * a[:, :-reach]], 1)
        reach *= 2
    return b


def by_steps(a: Tensor, b: Tensor) -> Tensor:
    """Plain PyTorch, one step after another."""
    states = [torch.zeros_like(b[:, 0])]
    for gain, term in zip(a.unbind(1), b.unbind(1), strict=True):
        states.append(torch.addcmul(term, gain, states[-1]))
    return torch.stack(states[1:], 1)


class GatedRnn(nn.Module):
    def __init__(self, recurrence: Recurrence) -> None:
        super().__init__()
        self.recurrence = recurrence
        self.gate = nn.Linear(2, WIDTH)
        self.candidate = nn.Linear(2, WIDTH)
        self.readout = nn.Linear(WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        guess: Tensor = self.readout(self.recurrence(1 - gate, gate * self.candidate(x)))
        return guess.squeeze(-1)


def make_batch() -> tuple[Tensor, Tensor]:
    values = torch.randn(BATCH, LENGTH, device=DEVICE)
    flags = torch.rand_like(values) < 0.1
    flags[:, 0] = True
    last_flagged = (flags * torch.arange(LENGTH, device=DEVICE)).cummax(1).values
    return torch.stack([values, flags.float()], -1), values.gather(1, last_flagged)


def train(recurrence: Recurrence, steps: int) -> tuple[list[float], float]:
    """Returns each step's loss, and the median time of the last steps in milliseconds."""
    torch.manual_seed(0)
    model = GatedRnn(recurrence).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03 if ON_GPU else 0.1)
    losses, seconds = [], []
    for _ in range(steps):
        x, wanted = make_batch()
        if ON_GPU:
            torch.cuda.synchronize()
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), wanted)
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    return losses, 1000 * statistics.median(seconds[-TIMED_STEPS:])


def main() -> None:
    if not ON_GPU:
        warpfold.set_default_engine(warpfold.Engine("emulator"))
    where = torch.cuda.get_device_name() if ON_GPU else "the emulator"
    print(f"{BATCH} sequences of {LENGTH}, with a state of {WIDTH}, on {where}")
    losses, milliseconds = train(with_warpfold, STEPS)
    if not losses[-1] < losses[0] / 4:
        raise SystemExit(f"the loss went only from {losses[0]:.3f} to {losses[-1]:.3f}")
    print(f"the loss fell from {losses[0]:.3f} to {losses[-1]:.3f} in {STEPS} steps")
    print(f"{'Warpfold':24}{milliseconds:8.2f} ms a step")
    for name, recurrence in (
        ("PyTorch, by doubling", by_doubling),
        ("PyTorch, by steps", by_steps),
    ):
        theirs, milliseconds = train(recurrence, TIMED_STEPS + 3)
        torch.testing.assert_close(theirs, losses[: len(theirs)], rtol=1e-2, atol=1e-3)
        print(f"{name:24}{milliseconds:8.2f} ms a step")


if __name__ == "__main__":
    main()
