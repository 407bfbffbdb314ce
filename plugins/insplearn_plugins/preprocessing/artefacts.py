"""Removes what the detector adds: cosmic rays, and the step where two detectors meet.

Both work on each spectrum's own points, so they belong before any step that resamples.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import grey_opening, maximum_filter, median_filter

from insplearn import InputError, Spectrum
from insplearn.data import Array
from insplearn.features import channels_in, spectra_in
from insplearn.runtime import choose
from insplearn_plugins.preprocessing.base import Step, batches, check_number

__all__ = ["CorrectSeams", "RemoveCosmicRays", "noise_of"]

_SPIKE_POINTS = 2
_NOISE_POINTS = 64
_RECURRING_SHARE = 0.2
_SEAM_CONTRAST = 5.0
_SEAM_POINTS = 8

# The points of spikes, by the place of their spectrum.
Spikes = dict[int, NDArray[np.intp]]


def noise_of(rows: Array) -> Array:
    """Each row's white noise, from the upper quartile of its second differences."""
    if rows.shape[1] < 3:
        return np.zeros(len(rows))
    curvature = np.abs(np.diff(rows, n=2, axis=1))
    quartile = 3 * curvature.shape[1] // 4
    return np.partition(curvature, quartile, axis=1)[:, quartile] / (1.1503 * np.sqrt(6))


class RemoveCosmicRays(Step):
    """Bridges spikes that are no wider than `width` (two points by default).

    A spike rises `threshold` times the noise above its surroundings, and has no shoulders as a band
    has. One that recurs at the same place in a fifth of the training spectra is a band, and stays.
    """

    def __init__(self, width: float | None = None, threshold: float = 8.0) -> None:
        self.width = width
        self.threshold = threshold

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> pd.DataFrame:
        """Looks for the spikes once, where `fit` and then `transform` would look twice."""
        self.learned_ = {}
        changed = X.copy()
        for name in channels_in(X):
            spectra = spectra_in(X, name)
            spikes = self._spikes_in(spectra)
            self.learned_[name] = _recurring(spectra, spikes)
            changed[name] = _bridged(spectra, spikes, **self.learned_[name])
        return changed

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        return _recurring(spectra, self._spikes_in(spectra))

    def _apply(self, spectra: Sequence[Spectrum], learned: dict[str, Any]) -> list[Spectrum]:
        return _bridged(spectra, self._spikes_in(spectra), **learned)

    def _spikes_in(self, spectra: Sequence[Spectrum]) -> Spikes:
        check_number(self, "width", above=0)
        check_number(self, "threshold", above=0)
        found = {}
        for places, x, rows in batches(spectra):
            points = round(self.width / np.median(np.diff(x))) if self.width else _SPIKE_POINTS
            size = min(max(points, 1) + 1, len(x))
            without = _opened(rows, size)
            heights = rows - without
            is_high = heights > self.threshold * _local_noise(rows)
            is_high[:, : size - 1] = is_high[:, 1 - size :] = False  # A steep end is no spike.
            for row in np.flatnonzero(is_high.any(axis=1)):
                shoulders = without[row] - grey_opening(without[row], 5 * size)
                found[places[row]] = np.flatnonzero(is_high[row] & (heights[row] > 2 * shoulders))
        return found


def _opened(rows: Array, size: int) -> Array:
    """The rows without whatever is narrower than `size` points: a morphological opening."""
    count = rows.shape[1] - size + 1
    floors = reduce(np.minimum, (rows[:, start : start + count] for start in range(size)))
    opened = np.full(rows.shape, -np.inf)
    for start in range(size):
        window = opened[:, start : start + count]
        np.maximum(window, floors, out=window)
    return opened


def _recurring(spectra: Sequence[Spectrum], spikes: Spikes) -> dict[str, Any]:
    starts = [spectra[place].x[at[np.diff(at, prepend=-2) > 1]] for place, at in spikes.items()]
    positions = np.sort(np.concatenate([[], *starts]))
    reach = 2.5 * float(np.median(np.diff(spectra[0].x)))
    is_band = _count_near(positions, positions, reach) >= max(3, _RECURRING_SHARE * len(spectra))
    return {"bands": np.unique(positions[is_band]), "reach": reach}


def _bridged(
    spectra: Sequence[Spectrum], spikes: Spikes, bands: Array, reach: float
) -> list[Spectrum]:
    cleaned = list(spectra)
    for place, at in spikes.items():
        x, y = spectra[place].x, spectra[place].y
        rays = at[_count_near(x[at], bands, reach) == 0]
        is_good = np.ones(len(x), dtype=bool)
        is_good[np.clip([rays - 1, rays, rays + 1], 0, len(x) - 1)] = False
        if len(rays) and is_good.any():
            cleaned[place] = spectra[place].replace(y=np.interp(x, x[is_good], y[is_good]))
    return cleaned


def _local_noise(rows: Array) -> Array:
    """Noise grows with the counts and towards the detector's edge, so it is taken in stretches."""
    size = rows.shape[1]
    points = min(_NOISE_POINTS, size)
    starts = np.minimum(np.arange(0, size, points), size - points)
    stretches = rows.take(starts[:, None] + np.arange(points), axis=1).reshape(-1, points)
    noise = maximum_filter(noise_of(stretches).reshape(len(rows), -1), size=(1, 3))
    return np.repeat(noise, points, axis=1)[:, :size]


def _count_near(positions: Array, ascending: Array, reach: float) -> NDArray[np.intp]:
    return np.searchsorted(ascending, positions + reach) - np.searchsorted(
        ascending, positions - reach
    )


class CorrectSeams(Step):
    """Closes the step at each of `positions`, where a detector, lamp or grating changes.

    A line is fitted over `width` on each side (eight points by default), and the side of higher x
    is moved ("offset") or multiplied ("scale") to meet the other. Without `positions`, the seams
    are the lone steps in the training spectra.
    """

    def __init__(
        self,
        positions: Sequence[float] | float | None = None,
        width: float | None = None,
        by: str = "offset",
    ) -> None:
        self.positions = positions
        self.width = width
        self.by = by

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        check_number(self, "width", above=0)
        by = choose(str(self.by), ["offset", "scale"], "correction")
        if self.positions is None:
            x = max(batches(spectra), key=lambda batch: len(batch[0]))[1]
            rows = np.array([s.y for s in spectra if np.array_equal(s.x, x)])
            return {"seams": _lone_steps(x, rows), "by": by}
        try:
            return {"seams": np.sort(np.array(self.positions, dtype=float, ndmin=1)), "by": by}
        except (TypeError, ValueError):
            raise InputError('CorrectSeams: "positions" must be a list of numbers.') from None

    def _apply(self, spectra: Sequence[Spectrum], learned: dict[str, Any]) -> list[Spectrum]:
        corrected = list(spectra)
        for places, x, rows in batches(spectra):
            for seam in learned["seams"]:
                near = int(np.searchsorted(x, seam))
                if not 3 <= near <= len(x) - 4:
                    raise InputError(
                        f"{spectra[places[0]].label} covers {x[0]:.5g} to {x[-1]:.5g}, which does "
                        f"not reach past the seam at {seam:.5g}. Check the position and its unit."
                    )
                self._close(x, rows, near, learned["by"])
            for place, y in zip(places, rows, strict=True):
                corrected[place] = spectra[place].replace(y=y)
        return corrected

    def _close(self, x: Array, rows: Array, near: int, by: str) -> None:
        # The point at the seam may belong to either side, so each row's largest step counts.
        steps = np.diff(rows[:, near - 2 : near + 2], axis=1)
        splits = near - 1 + np.abs(steps - np.median(steps, axis=1, keepdims=True)).argmax(axis=1)
        points = max(2, round(self.width / (x[near] - x[near - 1]))) if self.width else _SEAM_POINTS
        for split in np.unique(splits):
            chosen = splits == split
            offsets = x - (x[split - 1] + x[split]) / 2
            below, above = (
                np.polyfit(offsets[side], rows[chosen, side].T, 1)[1][:, None]
                for side in (slice(max(split - points, 0), split), slice(split, split + points))
            )
            if by == "offset":
                rows[chosen, split:] += below - above
            else:
                rows[chosen, split:] *= np.divide(
                    below, above, np.ones_like(above), where=above != 0
                )


def _lone_steps(x: Array, rows: Array) -> Array:
    """Where the slope jumps far more than anywhere nearby. A spike jumps twice, so is not lone."""
    slopes = np.diff(rows, axis=1) / np.diff(x)
    jumps = np.abs(slopes - median_filter(slopes, size=(1, 5))).mean(axis=0)
    others = np.arange(-10, 11) != 0
    floor = np.maximum(maximum_filter(jumps, footprint=others), 0.2 * np.median(np.abs(slopes)))
    steps = np.flatnonzero(jumps > _SEAM_CONTRAST * floor)
    steps = steps[(steps >= 3) & (steps < len(x) - 4)]
    return (x[steps] + x[steps + 1]) / 2
