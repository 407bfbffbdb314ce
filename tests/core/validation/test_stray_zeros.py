import numpy as np
import pytest

import insplearn
from insplearn import Dataset
from insplearn.data.spectrum import Spectrum

X_NM = np.linspace(400, 800, 41)


def samples(heights, y):
    values = np.outer(heights, np.exp(-(((X_NM - 520) / 35) ** 2)))
    rows = np.random.default_rng(0).normal(values, 0.001)
    spectra = [Spectrum(X_NM, row, x_unit="nm") for row in rows]
    return Dataset({"spectrum": spectra, "y": y}, index=[f"S{i}" for i in range(len(y))])


def over_decades(first=(), seed=0):
    heights = np.random.default_rng(seed).uniform(0.1, 1, 50)
    y = 10 ** (6 * heights - 4)
    y[: len(first)] = first
    return samples(heights, y)


def fitted(data, **options):
    return insplearn.fit(data, "y", recipe="pls", baselines=False, **options)


@pytest.mark.parametrize("first", [[0], [0, 0, 0], [0, -1e-4]])
def test_a_few_zeros_are_named_and_do_not_cost_the_logarithm(first):
    result, new = fitted(over_decades(first)), over_decades(seed=1)
    ratios = result.model.predict(new)["predicted"].to_numpy() / new["y"].to_numpy()
    assert ((ratios > 0.5) & (ratios < 2)).all()
    (left_out,) = [each for each in result.assumptions if each.kind == "left-out"]
    assert left_out.samples == tuple(f"S{i}" for i in range(len(first)))


def standards_with_a_blank():
    amounts = np.append(0, np.geomspace(0.003, 2, 49))
    return samples(amounts, amounts)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (over_decades([0] * 15), "15 of its 50 values are zero or below"),
        (over_decades([-20]), "it goes down to -20"),
    ],
)
def test_common_or_ordinary_zeros_stay_on_a_linear_scale(data, cause):
    found = fitted(data).targets["y"]
    assert (found.is_log, len(found.predicted)) == (False, len(data))
    assert any(cause in each.message for each in found.assumptions)


def test_a_narrow_target_or_a_chosen_linear_scale_loses_no_row():
    amounts = np.linspace(0, 1, 50)
    for result in (
        fitted(samples(amounts, amounts)),
        fitted(standards_with_a_blank()),
        fitted(over_decades([0]), target_scale="linear"),
    ):
        assert len(result.predictions) == 50
        assert not any("decades" in each.message for each in result.assumptions)
