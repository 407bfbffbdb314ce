import numpy as np
import pytest

from insplearn.model.intervals import Calibration
from insplearn.targets.scores import beats, score


def test_the_width_is_the_conformal_order_statistic():
    errors = np.arange(1.0, 20)
    calibration = Calibration.learn(errors, np.zeros(19), np.ones(19), np.arange(19), False)
    # The ⌈0.9 (19 + 1)⌉ = 18th smallest error.
    assert calibration.bounds(np.zeros(1), np.ones(1), 0.9)[1] == pytest.approx(18)
    assert calibration.supports(0.95)
    assert not calibration.supports(0.96)


def test_identical_replicates_count_as_one_sample():
    errors = np.repeat(np.arange(1.0, 11), 5)
    calibration = Calibration.learn(errors, 0 * errors, 0 * errors, errors.astype(int), False)
    assert calibration.effective_size == pytest.approx(10)


def test_intervals_cover_and_widen_with_the_spread():
    rng = np.random.default_rng(0)
    spread = rng.uniform(0.2, 3, 6000)
    y, zero = rng.normal(0, spread), np.zeros(3000)
    calibration = Calibration.learn(y[:3000], zero, spread[:3000], np.arange(3000), False)
    lower, upper = calibration.bounds(zero, spread[3000:], 0.9)
    assert np.mean((lower <= y[3000:]) & (y[3000:] <= upper)) == pytest.approx(0.9, abs=0.025)
    assert np.corrcoef(upper, spread[3000:])[0, 1] > 0.99


def test_scores_match_a_worked_case():
    found = score(np.array([1.0, 2, 3, 4]), np.array([1.0, 3, 2, 4]))
    assert [*vars(found).values()] == pytest.approx([0.5**0.5, 0.5, 0.6, 2 / 3, 0.8])


def test_a_guess_seldom_beats_the_mean():
    rng = np.random.default_rng(0)
    draws = [(rng.normal(size=40), 0.3 * rng.normal(size=40)) for _ in range(200)]
    assert sum(beats(y, guess, 0 * y, np.arange(40)) for y, guess in draws) <= 4
    assert all(beats(y, y + guess, 0 * y, np.arange(40)) for y, guess in draws)
