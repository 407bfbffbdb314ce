"""Drops features that say nothing new."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import validate_data


class DropDuplicates(SelectorMixin, BaseEstimator):
    """Drops a constant column, and one whose |Pearson r| with a kept one reaches `threshold`."""

    def __init__(self, threshold: float = 0.999) -> None:
        self.threshold = threshold

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        values = validate_data(self, X)
        self.support_ = np.ptp(values, axis=0) > 0
        centred = values - values.mean(axis=0)
        unit = centred / np.where(self.support_, np.linalg.norm(centred, axis=0), np.inf)
        for column in range(values.shape[1]):
            if self.support_[column]:
                later = slice(column + 1, None)
                self.support_[later] &= np.abs(unit[:, column] @ unit[:, later]) < self.threshold
        self.support_[0] |= not self.support_.any()
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return self.support_
