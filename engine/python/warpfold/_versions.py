"""The oldest releases of the frameworks that work."""

import re
from types import ModuleType

_OLDEST = {"torch": ("PyTorch", (2, 5)), "jax": ("JAX", (0, 4, 31))}


def why_too_old(module: ModuleType) -> str | None:
    name, oldest = _OLDEST[module.__name__]
    found = tuple(map(int, re.findall(r"\d+", module.__version__)[: len(oldest)]))
    if found >= oldest:
        return None
    wanted = ".".join(map(str, oldest))
    return (
        f"Warpfold needs {name} {wanted} or later, but this is {module.__version__}; "
        f"run `pip install --upgrade {module.__name__}`"
    )
