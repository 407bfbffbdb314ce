"""The position, height, width and area of peaks, and ratios of their areas."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.signal import find_peaks
from sklearn.utils.validation import check_is_fitted

from insplearn import InputError
from insplearn.data import Array, XUnit
from insplearn.features import Band, Featurizer, channels_in, spectra_in
from insplearn.grid import Grid
from insplearn.registry import Abilities
from insplearn_plugins.preprocessing.artefacts import noise_of
from insplearn_plugins.preprocessing.base import check_number, grid_for, on_grid
from insplearn_plugins.preprocessing.smoothing import savitzky_golay

__all__ = ["Peaks"]

_MEASURES = ("position", "height", "width", "area")
_MIN_POINTS = 5
_REACH_IN_WIDTHS = 3
_MIN_SHARE_OF_STRONGEST = 0.02
_MIN_SHARE_OF_RANGE = 0.003
_MIN_SHARE_OF_USUAL = 0.05
_MIN_SIGNAL_TO_NOISE = 5


class Peaks(Featurizer):
    """Measures each peak above the straight line that joins the ends of its window.

    `windows` are [low, high] pairs. By default they surround the `count` most prominent peaks of
    the mean training spectrum. Widths are full widths at half maximum, and ratios are to the area
    of the highest peak. A peak is missing (NaN) where it is lost in the noise, or is under 5% of
    its usual height.
    """

    abilities = Abilities(bands=True)

    # Ranges in which no peak is sought, and the smoothing of the mean as a share of its range.
    ignored: ClassVar[dict[XUnit, tuple[float, float]]] = {}
    smoothing: ClassVar[float] = 0.002

    def __init__(self, count: int = 8, windows: Sequence[Sequence[float]] | None = None) -> None:
        self.count = count
        self.windows = windows

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        check_number(self, "count", above=0, whole=True)
        self.grids_: dict[str, Grid] = {}
        # Each peak's name, window, usual height, and usual width in points.
        self.peaks_: dict[str, list[tuple[str, int, int, float, int]]] = {}
        self.bands_ = {}
        for channel in channels_in(X):
            spectra = spectra_in(X, channel)
            grid = self.grids_[channel] = grid_for(spectra)
            rows, x = on_grid(spectra, grid), grid.x
            windows = self._found(rows, grid) if self.windows is None else self._given(grid)
            peaks = []
            unit = "cm-1" if grid.x_unit == "raman-shift" else grid.x_unit
            digits = max(0, int(np.ceil(-np.log10(grid.step))))
            for centre, start, stop in windows:
                above = _above_chord(rows[:, start:stop])
                mean = above.mean(axis=0)
                points = int(np.count_nonzero(mean > mean.max() / 2))
                name = f"{channel}:peak {x[centre]:.{digits}f} {unit}"
                peaks.append(
                    (name, start, stop, float(np.percentile(above.max(axis=1), 75)), points)
                )
            self.peaks_[channel] = sorted(peaks, key=lambda peak: -peak[3])
            strongest: list[Band] = []
            for name, start, stop, *_ in self.peaks_[channel]:
                band = Band(channel, float(x[start]), float(x[stop - 1]), grid.x_unit)
                self.bands_ |= {f"{name} {measure}": [band] for measure in _MEASURES}
                if strongest:
                    self.bands_[f"{name} ratio"] = [band, *strongest]
                strongest = strongest or [band]
        self.feature_names_ = list(self.bands_)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        features: dict[str, Array] = {}
        for channel, grid in self.grids_.items():
            rows, x = on_grid(spectra_in(X, channel), grid), grid.x
            noise = noise_of(rows)
            for name, start, stop, usual, points in self.peaks_[channel]:
                least = np.maximum(_MIN_SIGNAL_TO_NOISE * noise, _MIN_SHARE_OF_USUAL * usual)
                measured = _measure(x[start:stop], rows[:, start:stop], least, points)
                features |= {f"{name} {m}": v for m, v in zip(_MEASURES, measured, strict=True)}
                strongest = features[f"{self.peaks_[channel][0][0]} area"]
                features[f"{name} ratio"] = features[f"{name} area"] / strongest
        return pd.DataFrame({name: features[name] for name in self.feature_names_}, index=X.index)

    def _given(self, grid: Grid) -> list[tuple[int, int, int]]:
        try:
            bounds = np.sort(np.array(self.windows, dtype=float).reshape(-1, 2))
        except (TypeError, ValueError):
            raise InputError('"windows" must be a list of [low, high] pairs.') from None
        windows = []
        for low, high in bounds:
            start, stop = map(int, np.searchsorted(grid.x, [low, high]))
            if stop - start < _MIN_POINTS:
                raise InputError(
                    f"The window {low:g} to {high:g} holds fewer than {_MIN_POINTS} points of the "
                    f"spectra, which share {grid.low:.5g} to {grid.high:.5g} {grid.x_unit}."
                )
            windows.append(((start + stop) // 2, start, stop))
        return windows

    def _found(self, rows: Array, grid: Grid) -> list[tuple[int, int, int]]:
        raw = rows.mean(axis=0)
        mean = savitzky_golay(raw, 1, self.smoothing * grid.size, 2)
        noise = noise_of(raw[None])[0]
        centres, shape = find_peaks(
            mean,
            prominence=max(8 * noise, _MIN_SHARE_OF_RANGE * np.ptp(mean), 1e-9 * abs(mean).max()),
            width=2,
        )
        low, high = self.ignored.get(grid.x_unit, (np.inf, np.inf))
        prominences = shape["prominences"] * ((grid.x[centres] < low) | (grid.x[centres] > high))
        is_peak = prominences > _MIN_SHARE_OF_STRONGEST * prominences.max(initial=0)
        centres, widths = centres[is_peak], shape["widths"][is_peak]
        limits = [0, *centres, grid.size - 1]
        windows = []
        for at in np.argsort(-prominences[is_peak], kind="stable")[: int(self.count)]:
            centre, reach = int(centres[at]), round(_REACH_IN_WIDTHS * widths[at])
            first, last = max(limits[at], centre - reach), min(limits[at + 2], centre + reach)
            start = first + int(np.argmin(mean[first:centre]))
            stop = last + 1 - int(np.argmin(mean[last:centre:-1]))
            start, stop = _skimmed(mean, int(start), centre, int(stop))
            if stop - start >= _MIN_POINTS:
                windows.append((centre, start, stop))
        return windows


def _skimmed(y: Array, start: int, centre: int, stop: int) -> tuple[int, int]:
    """A window narrowed until its chord lies under the curve, as for a peak on another's flank."""
    while True:
        above = y[start:stop] - np.linspace(y[start], y[stop - 1], stop - start)
        lowest = start + int(above.argmin())
        if lowest in (start, centre, stop - 1):
            return start, stop
        start, stop = (lowest, stop) if lowest < centre else (start, lowest + 1)


def _above_chord(rows: Array) -> Array:
    size = rows.shape[1]
    ends = max(1, size // 20)
    left, right = rows[:, :ends].mean(axis=1), rows[:, -ends:].mean(axis=1)
    share = (np.arange(size) - (ends - 1) / 2) / (size - ends)
    return rows - left[:, None] - (right - left)[:, None] * share


def _measure(x: Array, rows: Array, least_height: Array, usual_points: int) -> Array:
    """Position, height, width and area, with NaN for the rows that have no peak."""
    size, step, each = len(x), x[1] - x[0], np.arange(len(rows))
    above = _above_chord(rows)
    area = np.trapezoid(above, dx=step)
    # Smoothing over a third of the usual width steadies the top, and barely lowers it.
    y = savitzky_golay(above, 1, usual_points / 3, 2)
    top = np.clip(y.argmax(axis=1), 1, size - 2)
    before, peak, after = y[each, top - 1], y[each, top], y[each, top + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = (before - after) / (2 * (before - 2 * peak + after))
        height = peak - (before - after) * shift / 4
        is_low, index = y < height[:, None] / 2, np.arange(size)
        left = np.where(is_low & (index < top[:, None]), index, -1).max(axis=1)
        right = np.where(is_low & (index > top[:, None]), index, size).min(axis=1)
        is_there = (left >= 0) & (right < size) & (height > least_height) & (area > 0)
        left, right = np.maximum(left, 0), np.minimum(right, size - 1)
        rise = left + (height / 2 - y[each, left]) / (y[each, left + 1] - y[each, left])
        fall = right - (height / 2 - y[each, right]) / (y[each, right - 1] - y[each, right])
        measured = np.array([x[top] + shift * step, height, (fall - rise) * step, area])
    return np.where(is_there & (np.abs(shift) <= 1), measured, np.nan)
