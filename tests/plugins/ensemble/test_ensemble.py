import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from insplearn import Spectrum, load_recipe
from insplearn.search.scorers import rows_by_group_size
from insplearn_plugins.ensemble.growing import grow_trees
from insplearn_plugins.ensemble.kernels import NOISE_RATIOS, Kernel, RidgePath, solve_on_basis
from insplearn_plugins.ensemble.pls import coefficient_path
from insplearn_plugins.ensemble.predictors import trimmed

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 60))
Y = X[:, :5].sum(axis=1) + RNG.normal(size=40) + 7
SHIFT = np.arange(200.0, 1800, 4)


def raman(heights, centres, rng):
    rows = heights @ np.exp(-(((SHIFT - np.array(centres)[:, None]) / 25) ** 2))
    return [Spectrum(SHIFT, row + rng.normal(0, 0.01, len(row)), "raman-shift") for row in rows]


@pytest.mark.parametrize("n_components", [1, 4, 12])
def test_pls_matches_scikit_learn(n_components):
    stock = PLSRegression(n_components, scale=False).fit(X, Y)
    ours = coefficient_path(X - X.mean(axis=0), Y, 12)[n_components - 1]
    np.testing.assert_allclose(ours, stock.coef_.ravel(), atol=1e-8)


def test_kernels_match_scikit_learn():
    for rough, stock in ((True, Matern(9, nu=2.5)), (False, RBF(9))):
        ours = Kernel(curved=1, length=9, rough=rough).between(X, X)
        np.testing.assert_allclose(ours, stock(X), atol=1e-7)


@pytest.mark.parametrize("level", [0, 8])
def test_left_out_residuals_equal_refitting_ridge_without_each_group(level):
    groups = np.random.default_rng(1).integers(22, size=40)
    path = RidgePath(X @ X.T, Y)
    ridge = Ridge(NOISE_RATIOS[level] * path.signal)
    refitted = cross_val_predict(ridge, X, Y, groups=groups, cv=LeaveOneGroupOut())
    residuals = path.left_out_residuals(rows_by_group_size(groups))[:, level]
    np.testing.assert_allclose(residuals, Y - refitted, atol=1e-6)


@pytest.mark.parametrize("n_basis", [40, 15])
def test_a_basis_that_spans_the_data_gives_ridge(n_basis):
    narrow, basis = X[:, :8], np.arange(n_basis)
    gram = narrow @ narrow[basis].T
    alpha, intercept = solve_on_basis(gram, basis, Y, 2.0)
    np.testing.assert_allclose(
        gram @ alpha + intercept, Ridge(2).fit(narrow, Y).predict(narrow), 1e-5
    )


@pytest.mark.parametrize("rough", [True, False])
def test_integrated_gradients_add_up(rough):
    kernel, rows = Kernel(0.3, 2, 1.5, rough), X / 8
    change = (kernel.between(rows[:5], rows) - kernel.between(0 * rows[:1], rows)) @ Y
    np.testing.assert_allclose(kernel.shares(rows[:5], rows, Y).sum(axis=1), change, rtol=1e-3)


def test_trees_fit_and_their_shares_add_up():
    trees, unseen = grow_trees(X[:, :6], 1e-9 * Y, np.arange(40), np.random.default_rng(0))
    predicted = trees.votes(X[:, :6]).mean(axis=1)
    assert np.std(1e9 * predicted - Y) < np.std(1e9 * unseen - Y) < np.std(Y)
    total = trees.value[trees.roots].mean() + trees.shares(X[:, :6]).sum(axis=1)
    np.testing.assert_allclose(total, predicted)


@given(st.lists(st.floats(-5, 5), min_size=9, max_size=9), st.floats(1e3, 1e9))
def test_one_wild_member_cannot_move_the_average(votes, wild):
    column = np.array([*votes, wild])[:, None]
    average = np.sum(trimmed(np.full(10, 0.1), column) * column)
    assert min(votes) - 1e-6 <= average <= max(votes) + 1e-6


def test_two_modalities_and_a_category_all_enter_one_model():
    rng = np.random.default_rng(0)
    heights, absorbance = rng.uniform(0.2, 1, (90, 3)), rng.uniform(0.2, 1, 90)
    nm, dopant = np.arange(400.0, 800, 2), rng.choice(["a", "b"], 90)
    data = pd.DataFrame(
        {
            "raman": raman(heights, [500, 1000, 1400], rng),
            "uv": [Spectrum(nm, a * np.exp(-(((nm - 550) / 50) ** 2)), "nm") for a in absorbance],
            "dopant": dopant,
        }
    )
    y = heights[:, 1] + absorbance + 0.4 * (dopant == "a")
    assert load_recipe("auto").build().fit(data[:60], y[:60]).score(data[60:], y[60:]) > 0.97


def test_more_rows_than_the_basis_holds_are_all_used(monkeypatch):
    monkeypatch.setattr("insplearn_plugins.ensemble.library._JUDGED_ROWS", (30, 30))
    monkeypatch.setattr("insplearn_plugins.ensemble.library._MAX_BASIS_ROWS", 40)
    rng = np.random.default_rng(0)
    heights = rng.uniform(0.2, 1, (250, 3))
    data, y = (
        pd.DataFrame({"r": raman(heights, [500, 1000, 1400], rng)}),
        heights[:, 0] / heights[:, 1],
    )
    assert load_recipe("auto").build().fit(data[:200], y[:200]).score(data[200:], y[200:]) > 0.95
