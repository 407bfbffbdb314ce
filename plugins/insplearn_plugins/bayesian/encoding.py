"""Spectra, conditions and features as one scaled table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from insplearn.data import Array, Codes, channels_of, numbers_of
from insplearn.features import Band, spectra_in
from insplearn.grid import Grid
from insplearn_plugins.ensemble.bands import N_BANDS, add_bands
from insplearn_plugins.faint_bands.curvature import Curvatures, logarithm

_POINTS_IN_A_CELL = 4
_FURTHEST_SIGMAS = 10


class Encoder(BaseEstimator):
    """A block of cells × views for each channel, then the numbers.

    A cell is four points, and its first views are their differences from the mean spectrum. With
    `curvatures`, its logarithm follows, and the highest and lowest of each curvature. Each column
    has a player: the band or number that it counts towards in an explanation.
    """

    def __init__(self, points: int, curvatures: bool) -> None:
        self.points = points
        self.curvatures = curvatures

    def fit_transform(self, X: pd.DataFrame) -> Array:
        self.grids_: dict[str, Grid] = {}
        self.curvatures_: dict[str, Curvatures] = {}
        self.bands_: dict[str, list[Band]] = {}
        blocks, centres, scales, players = [], [], [], []
        for channel in channels_of(X):
            spectra = spectra_in(X, channel)
            grid = Grid.shared_by(spectra, max_size=self.points)
            self.grids_[channel] = grid = replace(
                grid, size=grid.size - grid.size % _POINTS_IN_A_CELL
            )
            values = grid.sample(spectra)
            if self.curvatures:
                self.curvatures_[channel] = Curvatures.learn(values)
            blocks.append(views := self._views(channel, values))
            # A curvature means the same wherever it lies. A height does so only beside the mean's.
            centre = views.mean(axis=0)
            centre[:, _POINTS_IN_A_CELL:] = centre[:, _POINTS_IN_A_CELL:].mean(axis=0)
            centres.append(centre.ravel())
            # One scale for a whole view, so that a point where nothing happens stays quiet.
            scales.append(
                np.tile(np.sqrt(np.mean((views - centre) ** 2, axis=(0, 1))), len(centre))
            )
            players.append(np.repeat(self._add_bands(channel, grid), views.shape[2]))
        numbers = numbers_of(X)
        self.shapes_ = [list(block.shape[1:]) for block in blocks]
        self.n_numbers_ = numbers.shape[1]
        self.players_ = [*self.bands_, *numbers.columns]
        self.player_of_ = np.concatenate(
            [*players, np.arange(len(self.bands_), len(self.players_))]
        )
        self.centre_ = np.concatenate([*centres, numbers.to_numpy().mean(axis=0)])
        scale = np.concatenate([*scales, numbers.to_numpy().std(axis=0)])
        self.scale_ = np.where(scale > 1e-12 * np.abs(self.centre_), scale, np.inf)
        table = self._scaled(blocks, X)
        self.mean_ = table.mean(axis=0)
        return table

    def transform(self, X: pd.DataFrame) -> Array:
        grids = self.grids_.items()
        return self._scaled([self._views(c, grid.sample(spectra_in(X, c))) for c, grid in grids], X)

    def _scaled(self, blocks: list[Array], X: pd.DataFrame) -> Array:
        table = np.hstack([*(b.reshape(len(X), -1) for b in blocks), numbers_of(X).to_numpy()])
        return np.clip((table - self.centre_) / self.scale_, -_FURTHEST_SIGMAS, _FURTHEST_SIGMAS)

    def _views(self, channel: str, values: Array) -> Array:
        cells = (len(values), -1, _POINTS_IN_A_CELL)
        views = [values.reshape(cells)]
        if self.curvatures:
            views.append(logarithm(values).reshape(cells).mean(axis=2))
            for bends in self.curvatures_[channel].of(values):
                views += [bends.reshape(cells).max(axis=2), bends.reshape(cells).min(axis=2)]
        return np.dstack(views)

    def _add_bands(self, channel: str, grid: Grid) -> Codes:
        """Each cell's player."""
        centres = grid.x.reshape(-1, _POINTS_IN_A_CELL).mean(axis=1)
        return add_bands(self.bands_, [channel], grid, centres, min(N_BANDS, len(centres)))
