"""Says why a prediction reaches past its training data, though the spectrum's shape is familiar."""

from collections.abc import Sequence

import numpy as np

from insplearn.data.dataset import Dataset
from insplearn.data.folds import Codes, evenly_spaced_rows, random_folds, splits
from insplearn.data.positions import spectrum_in
from insplearn.data.spectrum import Array, Spectrum
from insplearn.features.contract import spectra_in
from insplearn.grid import Grid
from insplearn.recipes.augmentation import Augmentation
from insplearn.recipes.estimator import RecipeRegressor

_CHANGES = ("an offset", "a tilt", "a curved baseline", "a scale")
_GRID_POINTS = 128
_MAX_ROWS = 500
_MAX_COMPONENTS = 15
# Each is a share of the range in training.
_CHANGE_MARGIN = 0.15
_TARGET_MARGIN = 0.2
# A few rows do not show the whole range.
_MARGIN_IN_ROWS = 5
# As a share of the interval's width: a prediction moved this far is covered four times in five.
_HARMLESS_MOVE = 0.25


class Extrapolation:
    """It is learned from the training data in a moment, so a model file does not hold it."""

    def __init__(self, estimator: RecipeRegressor, training: Dataset, y: Array) -> None:
        self.estimator = estimator
        augment = Augmentation(**estimator.augment) if estimator.augment else None
        rows = evenly_spaced_rows(len(y), _MAX_ROWS // (1 + augment.copies if augment else 1))
        seen = training.iloc[rows]
        if augment:
            seen = augment.apply(seen, y[rows], estimator.random_state)[0]
        table, groups = estimator.inputs_.transform(seen), seen.group_codes()
        folds = random_folds(groups if groups.max() > 1 else np.arange(len(seen)), 5, 0)
        self.channels = {
            name: _Changes([*spectra_in(table, name)], folds) for name in table.having("channel")
        }

    def reasons(self, table: Dataset, predicted: Array, widths: Array) -> list[str]:
        """One a row, or "". `table` is what `Inputs` made, and `widths` are the intervals'."""
        reasons = self._beyond_targets(predicted)
        for name, changes in self.channels.items():
            spectra = [*spectra_in(table, name)]
            amounts = changes.unfamiliar_amounts(spectra)
            rows = np.flatnonzero(amounts.any(axis=1))
            if not len(rows):
                continue
            undone = [changes.undo(spectra[row], amounts[row]) for row in rows]
            moves = predicted[rows] - self.estimator.predict_from(
                table.iloc[rows].assign(**{name: undone})
            )
            for row, move in zip(rows, moves, strict=True):
                if abs(move) > _HARMLESS_MOVE * widths[row]:
                    reasons[row] = (
                        f"{spectrum_in(name)} has {changes.largest(amounts[row])} beyond those in "
                        "training, which moves the prediction"
                    )
        return reasons

    def _beyond_targets(self, predicted: Array) -> list[str]:
        ends = np.array(self.estimator.scaled_range_)
        limits = _widened(ends, _TARGET_MARGIN)
        if self.estimator.is_log_:
            ends, limits = 10**ends, 10**limits
        reason = (
            f"the prediction is far outside the training targets, {ends[0]:.3g} to {ends[1]:.3g}"
        )
        return ["" if limits[0] <= value <= limits[1] else reason for value in predicted]


class _Changes:
    """How much of each of `_CHANGES` a spectrum holds, beyond what the rest of it suggests.

    The amounts are generalised least squares under the training spectra's covariance. So a
    baseline that never varied is measured closely, even beneath bands that vary a lot.
    """

    def __init__(self, spectra: Sequence[Spectrum], folds: Codes) -> None:
        self.grid = Grid.shared_by(spectra, max_size=_GRID_POINTS)
        values = self.grid.sample(spectra)
        self.mean = values.mean(axis=0)
        polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, self.grid.size), 2)
        self.patterns = np.column_stack([polynomials, self.mean])
        self.gauges = self._gauges(values)
        held_out = np.empty((len(values), len(_CHANGES)))
        for train, test in splits(folds):
            centred = values[test] - values[train].mean(axis=0)
            held_out[test] = centred @ self._gauges(values[train])
        ends = np.array([held_out.min(axis=0), held_out.max(axis=0)])
        self.low, self.high = _widened(ends, max(_CHANGE_MARGIN, _MARGIN_IN_ROWS / len(values)))

    def unfamiliar_amounts(self, spectra: Sequence[Spectrum]) -> Array:
        """One row a spectrum, with zero for each change that is within the range of training."""
        amounts = (self.grid.sample(spectra) - self.mean) @ self.gauges
        return np.where((amounts < self.low) | (amounts > self.high), amounts, 0)

    def undo(self, spectrum: Spectrum, amounts: Array) -> Spectrum:
        change = np.interp(spectrum.x, self.grid.x, self.patterns @ amounts)
        return spectrum.replace(y=spectrum.y - change)

    def largest(self, amounts: Array) -> str:
        return _CHANGES[np.argmax(np.abs(amounts) * np.linalg.norm(self.patterns, axis=0))]

    def _gauges(self, values: Array) -> Array:
        """C⁻¹P (PᵀC⁻¹P)⁻¹, where C is the leading principal components plus white noise."""
        _, singular, directions = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
        count = int(np.clip(min(values.shape) // 5, 1, _MAX_COMPONENTS))
        variances, leading = singular**2, directions[:count]
        noise = max(variances[count:].sum() / self.grid.size, 1e-10 * variances[0], 1e-300)
        shares = variances[:count] / (variances[:count] + noise)
        weighted = self.patterns - leading.T @ (shares[:, None] * (leading @ self.patterns))
        units = np.linalg.norm(self.patterns, axis=0).clip(1e-100)
        weighted, patterns = weighted / units, self.patterns / units
        # The baseline is gauged without the scale, which would take a share of every offset.
        baseline = weighted[:, :-1] @ np.linalg.pinv(patterns[:, :-1].T @ weighted[:, :-1])
        scale = weighted @ np.linalg.pinv(patterns.T @ weighted)[:, -1]
        return np.column_stack([baseline, scale]) / units


def _widened(ends: Array, margin: float) -> Array:
    reach = margin * (ends[1] - ends[0])
    return np.array([ends[0] - reach, ends[1] + reach])
