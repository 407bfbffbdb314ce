"""Areas over bins whose edges are known."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd

from insplearn import InputError
from insplearn.data import Array, XUnit
from insplearn.features import Featurizer, channels_in, spectra_in
from insplearn.registry import Abilities
from insplearn_plugins.ga_auc.areas import Integrator


class BinnedAreas(Featurizer):
    """What the given and the searched bins share. Subclasses choose the edges."""

    abilities = Abilities(bands=True)

    x_unit: XUnit | None
    window: Sequence[float] | None
    smoothing: float | None
    derivative_smoothing: float | None
    min_max: bool | Literal["auto"]
    absolute: bool

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        areas = [
            integrator.areas(integrator.running_integrals(spectra_in(X, name)), self.edges_[name])
            for name, integrator in self.integrators_.items()
        ]
        return pd.DataFrame(np.hstack(areas), index=X.index, columns=self.feature_names_)

    def _fit_integrators(self, X: pd.DataFrame, min_max: bool) -> None:
        self.integrators_ = {
            channel: Integrator.for_spectra(
                spectra_in(X, channel),
                self.x_unit,
                self.window,
                self.smoothing,
                self.derivative_smoothing,
                min_max,
                self.absolute,
            )
            for channel in channels_in(X)
        }

    def _keep_edges(self, edges: Sequence[Array]) -> None:
        self.edges_ = dict(zip(self.integrators_, edges, strict=True))
        self.bands_ = {}
        for channel, integrator in self.integrators_.items():
            prefix = f"{channel}:" if len(edges) > 1 else ""
            self.bands_ |= integrator.bands(channel, self.edges_[channel], prefix)
        self.feature_names_ = list(self.bands_)


class FixedAuc(BinnedAreas):
    """Areas between `edges`, or over `n_bins` equal bins. See `GaAuc` for the other parameters."""

    def __init__(
        self,
        edges: Sequence[float] | None = None,
        n_bins: int = 8,
        x_unit: XUnit | None = None,
        window: Sequence[float] | None = None,
        smoothing: float | None = None,
        derivative_smoothing: float | None = None,
        min_max: bool = True,
        absolute: bool = False,
    ) -> None:
        self.edges = edges
        self.n_bins = n_bins
        self.x_unit = x_unit
        self.window = window
        self.smoothing = smoothing
        self.derivative_smoothing = derivative_smoothing
        self.min_max = min_max
        self.absolute = absolute

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        if self.min_max not in (True, False):
            raise InputError(f"auc: min_max is {self.min_max!r}, but must be true or false.")
        self._fit_integrators(X, bool(self.min_max))
        chosen = []
        for channel, integrator in self.integrators_.items():
            grid = integrator.grid
            even = np.linspace(grid.low, grid.high, self.n_bins + 1)
            edges = even if self.edges is None else np.unique(np.array(self.edges, dtype=float))
            if len(edges) < 2 or edges[0] < grid.low or edges[-1] > grid.high:
                raise InputError(
                    f'The "{channel}" bins need two edges or more between {grid.low:.5g} and '
                    f"{grid.high:.5g} {grid.x_unit}, not {edges.tolist()}. Check edges and x_unit."
                )
            chosen.append(edges)
        self._keep_edges(chosen)
        return self
