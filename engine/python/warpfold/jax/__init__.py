"""Scans and reduces for JAX: its cumulative functions, any function of yours, and segments.

They run on XLA's stream, work under jit, grad, jvp, vmap and shard_map, and give the same bits on
every run.
"""

import jax

from warpfold._versions import why_too_old

if _reason := why_too_old(jax, (0, 8), "warpfold.jax"):
    raise ImportError(_reason)

from warpfold.jax._associative import associative_reduce, associative_scan
from warpfold.jax._built_in import (
    cumlogsumexp,
    cummax,
    cummin,
    cumprod,
    cumsum,
    linear_recurrence,
    segment_reduce,
)

__all__ = [
    "associative_reduce",
    "associative_scan",
    "cumlogsumexp",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "linear_recurrence",
    "segment_reduce",
]
