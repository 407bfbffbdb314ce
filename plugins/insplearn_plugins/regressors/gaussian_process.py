"""A Gaussian process whose kernel is fitted by marginal likelihood."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import StandardScaler

from insplearn_plugins.regressors.predictors import MaternPosterior

# With more inputs than this, small data cannot tell their length scales apart.
_MAX_LENGTH_SCALES = 12
_MAX_TUNING_ROWS = 300


class GaussianProcess(MaternPosterior):
    """Matérn 5/2 plus noise, on standardised inputs.

    The kernel is tuned on at most 300 random rows, and the fit uses at most `max_rows`.
    """

    def __init__(self, max_rows: int = 2000, random_state: int | None = None) -> None:
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        scaler = StandardScaler().fit(np.asarray(X, dtype=float))
        self.x_mean_, self.x_scale_ = scaler.mean_, scaler.scale_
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
        process = GaussianProcessRegressor(tuner.kernel_, optimizer=None, normalize_y=True)
        process.fit(values, target)
        signal, self.noise_ = process.kernel_.k1, process.kernel_.k2.noise_level
        self.amplitude_, self.lengths_ = signal.k1.constant_value, signal.k2.length_scale
        self.rows_, self.alpha_, self.cholesky_ = values, process.alpha_, process.L_
        self.y_mean_, self.y_scale_ = float(target.mean()), float(target.std()) or 1.0
        return self
