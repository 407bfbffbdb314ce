import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.special import erf
from sklearn.linear_model import LinearRegression

import insplearn
from insplearn import InputError, Spectrum
from insplearn_plugins.ga_auc.fixed import FixedAuc
from insplearn_plugins.ga_auc.genetic import spaced
from insplearn_plugins.ga_auc.search import GaAuc

QUICK = {"population": 30, "generations": 12, "random_state": 0}


@pytest.mark.parametrize("n_points", [300, 5000])
def test_areas_of_a_gaussian_are_analytic_at_any_point_spacing(n_points):
    nm = np.linspace(350, 900, n_points)
    width, edges = 0.2, np.array([1.7, 2.13, 2.5, 3.1])
    spectrum = Spectrum(nm, np.exp(-(((1239.842 / nm - 2.3) / width) ** 2)), "nm", modality="uvvis")
    binning = FixedAuc(edges=edges, min_max=False, derivative_smoothing=0.04)
    areas = binning.fit_transform(pd.DataFrame({"uv": [spectrum]})).to_numpy()[0]
    z = (edges - 2.3) / width
    np.testing.assert_allclose(areas[:3], np.diff(erf(z)) * width * np.sqrt(np.pi) / 2, rtol=0.01)
    np.testing.assert_allclose(areas[3:], np.diff(-2 * z / width * np.exp(-z * z)), rtol=0.02)


def test_per_point_areas_match_the_reference(pbttt, shared):
    expected = pd.read_csv(shared / "data/pbttt-reference/auc.csv", index_col=0)
    found = insplearn.featurize(pbttt, "auc-per-point", channels=["postanneal"]).set_index("sample")
    errors = np.abs(found.loc[expected.index].to_numpy() - expected.to_numpy()).max(axis=0)
    assert (errors < 0.01 * expected.std().to_numpy()).all()


@given(st.lists(st.floats(-0.5, 1.5), min_size=2, max_size=9), st.floats(0, 0.12))
def test_repaired_edges_keep_the_range_and_the_minimum_width(edges, min_width):
    repaired = spaced(np.array([[edges]]), np.array([min_width]))[0, 0]
    assert -1e-12 <= repaired[0] <= repaired[-1] <= 1
    assert (np.diff(repaired) >= min_width - 1e-12).all()


@pytest.mark.parametrize("fitness", ["forest", "closed-form"])
def test_the_search_finds_the_informative_band(films, fitness):
    search = GaAuc(n_bins=2, n_seeds=3, fitness=fitness, **QUICK)
    search.fit(films[["postanneal"]], films["conductivity"])
    steps = np.concatenate([np.diff(history) for history in search.histories_.values()])
    assert steps.min() < 0 and steps.max() <= 0
    lines = list(search.charts()[1].lines.values())
    energy_ev, reliance = lines[0][0], np.mean([y for _, y in lines], axis=0)
    band = films.provenance["informative_band"]
    inside = (band["low"] <= energy_ev) & (energy_ev <= band["high"])
    assert reliance[inside].mean() > max(0.5, 2 * reliance[~inside].mean())


def test_the_search_picks_one_raman_band_among_decoys():
    rng = np.random.default_rng(0)
    shift, centres = np.arange(200.0, 1800), np.arange(300, 1800, 200)
    heights = rng.uniform(0, 1, (50, len(centres)))
    rows = heights @ np.exp(-(((shift - centres[:, None]) / 20) ** 2))
    X = pd.DataFrame({"raman": [Spectrum(shift, row, "raman-shift") for row in rows]})
    search = GaAuc(n_bins=[1, 2], fitness=LinearRegression(), min_max=False, **QUICK)
    areas = search.fit_transform(X, heights[:, 4])
    (band,) = search.bands_[areas.corrwith(pd.Series(heights[:, 4])).abs().idxmax()]
    assert 900 < band.low < 1150
    assert 1050 < band.high < 1300


def test_the_fitness_sees_the_conditions(films):
    y = films["annealing_temperature"]
    blind, seeing = (
        GaAuc(**QUICK).fit(films[c], y) for c in (["postanneal"], ["postanneal", y.name])
    )
    assert seeing.fitness_ < 0.3 * blind.fitness_


@pytest.mark.parametrize(
    "parameters",
    [{"n_bins": 0}, {"min_width": 5}, {"population": 1}, {"fitness": "best"}, {"window": [7, 9]}],
)
def test_impossible_settings_are_refused(films, parameters):
    with pytest.raises(InputError):
        GaAuc(**parameters).fit(films[["postanneal"]], films["conductivity"])
