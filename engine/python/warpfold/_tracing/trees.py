"""The user's functions take and give pytrees. Here they become functions on lists of leaves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from warpfold._errors import InvalidArgumentError


class Trees(NamedTuple):
    """A framework's pytrees, and what its scan calls the function."""

    flatten: Callable[[Any], tuple[list[Any], Any]]
    unflatten: Callable[[Any, Any], Any]  # from the leaves and the structure
    is_array: Callable[[Any], bool]
    function: str

    def leaves_like(self, structure: Any, tree: Any, name: str) -> list[Any]:
        """In the order of the `structure`. A list may stand for a tuple."""
        numbers = list(range(structure.num_leaves))
        found: dict[int, Any] = {}
        if not self._match(self.unflatten(numbers, structure), tree, found):
            raise InvalidArgumentError(f"{name} the structure of the scan's items")
        return [found[number] for number in numbers]

    def returned(self, leaves: Sequence[Any], results: Any, items: Any) -> Any:
        """Any leaves past those of the `results` are the final state's."""
        tree = self.unflatten(leaves[: results.num_leaves], results)
        final = leaves[results.num_leaves :]
        return (tree, self.unflatten(final, items)) if final else tree

    def _match(self, numbers: Any, tree: Any, found: dict[int, Any]) -> bool:
        if isinstance(numbers, dict):
            return (
                isinstance(tree, dict)
                and set(tree) == set(numbers)
                and all(self._match(numbers[key], tree[key], found) for key in numbers)
            )
        if isinstance(numbers, tuple | list) and isinstance(tree, tuple | list):
            return len(tree) == len(numbers) and all(
                self._match(own, part, found) for own, part in zip(numbers, tree, strict=True)
            )
        own, leaves = self.flatten(numbers)[0], self.flatten(tree)[0]
        found.update(zip(own, leaves, strict=False))
        return len(own) == len(leaves) and not isinstance(tree, dict)


class Functions(NamedTuple):
    pre: Callable[..., Any] | None
    combine: Callable[..., Any]
    post: Callable[..., Any] | None

    def check(self, trees: Trees) -> None:
        for name, own in (("pre", self.pre), (trees.function, self.combine), ("post", self.post)):
            if not callable(own) and (own is not None or name == trees.function):
                raise InvalidArgumentError(f"{name} is {own!r}, but must be a function")


class Flattened:
    """It learns the structures of the `items` and the `results` as its functions run."""

    def __init__(self, trees: Trees, given: Functions, inputs: Any) -> None:
        self._trees, self._given = trees, given
        self._inputs = self.items = self.results = inputs

    def functions(self) -> Functions:
        pre, _, post = self._given
        return Functions(
            None if pre is None else self._pre, self._combine, None if post is None else self._post
        )

    def _checked(self, name: str, leaves: list[Any]) -> list[Any]:
        if not leaves or not all(self._trees.is_array(x) for x in leaves):
            raise InvalidArgumentError(f"{name} must return an array, or a pytree of only arrays")
        return leaves

    def _pre(self, *inputs: Any) -> list[Any]:
        assert self._given.pre is not None
        tree = self._given.pre(self._trees.unflatten(inputs, self._inputs))
        leaves, self.items = self._trees.flatten(tree)
        self.results = self.items
        return self._checked("pre", leaves)

    def _combine(self, *sides: Any) -> list[Any]:
        trees, count = self._trees, len(sides) // 2
        tree = self._given.combine(self._item(sides[:count]), self._item(sides[count:]))
        leaves = trees.leaves_like(self.items, tree, f"{trees.function} must return")
        return self._checked(trees.function, leaves)

    def _post(self, *given: Any) -> list[Any]:
        """It takes the states, and then the inputs."""
        assert self._given.post is not None
        count = self.items.num_leaves
        inputs = self._trees.unflatten(given[count:], self._inputs)
        leaves, self.results = self._trees.flatten(
            self._given.post(self._item(given[:count]), inputs)
        )
        return self._checked("post", leaves)

    def _item(self, leaves: Sequence[Any]) -> Any:
        return self._trees.unflatten(leaves, self.items)
