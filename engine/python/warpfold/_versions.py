"""The oldest releases of the frameworks that work."""

import re
from types import ModuleType

_OLDEST = {"torch": ("PyTorch", (2, 5)), "jax": ("JAX", (0, 4, 31))}


def why_too_old(
    module: ModuleType, oldest: tuple[int, ...] = (), part: str = "Warpfold"
) -> str | None:
    """A `part` may need a later release than the rest."""
    name, of_all = _OLDEST[module.__name__]
    oldest = oldest or of_all
    found = tuple(map(int, re.findall(r"\d+", module.__version__)[: len(oldest)]))
    if found >= oldest:
        return None
    wanted = ".".join(map(str, oldest))
    return (
        f"{part} needs {name} {wanted} or later, but this is {module.__version__}; "
        f"run `pip install --upgrade {module.__name__}`"
    )
