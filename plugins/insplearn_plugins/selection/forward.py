"""SHAP-ranked forward selection."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import scale
from sklearn.utils.validation import validate_data

from insplearn.model import shap_values
from insplearn.recipes import group_keywords
from insplearn.registry import Abilities, Chart
from insplearn.search import make_scorer

_MAX_EXPLAINED_ROWS = 200


class ShapForwardSelector(SelectorMixin, BaseEstimator):
    """Ranks features by mean |SHAP|, and keeps the leading ones with the lowest held-out MAE.

    Ties go to the lower RMSE, then to fewer features. `estimator` both ranks and scores; by default
    it is a forest of 50 trees. The errors come from five inner folds that keep groups whole.
    """

    abilities = Abilities(groups=True, charts=True)

    def __init__(
        self, estimator: Any = None, max_features: int = 40, random_state: int | None = None
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        values, target = validate_data(self, X, y, y_numeric=True)
        # scikit-learn's trees cannot split on very small numbers.
        self.importances_ = self._importances(pd.DataFrame(scale(values)), scale(target), groups)
        self.ranking_ = np.argsort(-self.importances_, kind="stable")
        how = "forest" if self.estimator is None else self.estimator
        scorer = make_scorer(how, target, groups, self.random_state, min_split=2)
        counts = np.arange(1, min(values.shape[1], self.max_features) + 1)
        residuals = scorer.residuals([values[:, self.ranking_[:count]] for count in counts])
        self.mae_ = np.abs(residuals).mean(axis=1)
        self.rmse_ = np.sqrt((residuals**2).mean(axis=1))
        self.n_selected_ = int(counts[np.lexsort((self.rmse_, self.mae_))[0]])
        return self

    def charts(self) -> list[Chart]:
        counts = np.arange(len(self.mae_)) + 1.0
        return [
            Chart(
                "selection-curve",
                f"Error as features are added in SHAP order; {self.n_selected_} are kept.",
                {"MAE": (counts, self.mae_), "RMSE": (counts, self.rmse_)},
                "Inner cross-validated error",
                "Number of features",
                marked_x=self.n_selected_,
            )
        ]

    def _importances(self, table: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None) -> Any:
        forest = RandomForestRegressor(50, random_state=self.random_state)
        model = forest if self.estimator is None else clone(self.estimator)
        model.fit(table, y, **group_keywords(model, groups))
        rows = table.sample(min(len(table), _MAX_EXPLAINED_ROWS), random_state=0)
        return np.abs(shap_values(model, rows, table.to_numpy())).mean(axis=0)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.ranking_)), self.ranking_[: self.n_selected_])
