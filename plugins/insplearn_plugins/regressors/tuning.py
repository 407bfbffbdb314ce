"""A grid search over inner folds that keep groups whole."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import StandardScaler

from insplearn import InputError
from insplearn.data import Array
from insplearn.runtime import choose
from insplearn.search import make_scorer
from insplearn_plugins.regressors.predictors import Standardised, StandardisedForest


class Tuned(Standardised):
    """`estimator` with the point of `grid` that has the lowest inner cross-validated RMSE.

    Inputs and target are standardised, so that one grid serves any units. Trees need that too:
    scikit-learn's do not split on differences below 1e-7.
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
    def over(cls, estimator: Any, settings: dict[str, Any]) -> Self:
        grid = {
            choose(name, estimator.get_params(), "parameter"): v if isinstance(v, list) else [v]
            for name, v in settings.items()
            if name != "standardise"
        }
        return cls(estimator, grid, bool(settings.get("standardise", True)))

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        measured = np.asarray(y, dtype=float)
        self.x_mean_, self.x_scale_, self.y_mean_, self.y_scale_ = 0.0, 1.0, 0.0, 1.0
        if self.standardise:
            scaler = StandardScaler().fit(np.asarray(X, dtype=float))
            self.x_mean_, self.x_scale_ = scaler.mean_, scaler.scale_
            self.y_mean_, self.y_scale_ = float(measured.mean()), float(measured.std()) or 1.0
        values, target = self._scaled(X), (measured - self.y_mean_) / self.y_scale_
        models = [clone(self.estimator).set_params(**point) for point in ParameterGrid(self.grid)]
        with warnings.catch_warnings():
            # The far ends of a grid are meant to be poor; they lose on their error.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "y residual is constant")
            if len(models) > 1:
                models.sort(key=lambda model: self._error(model, values, target, groups))
            try:
                self.best_estimator_ = models[0].fit(values, target)
            except ValueError as error:
                raise InputError(f"{type(self.estimator).__name__}: {error}") from error
        return self

    def _error(self, model: Any, X: Array, y: Array, groups: ArrayLike | None) -> float:
        scorer = make_scorer(model, y, groups, self.random_state)
        try:
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(scorer.rmse([X])[0], nan=np.inf))
        except ValueError:  # More neighbours or components than these rows allow.
            return np.inf


class TunedForest(StandardisedForest, Tuned):
    """The same search, for a forest."""
