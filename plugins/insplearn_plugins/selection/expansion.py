"""New features from pairs of earlier ones."""

from itertools import combinations
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from insplearn import InputError
from insplearn.features import Featurizer
from insplearn.registry import Abilities

_MAX_FEATURES = 200


class _Pairs(Featurizer):
    abilities = Abilities(inputs=("feature",), parents=True)
    symbol: ClassVar[str]
    operation: ClassVar[np.ufunc]

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        if X.shape[1] > _MAX_FEATURES:
            raise InputError(
                f"Pairs of {X.shape[1]} features are too many. Select {_MAX_FEATURES} first."
            )
        self.parents_ = {f"{a}{self.symbol}{b}": [a, b] for a, b in combinations(X.columns, 2)}
        self.feature_names_ = list(self.parents_)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        first, second = (X[[pair[i] for pair in self.parents_.values()]] for i in (0, 1))
        with np.errstate(all="ignore"):
            values = self.operation(first.to_numpy(dtype=float), second.to_numpy(dtype=float))
        values[~np.isfinite(values)] = np.nan
        return pd.DataFrame(values, index=X.index, columns=self.feature_names_)


class Products(_Pairs):
    """The product of each pair of features. Conditions are left out."""

    symbol = "*"
    operation = np.multiply


class Ratios(_Pairs):
    """The ratio of each pair of features. Division by zero gives a missing value."""

    symbol = "/"
    operation = np.divide
