"""Trains the RG-LRU of layers.py on the task of gated_rnn.py: to hold the last flagged value."""

import torch
from gated_rnn import DEVICE, ON_GPU, STEPS, make_batch
from layers import rg_lru
from torch import nn

import warpfold

WIDTH = 16


def main() -> None:
    if not ON_GPU:
        warpfold.set_default_engine(warpfold.Engine("emulator"))
    torch.manual_seed(0)
    project, readout = nn.Linear(2, 3 * WIDTH, device=DEVICE), nn.Linear(WIDTH, 1, device=DEVICE)
    decay = torch.linspace(-3, 0, WIDTH, device=DEVICE, requires_grad=True)
    optimizer = torch.optim.Adam([*project.parameters(), *readout.parameters(), decay], lr=0.1)
    losses = []
    for _ in range(STEPS):
        batch, wanted = make_batch()
        x, r, i = project(batch).chunk(3, -1)
        loss = nn.functional.mse_loss(readout(rg_lru(x, r, i, decay)).squeeze(-1), wanted)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    if not losses[-1] < losses[0] / 4:
        raise SystemExit(f"the loss went only from {losses[0]:.3f} to {losses[-1]:.3f}")
    print(f"the loss fell from {losses[0]:.3f} to {losses[-1]:.3f} in {STEPS} steps")


if __name__ == "__main__":
    main()
