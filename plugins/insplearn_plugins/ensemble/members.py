"""The fitted members of the average. Each predicts, and splits its prediction among players."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Dataset, Spectrum
from insplearn.data import Array, Codes
from insplearn.grid import Grid
from insplearn.recipes import as_dataset
from insplearn_plugins.ensemble.contributed import StandIn, checked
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


@dataclass(frozen=True)
class GuestMember:
    """Another plugin's model. It gets the `curves` as spectra again, and the rest as `names`.

    A curve is a channel's name, grid, quantity and modality.
    """

    views: list[View]
    curves: list[tuple[str, Grid, Any, Any]]
    names: list[str]
    scaling: Scaling | None
    centre: Array
    stand_in: StandIn
    model: Any = None
    baseline: float = 0.0

    def predict(self, views: Views) -> Array:
        given = self.given(side_by_side(views, self.views)[0], views.X.index)
        return self.stand_in.fill(self.votes, given, views.viewer.assumptions_)[:, 0]

    def shares(self, views: Views) -> Array:
        """Each player's effect alone and beside all the rest, averaged."""
        table, players = side_by_side(views, self.views)
        shares, whole = np.zeros((len(table), len(views.viewer.players_))), self.predict(views)
        for player in np.unique(players):
            is_own = players == player
            pair = [np.where(is_own, table, self.centre), np.where(is_own, self.centre, table)]
            with suppress(Exception, SystemExit):  # The average shares out what is left over.
                alone, without = self.votes(self.given(np.vstack(pair))).reshape(2, -1)
                shares[:, player] = (alone - self.baseline + whole - without) / 2
        return shares

    def votes(self, given: pd.DataFrame) -> Array:
        return checked(np.asarray(self.model.predict(given), float).reshape(-1, 1), len(given))

    def given(self, table: Array, index: pd.Index | None = None) -> Dataset:
        scaled = self.scaling.apply(table) if self.scaling else table
        *blocks, numbers = np.hsplit(scaled, np.cumsum([c[1].size for c in self.curves], dtype=int))
        frame = pd.DataFrame(numbers, index=index, columns=self.names)
        for (name, grid, quantity, modality), rows in zip(self.curves, blocks, strict=True):
            frame[name] = [Spectrum(grid.x, y, grid.x_unit, quantity, modality) for y in rows]
        return as_dataset(frame)


Member = KernelMember | TreeMember | GuestMember


def side_by_side(views: Views, used: list[View]) -> tuple[Array, Codes]:
    """The table of these views, and each column's player."""
    return np.hstack([views[v] for v in used]), np.concatenate([views.players(v) for v in used])


def by_player(shares: Array, players: Codes, views: Views) -> Array:
    return shares @ np.eye(len(views.viewer.players_))[players]
