"""A target that is a number."""

from dataclasses import dataclass

import numpy as np

from insplearn.data.dataset import Dataset
from insplearn.data.folds import Codes, splits
from insplearn.data.spectrum import Array
from insplearn.runtime.errors import InputError
from insplearn.sheets.dataset_numbers import numbers_in
from insplearn.targets.scores import Scores, beats, rmse, score, score_spread


@dataclass(frozen=True)
class NumericTarget:
    """All that validation must know of its kind of target: how to read, guess and judge it.

    With `smallest`, the least measured value, it was fitted as a logarithm.
    """

    smallest: float | None = None

    @property
    def is_log(self) -> bool:
        return self.smallest is not None

    def read(self, data: Dataset, column: str) -> Array:
        """One value a row, and NaN where the cell is empty."""
        return numbers_in(data, column, empty_ok=True)

    def check_learnable(self, y: Array, column: str) -> None:
        if np.ptp(y) == 0:
            raise InputError(f'"{column}" is {y[0]:g} in every row, so there is nothing to learn.')

    def as_fitted(self, y: Array, is_log: bool) -> "NumericTarget":
        return NumericTarget(float(y.min()) if is_log else None)

    def on_scale(self, values: Array) -> Array:
        """The values as they were fitted: as they are, or as their log₁₀."""
        return values if self.smallest is None else np.log10(made_positive(values, self.smallest))

    def naive_predictions(self, y: Array, folds: Codes) -> Array:
        """The best that needs no input: the mean of the other folds."""
        predicted = np.empty_like(y)
        for train, test in splits(folds):
            predicted[test] = y[train].mean()
        return predicted

    def error(self, y: Array, predicted: Array) -> float:
        """The one figure by which models are ranked: the RMSE."""
        return rmse(y, predicted)

    def scores(self, y: Array, predicted: Array) -> Scores:
        return score(y, predicted)

    def score_spread(self, y: Array, predicted: Array, groups: Codes) -> Scores:
        return score_spread(y, predicted, groups)

    def beats(self, y: Array, predicted: Array, rival: Array, groups: Codes) -> bool:
        return beats(y, predicted, rival, groups)


def made_positive(predicted: Array, smallest: float) -> Array:
    """A fold may fit a linear scale where the whole data takes a logarithm."""
    return np.where(predicted > 0, predicted, smallest)
