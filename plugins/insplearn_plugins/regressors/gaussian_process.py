"""A Gaussian process whose kernel is fitted by marginal likelihood."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import StandardScaler

from insplearn.registry import Abilities

# With more inputs than this, small data cannot tell their length scales apart.
_MAX_LENGTH_SCALES = 12
_MAX_TUNING_ROWS = 300


class GaussianProcess(RegressorMixin, BaseEstimator):
    """Matérn 5/2 plus noise, on standardised inputs.

    The kernel is tuned on at most 300 random rows, and the fit uses at most `max_rows`.
    """

    abilities = Abilities(spread=True)

    def __init__(self, max_rows: int = 2000, random_state: int | None = None) -> None:
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        self.scaler_ = StandardScaler().fit(np.asarray(X, dtype=float))
        rows = np.random.default_rng(self.random_state).permutation(len(X))[: self.max_rows]
        values, target = self._scaled(X)[rows], np.asarray(y, dtype=float)[rows]
        n_inputs = values.shape[1]
        lengths = np.full(n_inputs if n_inputs <= _MAX_LENGTH_SCALES else 1, np.sqrt(n_inputs))
        kernel = ConstantKernel(1, (1e-2, 1e3)) * Matern(lengths, (0.3, 300), nu=2.5)
        tuner = GaussianProcessRegressor(kernel + WhiteKernel(0.2, (1e-6, 2)), normalize_y=True)
        with warnings.catch_warnings():
            # A length scale at its bound only means that an input does not matter.
            warnings.simplefilter("ignore", ConvergenceWarning)
            tuner.fit(values[:_MAX_TUNING_ROWS], target[:_MAX_TUNING_ROWS])
        self.process_ = GaussianProcessRegressor(tuner.kernel_, optimizer=None, normalize_y=True)
        self.process_.fit(values, target)
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        return self.process_.predict(self._scaled(X), return_std=return_std)

    def _scaled(self, X: pd.DataFrame) -> Any:
        return self.scaler_.transform(np.asarray(X, dtype=float))
