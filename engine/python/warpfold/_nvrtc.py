"""Finds the NVRTC of NVIDIA's wheels, which PyTorch, CuPy and JAX install."""

import sys
from pathlib import Path

_PLACES = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib")


def directories() -> list[Path]:
    # The working directory is no place to load a library from.
    roots = [Path(root) for root in sys.path if isinstance(root, str) and root.startswith("/")]
    places = [root / place for root in roots for place in _PLACES] + [Path(sys.prefix, "lib")]
    return [place for place in dict.fromkeys(places) if _has_nvrtc(place)]


def _has_nvrtc(directory: Path) -> bool:
    try:
        return any((directory / f"libnvrtc.so.{major}").is_file() for major in (12, 13))
    except OSError:
        return False
