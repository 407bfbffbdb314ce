"""Regression trees, kept as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from insplearn.data import Array, Codes

MAX_DEPTH = 24


@dataclass(frozen=True)
class Trees:
    """All the nodes of all the trees. A leaf is its own child."""

    roots: Codes
    children: Codes
    feature: Codes
    threshold: Array
    value: Array

    def votes(self, table: Array) -> Array:
        leaves = np.tile(self.roots, (len(table), 1))
        for _, leaves in self._descend(table):  # noqa: B007  Only the last step is wanted.
            pass
        return self.value[leaves]

    def shares(self, table: Array) -> Array:
        """Each step down a tree credits its change in value to the feature that decided it."""
        shares = np.zeros(table.shape)
        rows = np.arange(len(table))[:, None]
        for nodes, below in self._descend(table):
            np.add.at(shares, (rows, self.feature[nodes]), self.value[below] - self.value[nodes])
        return shares / len(self.roots)

    def _descend(self, table: Array) -> Iterator[tuple[Codes, Codes]]:
        nodes = np.tile(self.roots, (len(table), 1))
        single = table.astype(np.float32)
        for _ in range(MAX_DEPTH):
            goes_right = np.take_along_axis(single, self.feature[nodes], 1) > self.threshold[nodes]
            below = self.children[nodes, goes_right.astype(np.intp)]
            if (below == nodes).all():
                return
            yield nodes, below
            nodes = below
