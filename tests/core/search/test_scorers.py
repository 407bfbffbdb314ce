import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from insplearn.data.folds import splits
from insplearn.search.scorers import ClosedFormScorer, ForestScorer, make_scorer


def problem(seed, n_rows=80, n_features=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)).astype(np.float32).astype(float)
    return X, X[:, 0] + np.sin(2 * X[:, -1]) + 0.3 * rng.normal(size=n_rows)


# With one feature, or in large nodes, no two splits tie, so the trees must be identical.
@pytest.mark.parametrize(("n_rows", "n_features", "min_split"), [(40, 1, 2), (400, 5, 120)])
@given(seed=st.integers(0, 10_000))
def test_the_fast_forest_grows_scikit_learns_trees(n_rows, n_features, min_split, seed):
    X, y = problem(seed, n_rows, n_features)
    X[:, 0] = X[:, 0].round(0 if n_features > 1 else 7)
    scorer = ForestScorer(y, np.arange(n_rows), seed, n_trees=1, min_split=min_split)
    expected = np.empty(n_rows)
    for (draws,), (_, test) in zip(scorer.draws, splits(scorer.folds), strict=True):
        tree = DecisionTreeRegressor(min_samples_split=min_split).fit(
            X, y, sample_weight=draws * 1.0
        )
        expected[test] = y[test] - tree.predict(X[test])
    np.testing.assert_allclose(scorer.residuals([X])[0], expected, atol=1e-9)


def test_the_fast_forest_scores_like_scikit_learns_forest():
    X, y = problem(0)
    stock = RandomForestRegressor(50, min_samples_split=10, random_state=0)
    ours, theirs = (make_scorer(how, y, None, 0).rmse([X])[0] for how in ("forest", stock))
    assert ours == pytest.approx(theirs, rel=0.05)


def test_the_closed_form_equals_refitting_without_each_group():
    X, y = problem(1)
    groups = np.random.default_rng(0).integers(40, size=len(y))
    scorer = ClosedFormScorer(y, groups, 0)
    residuals = scorer.residuals([X])[0]
    ridge = KernelRidge(alpha=scorer.noise, kernel="precomputed")
    refitted = cross_val_predict(
        ridge, scorer._kernel(X), scorer.y, groups=groups, cv=LeaveOneGroupOut()
    )
    np.testing.assert_allclose(residuals, scorer.y - refitted, atol=1e-8)


@pytest.mark.parametrize("how", ["forest", "closed-form"])
def test_replicates_give_no_skill_when_their_groups_are_known(how):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(25), 6)
    X, y = rng.normal(size=(25, 6))[groups], rng.normal(size=25)[groups]
    assert make_scorer(how, y, None, 0).rmse([X])[0] < 0.7 * y.std()
    assert make_scorer(how, y, groups, 0).rmse([X])[0] > 0.9 * y.std()
