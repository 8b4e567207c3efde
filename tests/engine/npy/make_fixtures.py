"""Writes the files beside this one with NumPy itself, so that the reader meets the real format."""

from pathlib import Path

import numpy as np

here = Path(__file__).parent
cube = np.arange(24).reshape(2, 3, 4)


def save(name, array, version=None):
    with (here / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=version)


save("version1", cube.astype("<i4"), (1, 0))
save("version2", cube.astype("<f8"), (2, 0))
save("version3", cube.astype("u1"), (3, 0))
save("fortran", np.asfortranarray(cube.astype("<i2")))
save("big_endian", cube.astype(">f2"))
save("big_endian_fortran", np.asfortranarray(cube.astype(">u8")))
save("mask", np.array([True, False, True]))
save("scalar", np.array(2.5, dtype="<f4"))
save("empty", np.zeros((4, 0), dtype="<f4"))
save("complex", np.array([1 + 2j, 3 - 4j], dtype=">c8"))
save("text", np.array(["a"]))
save("structured", np.zeros(2, dtype=[("a", "<i4")]))
