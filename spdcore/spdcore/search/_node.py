"""A value in a cell, with the work that its readers share."""

from collections.abc import Callable, Hashable

from torch import Tensor


class Node:
    """A batch (samples, channels, n, n) during one forward pass."""

    def __init__(self, value: Tensor) -> None:
        self.value = value
        self._derived: dict[Hashable, Node] = {}

    def derive(self, function: Callable[..., Tensor], *arguments: Hashable) -> "Node":
        """function(value, *arguments), computed once however many operations ask for it."""
        key = (function, arguments)
        if key not in self._derived:
            self._derived[key] = Node(function(self.value, *arguments))
        return self._derived[key]
