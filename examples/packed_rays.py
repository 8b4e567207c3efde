"""Volume rendering along rays that have different numbers of samples, checked ray by ray."""

import torch
from torch import Tensor

import warpfold as wf
import warpfold.torch as wt

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RAYS, MOST_SAMPLES = 50, 40


def render(opacity: Tensor, colours: Tensor, offsets: Tensor) -> Tensor:
    """From (samples,) and (samples, 3), packed ray after ray, to each ray's colour."""
    light_left = wt.cumprod(1 - opacity, 0, offsets=offsets, exclusive=True)
    return wt.segment_reduce((light_left * opacity)[:, None] * colours, "sum", offsets=offsets)


def render_one(opacity: Tensor, colours: Tensor) -> Tensor:
    """From the back to the front."""
    seen = colours.new_zeros(3)
    for alpha, colour in zip(opacity.flip(0), colours.flip(0), strict=True):
        seen = alpha * colour + (1 - alpha) * seen
    return seen


def main() -> None:
    if DEVICE == "cpu":
        wf.set_default_engine(wf.Engine("emulator"))
    torch.manual_seed(0)
    lengths = [0, *torch.randint(MOST_SAMPLES, (RAYS - 1,)).tolist()]
    offsets = torch.tensor([0, *lengths], device=DEVICE).cumsum(0)
    # Some samples are opaque, where a gradient that divides by 1 - opacity would fail.
    opacity = (1.05 * torch.rand(sum(lengths), device=DEVICE)).clamp(max=1).requires_grad_()
    colours = torch.rand(sum(lengths), 3, device=DEVICE, requires_grad=True)
    rays = zip(opacity.split(lengths), colours.split(lengths), strict=True)
    images = render(opacity, colours, offsets), torch.stack([render_one(*ray) for ray in rays])
    gradients = [torch.autograd.grad(image.square().sum(), (opacity, colours)) for image in images]
    torch.testing.assert_close(images[0], images[1])
    torch.testing.assert_close(gradients[0], gradients[1])
    print(f"the image of {RAYS} packed rays matches a loop over them, and so do its gradients")


if __name__ == "__main__":
    main()
