"""What a framework's operations do to traced values, and the errors for those that cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from warpfold._errors import UnsupportedError
from warpfold._tracing.elements import CannotTraceError
from warpfold._tracing.values import Unroll

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Rules(dict[str, Callable[..., Any]]):
    """By the operation's name."""

    def of(self, names: str) -> Callable[[Rule], Rule]:
        """A decorator, for the operations that `names` lists with spaces between them."""

        def add(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names.split(), rule))
            return rule

        return add


def refusal(site: str, why: object = "") -> UnsupportedError:
    """`site` is an operation, and the user's line that has it."""
    return UnsupportedError(f"{site} cannot be part of an operator{f': {why}' if str(why) else ''}")


def advice(name: str) -> str:
    return f"; move it outside `{name}`"


@contextmanager
def at_site(site: Callable[[], str]) -> Iterator[None]:
    """Around the replay of each operation."""
    try:
        yield
    except CannotTraceError as error:
        raise refusal(site(), error) from None
    except Unroll as unroll:
        unroll.site = unroll.site or site()
        raise


@contextmanager
def inside(name: str) -> Iterator[None]:
    """Around `pre` or `post`, whose operations could as well run before or after the scan."""
    try:
        yield
    except UnsupportedError as error:
        raise UnsupportedError(f"{error}{advice(name)}") from None
    except Unroll as unroll:
        unroll.advice = advice(name)
        raise
