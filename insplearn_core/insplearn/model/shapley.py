"""SHAP values of a regressor on named numbers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor

from insplearn.data.spectrum import Array
from insplearn.registry.abilities import abilities_of

_TREES = (RandomForestRegressor, ExtraTreesRegressor, GradientBoostingRegressor)
_PERMUTATIONS = 32


def shap_values(model: Any, table: pd.DataFrame, background: Array) -> Array:
    """Each column's share of each prediction, less one baseline that all rows have in common.

    Tree ensembles get exact TreeSHAP. Other models get an estimate from seeded permutations, each
    walked both ways from a row of `background`.
    """
    if abilities_of(model).shap_values:
        return np.asarray(model.shap_values(table, background))
    if isinstance(model, _TREES):
        import shap  # Slow to import, and most recipes never need it.

        explainer = shap.TreeExplainer(model)
        return np.asarray(explainer.shap_values(table.to_numpy(), check_additivity=False))
    rng = np.random.default_rng(0)
    values = table.to_numpy(dtype=float)
    n_rows, n_columns = values.shape
    starts = background[rng.choice(len(background), _PERMUTATIONS // 2)]
    shares = np.zeros_like(values)
    for start in starts:
        forward = rng.permutation(n_columns)
        for turn_of in (forward, n_columns - 1 - forward):
            is_known = turn_of < np.arange(n_columns + 1)[:, None]
            walks = np.where(is_known, values[:, None, :], start).reshape(-1, n_columns)
            predicted = np.ravel(model.predict(pd.DataFrame(walks, columns=table.columns)))
            shares += np.diff(predicted.reshape(n_rows, -1), axis=1)[:, turn_of]
    return shares / _PERMUTATIONS
