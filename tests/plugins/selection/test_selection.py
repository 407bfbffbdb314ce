import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from insplearn.model.shapley import shap_values
from insplearn_plugins.selection.duplicates import DropDuplicates
from insplearn_plugins.selection.expansion import Products, Ratios
from insplearn_plugins.selection.forward import ShapForwardSelector

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 8)), columns=list("abcdefgh"))


def test_eight_features_give_28_products():
    products = Products().fit_transform(X)
    assert products.shape[1] == 28
    assert products["c*f"].equals(X["c"] * X["f"])


def test_a_ratio_over_zero_is_missing():
    ratios = Ratios().fit_transform(pd.DataFrame({"a": [1.0, 2.0], "b": [0.0, 4.0]}))
    assert ratios["a/b"].tolist() == pytest.approx([np.nan, 0.5], nan_ok=True)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_forward_selection_keeps_the_features_that_matter(estimator):
    y = 3 * X["f"] + 2 * X["b"] + 0.1 * np.random.default_rng(1).normal(size=len(X))
    selector = ShapForwardSelector(estimator, random_state=0).fit(X, y)
    assert list(X.columns[selector.ranking_[:2]]) == ["f", "b"]
    assert 2 <= selector.get_support().sum() <= 5


def test_permutation_shap_is_exact_for_a_linear_model():
    model = LinearRegression().fit(X, 3 * X["f"] - X["a"])
    values = shap_values(model, X[:5], np.zeros((1, 8)))
    np.testing.assert_allclose(values, X[:5] * model.coef_, atol=1e-9)


def test_copies_and_constants_are_dropped():
    table = X[["a", "b"]].assign(copy=1 - 2 * X["a"], constant=4.0)
    assert list(DropDuplicates().fit(table).get_feature_names_out()) == ["a", "b"]
