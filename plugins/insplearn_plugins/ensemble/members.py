"""The fitted members of the average. Each predicts, and splits its prediction among players."""

from dataclasses import dataclass

import numpy as np

from insplearn.data import Array, Codes
from insplearn_plugins.ensemble.kernels import Kernel, Scaling
from insplearn_plugins.ensemble.trees import Trees
from insplearn_plugins.ensemble.views import View, Views


@dataclass(frozen=True)
class Term:
    """The sum of alpha times the kernel between a row and each basis row."""

    view: View
    scaling: Scaling
    kernel: Kernel
    basis: Array
    alpha: Array

    def compacted(self) -> "Term":
        """A linear term needs one row, not the whole basis."""
        if self.kernel.curved:
            return self
        return Term(
            self.view, self.scaling, self.kernel, (self.alpha @ self.basis)[None], np.ones(1)
        )


@dataclass(frozen=True)
class KernelMember:
    terms: list[Term]
    intercept: float

    @property
    def baseline(self) -> float:
        """The prediction at the centre of the training rows, where all shares are zero."""
        at_centre = [t.kernel.between(0 * t.basis[:1], t.basis) @ t.alpha for t in self.terms]
        return self.intercept + float(np.sum(at_centre))

    def predict(self, views: Views) -> Array:
        total = np.full(len(views.X), self.intercept)
        for term in self.terms:
            total += (
                term.kernel.between(term.scaling.apply(views[term.view]), term.basis) @ term.alpha
            )
        return total

    def shares(self, views: Views) -> Array:
        total = np.zeros((len(views.X), len(views.viewer.players_)))
        for term in self.terms:
            rows = term.scaling.apply(views[term.view])
            shares = term.kernel.shares(rows, term.basis, term.alpha)
            total += by_player(shares, views.players(term.view), views)
        return total


@dataclass(frozen=True)
class TreeMember:
    """`columns` picks from the views laid side by side; a repeated one is tried more often."""

    views: list[View]
    columns: Codes
    scaling: Scaling
    trees: Trees

    @property
    def baseline(self) -> float:
        return float(self.trees.value[self.trees.roots].mean())

    def predict(self, views: Views) -> Array:
        return self.trees.votes(self._table(views)).mean(axis=1)

    def shares(self, views: Views) -> Array:
        players = np.concatenate([views.players(view) for view in self.views])[self.columns]
        return by_player(self.trees.shares(self._table(views)), players, views)

    def _table(self, views: Views) -> Array:
        return self.scaling.apply(np.hstack([views[view] for view in self.views])[:, self.columns])


def by_player(shares: Array, players: Codes, views: Views) -> Array:
    return shares @ np.eye(len(views.viewer.players_))[players]
