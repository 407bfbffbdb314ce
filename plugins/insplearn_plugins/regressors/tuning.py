"""A grid search over inner folds that keep groups whole."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from insplearn.errors import InputError, choose
from insplearn.scorers import make_scorer
from insplearn.spectrum import Array


class Tuned(RegressorMixin, BaseEstimator):
    """`estimator` with the point of `grid` that has the lowest inner cross-validated RMSE.

    With `standardise`, inputs and target are scaled to unit variance, so that one grid serves any
    units.
    """

    def __init__(
        self,
        estimator: Any,
        grid: dict[str, list[Any]],
        standardise: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.standardise = standardise
        self.random_state = random_state

    @classmethod
    def over(cls, estimator: Any, settings: dict[str, Any], standardise: bool = True) -> Self:
        grid = {
            choose(name, estimator.get_params(), "parameter"): v if isinstance(v, list) else [v]
            for name, v in settings.items()
        }
        return cls(estimator, grid, standardise)

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        values, target = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        points = list(ParameterGrid(self.grid))
        with warnings.catch_warnings():
            # The far ends of a grid are meant to be poor; they lose on their error.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "y residual is constant")
            errors = [0.0]
            if len(points) > 1:
                errors = [self._error(point, values, target, groups) for point in points]
            self.best_params_ = points[int(np.argmin(errors))]
            try:
                self.best_estimator_ = self._with(self.best_params_).fit(values, target)
            except ValueError as error:
                raise InputError(f"{type(self.estimator).__name__}: {error}") from error
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        return np.ravel(self.best_estimator_.predict(np.asarray(X, dtype=float)))

    def _error(self, point: dict[str, Any], X: Array, y: Array, groups: ArrayLike | None) -> float:
        scorer = make_scorer(self._with(point), y, groups, self.random_state)
        try:
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(scorer.rmse([X])[0], nan=np.inf))
        except ValueError:  # More neighbours or components than these rows allow.
            return np.inf

    def _with(self, point: dict[str, Any]) -> Any:
        model = clone(self.estimator).set_params(**point)
        if not self.standardise:
            return model
        scaled = make_pipeline(StandardScaler(), model)
        return TransformedTargetRegressor(scaled, transformer=StandardScaler(), check_inverse=False)


class TunedForest(Tuned):
    """A forest, whose spread is the disagreement between its trees."""

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        values = np.ascontiguousarray(X, dtype=np.float32)
        if values.shape[1] != self.best_estimator_.n_features_in_:
            raise ValueError(f"The forest takes {self.best_estimator_.n_features_in_} columns.")
        votes = np.array([tree.tree_.predict(values).ravel() for tree in self.best_estimator_])
        return (votes.mean(axis=0), votes.std(axis=0)) if return_std else votes.mean(axis=0)
