"""Reproducible GPU scans, reduces and loops on the arrays of PyTorch, CuPy and JAX."""

from warpfold import _native, _nvrtc
from warpfold._calls import reduce, scan
from warpfold._compaction import partition, reduce_by_key, select, unique_consecutive
from warpfold._engine import Engine, default_engine, set_default_engine
from warpfold._errors import Error, InvalidArgumentError, UnsupportedError
from warpfold._loops import LoopResult, Zeros, iterate_until
from warpfold._partitions import offsets_from_ids
from warpfold._shards import Shards
from warpfold._sources import Field, Loop, Op, Predicate, Reduction

__all__ = [
    "Engine",
    "Error",
    "Field",
    "InvalidArgumentError",
    "Loop",
    "LoopResult",
    "Op",
    "Predicate",
    "Reduction",
    "Shards",
    "UnsupportedError",
    "Zeros",
    "default_engine",
    "iterate_until",
    "offsets_from_ids",
    "partition",
    "reduce",
    "reduce_by_key",
    "scan",
    "select",
    "set_default_engine",
    "unique_consecutive",
]
__version__: str = _native.version

for _directory in _nvrtc.directories():
    _native.add_nvrtc_directory(_directory)
