"""What the fitted regressors are. Nothing here knows how they were tuned."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array

from insplearn.data import Array
from insplearn.model import shap_values
from insplearn.registry import Abilities


class _Scaled(RegressorMixin, BaseEstimator):
    x_mean_: Array | float
    x_scale_: Array | float
    y_mean_: float
    y_scale_: float

    def _scaled(self, X: ArrayLike) -> Array:
        return (np.asarray(X, dtype=float) - self.x_mean_) / self.x_scale_


class Standardised(_Scaled):
    """One of scikit-learn's regressors, on shifted and scaled inputs and target."""

    abilities = Abilities(groups=True, shap_values=True)

    best_estimator_: Any

    def predict(self, X: pd.DataFrame) -> Any:
        return self.y_mean_ + self.y_scale_ * np.ravel(
            self.best_estimator_.predict(self._scaled(X))
        )

    def shap_values(self, X: pd.DataFrame, background: Array) -> Array:
        scaled = pd.DataFrame(self._scaled(X))
        return self.y_scale_ * shap_values(self.best_estimator_, scaled, self._scaled(background))


class StandardisedForest(Standardised):
    """A forest, whose spread is the disagreement between its trees."""

    abilities = Abilities(groups=True, shap_values=True, spread=True)

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        values = self._scaled(X)
        votes = self.y_scale_ * np.array([tree.predict(values) for tree in self.best_estimator_])
        mean = self.y_mean_ + votes.mean(axis=0)
        return (mean, votes.std(axis=0)) if return_std else mean


class MaternPosterior(_Scaled):
    """A Gaussian process with the kernel `amplitude_` times Matérn 5/2, plus `noise_`.

    `cholesky_` is the lower factor of that kernel on `rows_` (Rasmussen and Williams, Alg. 2.1).
    """

    abilities = Abilities(spread=True)
    amplitude_: float
    noise_: float
    lengths_: Array
    rows_: Array
    alpha_: Array
    cholesky_: Array

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        values = check_array(self._scaled(X))
        r = np.sqrt(5) * cdist(values / self.lengths_, self.rows_ / self.lengths_)
        cross = self.amplitude_ * ((1 + r + r**2 / 3) * np.exp(-r))
        mean = self.y_scale_ * (cross @ self.alpha_) + self.y_mean_
        if not return_std:
            return mean
        known = solve_triangular(self.cholesky_, cross.T, lower=True, check_finite=False)
        variance = self.amplitude_ + self.noise_ - np.einsum("ij,ij->j", known, known)
        return mean, self.y_scale_ * np.sqrt(np.maximum(variance, 0))
