"""The featurizer."""

from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from insplearn.data import Array
from insplearn.features import Band, Featurizer, channels_in, spectra_in
from insplearn.grid import Grid
from insplearn.registry import Abilities
from insplearn_plugins.faint_bands.curvature import Curvatures

_POINTS = 256
_WINDOWS, _PEAKS = 12, 8
_PERCENTILES = (10, 30, 50, 70, 90)


class FaintBands(Featurizer):
    """Of each curvature: its top in twelve windows, its eight highest peaks, and its percentiles.

    The last two do not depend on where the bands lie. Spectra that are too noisy for any curvature
    give no features.
    """

    abilities = Abilities(bands=True)

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.grids_, self.curvatures_, self.bands_ = {}, {}, {}
        for channel in channels_in(X):
            spectra = spectra_in(X, channel)
            self.grids_[channel] = grid = Grid.shared_by(spectra, max_size=_POINTS)
            self.curvatures_[channel] = found = Curvatures.learn(grid.sample(spectra))
            edges = np.linspace(grid.low, grid.high, _WINDOWS + 1).tolist()
            whole = (grid.low, grid.high)
            places = {f"window_{i}": ends for i, ends in enumerate(pairwise(edges), 1)}
            places |= {f"peak_{i + 1}": whole for i in range(_PEAKS)}
            places |= {f"p{percentile}": whole for percentile in _PERCENTILES}
            for order, sigma, _ in found.filters:
                prefix = f"{channel}:d{order}_{'fine' if sigma < 2 else 'coarse'}"
                for name, ends in places.items():
                    self.bands_[f"{prefix}_{name}"] = [Band(channel, *ends, grid.x_unit)]
        self.feature_names_ = list(self.bands_)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        blocks = [
            _summary(curves)
            for channel, grid in self.grids_.items()
            for curves in self.curvatures_[channel].of(grid.sample(spectra_in(X, channel)))
        ]
        values = np.hstack([np.empty((len(X), 0)), *blocks])
        return pd.DataFrame(values, index=X.index, columns=self.feature_names_)


def _summary(curves: Array) -> Array:
    starts = np.arange(_WINDOWS) * curves.shape[1] // _WINDOWS
    inner = curves[:, 1:-1]
    peaks = np.where((inner > curves[:, :-2]) & (inner > curves[:, 2:]), np.maximum(inner, -3), -3)
    return np.hstack(
        [
            np.maximum.reduceat(curves, starts, axis=1),
            -np.sort(-peaks, axis=1)[:, :_PEAKS],
            np.percentile(curves, _PERCENTILES, axis=1).T,
        ]
    )
