import numpy as np
import pytest

from insplearn_plugins.regressors import catalogue


def test_tuning_respects_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X, y = rng.normal(size=(30, 3))[groups], rng.normal(size=30)[groups]
    grid = {"n_neighbors": [1, 40], "weights": "uniform"}
    by_row, by_group = (catalogue.knn(**grid).fit(X, y, groups=g) for g in (None, groups))
    assert by_row.best_estimator_.n_neighbors == 1
    assert by_group.best_estimator_.n_neighbors == 40


@pytest.mark.parametrize("name", ["svr", "gradient_boosting", "gaussian_process"])
def test_a_model_serves_any_units(name):
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = np.sin(X[:, 0])
    plain, scaled = (
        getattr(catalogue, name)().set_params(random_state=0).fit(X * k, y * k)
        for k in (1, 2.0**-40)
    )
    np.testing.assert_allclose(scaled.predict(X * 2.0**-40) / 2.0**-40, plain.predict(X), atol=1e-2)
