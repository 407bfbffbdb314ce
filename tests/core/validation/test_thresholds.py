from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import expon, norm

import insplearn
from insplearn.model.intervals import Calibration
from insplearn.tasks.task import make_task
from insplearn.validation.cross_validation import HeldOut
from insplearn.validation.thresholds import threshold_curve

N = 20_000
ZEROS, ONES, GROUPS = np.zeros(N), np.ones(N), np.arange(N)


@pytest.mark.parametrize("law", [norm(0, 2), expon(-1, 1)], ids=["normal", "skewed"])
def test_chances_follow_the_distribution_of_the_errors(law):
    calibration = Calibration.learn(law.rvs(N, random_state=0), ZEROS, ONES, GROUPS, is_log=False)
    predicted = np.linspace(-4, 4, 17)
    chances = calibration.chance_above(predicted, np.ones(17), 0.5)
    np.testing.assert_allclose(chances, law.sf(0.5 - predicted), atol=0.01)
    assert 0 < chances.min() < chances.max() < 1


def test_chances_on_a_logarithmic_scale_with_or_without_the_signs():
    measured = np.exp(norm.rvs(size=N, random_state=0))
    signed = Calibration.learn(measured, ONES, ONES, GROUPS, is_log=True)
    for calibration in (signed, replace(signed, signs=None)):
        chances = calibration.chance_above(ONES[:1], ONES[:1], np.array([-1, 1, np.e]))
        np.testing.assert_allclose(chances, [1, 0.5, norm.sf(1)], atol=0.01)


def test_errors_on_uniform_labels_are_the_analytic_ones(new_films):
    task = make_task(new_films.assign(conductivity=np.linspace(0, 1, 200)), "conductivity")
    perfect = threshold_curve(task, HeldOut(task.y, np.ones(200))).mean_errors
    expected = {"model": 0, "uniform": 1 / 3, "random_label": 1 / 3, "commoner_side": 1 / 4}
    assert perfect == pytest.approx(expected, abs=0.005)
    blind = threshold_curve(task, HeldOut(np.zeros(200), np.ones(200))).mean_errors
    assert blind["model"] == pytest.approx(1 / 4, abs=0.02)


def test_predict_above_gives_chances_that_come_true(auto_result, new_films, cli, tmp_path):
    value = new_films["conductivity"].median()
    chances = auto_result.model.predict(new_films, above=value)["probability"].to_numpy()
    is_above = new_films["conductivity"].to_numpy() > value
    assert np.mean((chances - is_above) ** 2) < 0.1
    assert abs(chances.mean() - 0.5) < 0.05
    insplearn.save_model(auto_result.model, tmp_path / "model")
    run = cli("predict", tmp_path / "model", "synthetic-films", "--above", -1000)
    assert all(row["probability"] > 0.98 for row in run.data["predictions"])
    assert cli("predict", tmp_path / "model", "synthetic-films", "--above", "nan").status == 2
