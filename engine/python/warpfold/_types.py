"""Element types, which the native module knows by their codes, and numbers."""

import numbers
import sys
from typing import Any, TypeAlias

from warpfold import _native
from warpfold._errors import InvalidArgumentError, UnsupportedError

# A name such as "f32" or "float32", or a framework's own dtype.
DTypeLike: TypeAlias = Any

# In the order of the codes.
NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
INT32 = NAMES.index("int32")
INT64 = NAMES.index("int64")


def name_of(dtype: DTypeLike) -> str:
    if isinstance(dtype, str):
        return dtype
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(dtype, type):
        dtype = numpy.dtype(dtype)
    # One of the other byte order prints as ">f4", and so is refused.
    return str(dtype).removeprefix("torch.")


def code_of(dtype: DTypeLike, name: str) -> int:
    if isinstance(dtype, str) and dtype in ("i8", "u8"):
        raise InvalidArgumentError(
            f"{name} is {dtype!r}, which is 8 bits to Warpfold but 64 to NumPy; "
            'write it out, as in "int8"'
        )
    try:
        return _native.parse_dtype(name_of(dtype))
    except InvalidArgumentError:
        message = f"{name} has the unsupported type {dtype}; the types are {', '.join(NAMES)}"
        raise UnsupportedError(message) from None


def optional_code_of(dtype: DTypeLike | None, name: str) -> int | None:
    return None if dtype is None else code_of(dtype, name)


def is_number(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return isinstance(value, numbers.Complex) or bool(numpy and isinstance(value, numpy.bool_))


def plain_number(value: Any, name: str) -> complex:
    """Python's own int, float or complex."""
    if not is_number(value):
        raise InvalidArgumentError(f"{name} must be a number, but is a {type(value).__name__}")
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Complex):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else complex(value)
