"""The exceptions."""

# In the order of the C++ ErrorCode, from 1.
_CODES = (
    "invalid_argument",
    "unsupported",
    "no_device",
    "no_compiler",
    "compile_failed",
    "out_of_memory",
    "device",
    "io",
    "not_cached",
    "transport",
)


class Error(RuntimeError):
    """Any failure of Warpfold's. `code` says which, such as "compile_failed"."""

    code = "device"


class InvalidArgumentError(Error, ValueError):
    """The call is wrong. Nothing was launched."""

    code = "invalid_argument"


class UnsupportedError(Error, TypeError):
    """The call asks for a type or a feature that this release lacks. Nothing was launched."""

    code = "unsupported"


def from_native(number: int, message: bytes) -> Error:
    kind = {1: InvalidArgumentError, 2: UnsupportedError}.get(number, Error)
    error = kind(message.decode(errors="replace"))
    error.code = _CODES[number - 1]
    return error
