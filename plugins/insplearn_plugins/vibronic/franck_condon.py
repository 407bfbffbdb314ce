"""A Franck-Condon fit of a weakly coupled H-aggregate, for many spectra at once."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from insplearn import InputError
from insplearn.data import Array
from insplearn.features import Band, Featurizer
from insplearn.grid import Grid
from insplearn.registry import Abilities
from insplearn_plugins.vibronic.channels import (
    DOPED,
    measured,
    named_channel,
    shared_range_ev,
    undoped_channel,
)
from insplearn_plugins.vibronic.lineshape import aggregate_absorbance

__all__ = ["FranckCondon"]

_FIT_POINTS, _BAND_POINTS = 48, 128
_STEPS = 25
_BATCH = 512
_LEAST_EXPLAINED = 0.98

Shape = Callable[[Array], Array]


class FranckCondon(Featurizer):
    """Fits Spano's line shape, and a constant baseline, to the low-energy side of the π-π* band.

    The features are the 0-0 energy, the free-exciton bandwidth W and the Gaussian disorder σ, all
    in eV, and the aggregate fraction. That is the fitted aggregate's share of the area up to
    `band_top_ev`, after its area is divided by `extinction_ratio` (aggregate to amorphous).

    `window_ev` should hold the onset, 0-0 and 0-1, where amorphous chains absorb little. All four
    features are NaN for a film without a vibronic progression: where the fit is poor, ends at a
    limit, or is no better than one featureless Gaussian band.
    """

    abilities = Abilities(bands=True)

    def __init__(
        self,
        channel: str | None = None,
        window_ev: Sequence[float] = (1.85, 2.32),
        band_top_ev: float = 3.3,
        phonon_ev: float = 0.18,
        huang_rhys: float = 1.0,
        extinction_ratio: float = 1.0,
    ) -> None:
        self.channel = channel
        self.window_ev = window_ev
        self.band_top_ev = band_top_ev
        self.phonon_ev = phonon_ev
        self.huang_rhys = huang_rhys
        self.extinction_ratio = extinction_ratio

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        if not min(self.phonon_ev, self.huang_rhys, self.extinction_ratio) > 0:
            raise InputError("phonon_ev, huang_rhys and extinction_ratio must be above 0.")
        if np.shape(self.window_ev) != (2,) or not np.ptp(self.window_ev) > self.phonon_ev:
            raise InputError("window_ev must be two energies, more than phonon_ev apart.")
        start, stop = sorted(map(float, self.window_ev))
        if self.band_top_ev <= stop:
            raise InputError("band_top_ev must lie above window_ev.")
        channel = undoped_channel(X, self.channel, named_channel(X, None, DOPED))
        if channel is None:
            raise InputError("A Franck-Condon fit needs the undoped film. Name it with --channels.")
        low, high = shared_range_ev(measured(X, channel))
        if low > start or high < stop:
            raise InputError(
                f"The {channel} spectra share {low:.3g} to {high:.3g} eV, but the Franck-Condon "
                f"fit needs {start:g} to {stop:g} eV. Check --x-unit, or set window_ev."
            )
        self.channel_ = channel
        self.grid_ = Grid(start, stop, _FIT_POINTS, "eV")
        names = ("fc_e00_ev", "exciton_bandwidth_ev", "disorder_ev")
        self.bands_ = {name: [Band(channel, start, stop, "eV")] for name in names}
        if high >= self.band_top_ev:
            self.band_grid_ = Grid(start, float(self.band_top_ev), _BAND_POINTS, "eV")
            self.bands_["aggregate_fraction"] = [Band(channel, start, self.band_grid_.high, "eV")]
        self.feature_names_ = list(self.bands_)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        spectra = measured(X, self.channel_)
        table = np.empty((len(spectra), len(self.feature_names_)))
        for first in range(0, len(spectra), _BATCH):
            batch = [self.grid_.covered_by(s) for s in spectra[first : first + _BATCH]]
            parameters, amplitude, baseline = self._fitted(self.grid_.sample(batch))
            rows = table[first : first + _BATCH]
            rows[:, :3] = parameters
            if "aggregate_fraction" in self.bands_:
                whole = self.band_grid_.sample(batch).mean(axis=1) - baseline
                ordered = amplitude * self._shape(self.band_grid_.x, parameters).mean(axis=1)
                chains = ordered / self.extinction_ratio
                rows[:, 3] = chains / (chains + np.maximum(whole - ordered, 0))
        return pd.DataFrame(table, index=X.index, columns=self.feature_names_)

    def _shape(self, energy_ev: Array, parameters: Array) -> Array:
        e00, bandwidth, disorder = parameters.T
        return aggregate_absorbance(
            energy_ev, e00, bandwidth, disorder, self.phonon_ev, self.huang_rhys
        )

    def _fitted(self, y: Array) -> tuple[Array, Array, Array]:
        x, phonon = self.grid_.x, self.phonon_ev
        # Both 0-0 and most of 0-1 must lie in the window, or W is not determined.
        limits = np.array([[x[0], -1.5 * phonon, 0.01], [x[-1] - phonon / 2, 2.5 * phonon, phonon]])
        parameters, misfit = _least_squares(lambda p: self._shape(x, p), y, limits, (24, 6, 6))
        plain_misfit = _least_squares(
            lambda p: np.exp(-(((x - p[:, :1]) / p[:, 1:]) ** 2) / 2),
            y,
            np.array([[x[0], 0.04], [x[-1] + 1, 1]]),
            (30, 12),
        )[1]
        shapes = self._shape(x, parameters)
        amplitude = _amplitudes(_centred(shapes), _centred(y))
        is_found = (
            (amplitude > 0)
            & (misfit < (1 - _LEAST_EXPLAINED) * (_centred(y) ** 2).sum(axis=1))
            & (misfit < plain_misfit / 2)
            & ((limits[0] < parameters) & (parameters < limits[1])).all(axis=1)
        )
        parameters[~is_found] = np.nan
        return parameters, amplitude, y.mean(axis=1) - amplitude * shapes.mean(axis=1)


def _centred(rows: Array) -> Array:
    return rows - rows.mean(axis=1, keepdims=True)


def _amplitudes(shapes: Array, y: Array) -> Array:
    return np.maximum((shapes * y).sum(axis=1), 0) / ((shapes**2).sum(axis=1) + 1e-300)


def _least_squares(
    shape: Shape, y: Array, limits: Array, counts: Sequence[int]
) -> tuple[Array, Array]:
    """Each row's parameters, and its squared error, for y = amplitude × shape + constant.

    The best of a lattice of `counts` starts Levenberg-Marquardt steps, which all rows take
    together: SciPy's solvers take one problem at a time, and their overhead would dominate.
    """
    y = _centred(y)
    axes = (np.linspace(a, b, n + 2)[1:-1] for (a, b), n in zip(limits.T, counts, strict=True))
    starts = np.array(list(product(*axes)))
    library = _centred(shape(starts))
    library /= np.linalg.norm(library, axis=1, keepdims=True) + 1e-300
    parameters = starts[(y @ library.T).argmax(axis=1)]

    def residuals(trial: Array, rows: np.ndarray) -> Array:
        shapes = _centred(shape(trial))
        return _amplitudes(shapes, y[rows])[:, None] * shapes - y[rows]

    rows = np.arange(len(y))
    errors = residuals(parameters, rows)
    damping = np.full(len(y), 1e-3)
    identity = np.eye(len(counts))
    for _ in range(_STEPS):
        now, error = parameters[rows], errors[rows]
        slopes = np.stack([residuals(now + 1e-7 * e, rows) - error for e in identity], 1) / 1e-7
        normal = slopes @ slopes.transpose(0, 2, 1)
        normal += (damping[rows, None, None] * normal + 1e-300) * identity
        step = np.linalg.solve(normal, slopes @ error[:, :, None])[:, :, 0]
        trial = np.clip(now - step, *limits)
        trial_error = residuals(trial, rows)
        is_better = (trial_error**2).sum(axis=1) < (error**2).sum(axis=1)
        parameters[rows[is_better]], errors[rows[is_better]] = (
            trial[is_better],
            trial_error[is_better],
        )
        damping[rows] *= np.where(is_better, 0.1, 10)
        rows = rows[np.abs(trial - now).max(axis=1) > 1e-6]
        if not len(rows):
            break
    return parameters, (errors**2).sum(axis=1)
