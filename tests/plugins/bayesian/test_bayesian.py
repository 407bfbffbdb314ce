import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import BayesianRidge

import insplearn
from insplearn import InputError
from insplearn.recipes.recipe import build_part
from insplearn_plugins.bayesian.linear import BayesianLinear

NETWORKS = ["bayesian-mlp", "bayesian-pca-mlp", "bayesian-cnn"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 8)), columns=list("abcdefgh"))
    return (X - X.mean()) / X.std(ddof=0), X["a"] - X["b"] / 2 + rng.normal(0, 0.5, 60)


def test_the_linear_posterior_is_scikit_learns(line):
    X, y = line
    stock = BayesianRidge().fit(X, y)
    ours = BayesianLinear(stock.lambda_ / stock.alpha_ / len(y), random_state=0).fit(X, y)
    expected, spread = stock.predict(2 * X, return_std=True)
    mean, found = ours.predict(2 * X, return_std=True)
    np.testing.assert_allclose(mean, expected, atol=1e-4)
    np.testing.assert_allclose(found, spread, rtol=0.15)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_learns_from_lab_spectra_and_stops_early(torch, films, new_films, name):
    model = insplearn.load_recipe(name).build().fit(films, films["conductivity"])
    assert model.score(new_films, new_films["conductivity"]) > 0.7
    network = model.parts_[-1]
    assert network.posterior_.steps < network.max_steps
    draws = network.sample(model.table_for(new_films[:5]))
    assert draws.shape == (200, 5)
    assert len(np.unique(draws[:, 0])) == 200
    np.testing.assert_allclose(draws.mean(axis=0), model.predict(new_films[:5]))


def test_variational_inference_finds_the_exact_posterior_of_a_line(torch):
    """With one weight and a known noise, the mean-field family holds the true posterior."""
    from insplearn_plugins.bayesian import variational

    x = np.linspace(-1, 1, 32)[:, None]
    y, rows = 0.5 * x[:, 0], np.arange(32)
    raw = float(np.log(np.expm1(1 - 0.01)))  # A noise level of one.

    def forward(weights, inputs):
        mean = inputs[0] @ weights[0]
        return torch.cat([mean, torch.full_like(mean, raw)], dim=2)

    precision = np.sum(x**2) + 1 / 0.3**2
    exact = np.sum(x[:, 0] * y) / precision
    # The held-out rows favour the exact mean, so early stopping leaves the optimum alone.
    settings = {"regularisation": 1, "learning_rate": 0.03, "max_steps": 2000}
    found = variational.train(
        forward, [(1, 1)], [np.vstack([x, x])], np.append(y, exact * x), [(rows, rows + 32)] * 6,
        rng=np.random.default_rng(0), **settings,
    )  # fmt: skip
    assert np.median(found.spreads) == pytest.approx(precision**-0.5, rel=0.15)
    assert np.median(found.means) == pytest.approx(exact, abs=0.02)


def test_the_spread_follows_the_noise_and_grows_away_from_the_data(torch):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 600)
    y = x + rng.normal(0, np.where(x < 0, 0.05, 0.5))
    model = build_part("model", "bayesian-mlp").fit(pd.DataFrame({"x": x}), y)
    new = pd.DataFrame({"x": [-0.6, 0.6, -5]})
    spread = model.predict(new, return_std=True)[1]
    assert spread[1] == pytest.approx(0.5, rel=0.3)
    assert spread[0] < spread[1] / 2
    doubt = model.sample(new).std(axis=0)
    assert doubt[2] > 3 * doubt[0]


def test_a_stopped_search_resumes_and_rescues_a_poor_setting(line, tmp_path, monkeypatch):
    monkeypatch.setenv("INSPLEARN_CACHE", str(tmp_path))
    X, y = line
    BayesianLinear(1e4, trials=3, random_state=0).fit(X, y)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.json")}
    model = BayesianLinear(1e4, trials=8, random_state=0).fit(X, y)
    assert (len(kept), len(list(tmp_path.rglob("*.json")))) == (4, 9)
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    assert 1e-4 <= model.summary()["random_search"]["regularisation"] <= 10
    assert model.score(X, y) > 0.7


def test_a_network_searches_the_papers_ranges(torch, line, tmp_path, monkeypatch):
    monkeypatch.setenv("INSPLEARN_CACHE", str(tmp_path))
    settings = {"learning_rate": 1e-9, "trials": 4, "max_steps": 100, "networks": 1}
    found = build_part("model", "bayesian-mlp", settings).fit(*line).settings_
    assert 1e-5 <= found["learning_rate"] <= 0.1
    assert 1 <= found["neurons"] <= 100


@pytest.mark.parametrize("setting", [{"neurons": 0}, {"activation": "tanh"}, {"trials": "many"}])
def test_a_bad_setting_is_named(torch, line, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        build_part("model", "bayesian-cnn", setting).fit(*line)
