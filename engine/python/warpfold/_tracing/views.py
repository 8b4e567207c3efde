"""Slices and splits of a wide axis. The framework takes them of the inputs, and moves no data."""

from __future__ import annotations

from typing import Any, NamedTuple


class View(NamedTuple):
    """The `places` along an `axis` that is counted from the end, or else its split in `factors`."""

    axis: int
    places: range = range(0)
    factors: tuple[int, ...] = ()

    def shape_of(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        place = len(shape) + self.axis
        return (*shape[:place], *(self.factors or [len(self.places)]), *shape[place + 1 :])

    def of_array(self, x: Any) -> Any:
        if self.factors:
            return x.reshape(self.shape_of(tuple(x.shape)))
        part = slice(self.places.start, self.places.stop, self.places.step)
        return x[(..., part, *[slice(None)] * (-1 - self.axis))]
