import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from insplearn_plugins.campaign.goals import Acquisition, Goal, log_expected_excess
from insplearn_plugins.campaign.response import Scale, evidence_from
from insplearn_plugins.campaign.surrogate import Kernel, Posterior, negative_log_likelihood

RNG = np.random.default_rng(0)
X, NEW, Y, DOUBT = RNG.random((15, 2)), RNG.random((6, 2)), RNG.normal(size=15), RNG.random(15)
KERNEL = Kernel(np.array([0.3, 0.8]), 1.5, 0.05)


def stock(x, y, noise):
    kernel = 1.5 * Matern([0.3, 0.8], nu=2.5) + ConstantKernel(1)
    return GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(x, y)


def test_the_posterior_equals_scikit_learns_before_and_after_expecting_a_row():
    posterior = Posterior(KERNEL, X, Y, DOUBT, spare=1)
    mean, deviation = stock(X, Y, 0.05 + DOUBT).predict(NEW, return_std=True)
    assert np.allclose(posterior.predict(NEW), [mean, deviation**2])
    posterior.expect(NEW[0])
    longer = stock(np.vstack([X, NEW[0]]), [*Y, mean[0]], np.append(0.05 + DOUBT, 1e-4))
    mean, deviation = longer.predict(NEW, return_std=True)
    assert np.allclose(posterior.predict(NEW), [mean, deviation**2])


def test_the_likelihood_equals_scikit_learns_and_its_slopes_are_right():
    logs, squares = np.log([0.3, 0.8, 1.5, 0.05]), ((X[:, None] - X) ** 2).reshape(-1, 2).T

    def part(k):
        return lambda at: negative_log_likelihood(at, squares, Y, DOUBT)[k]

    expected = -stock(X, Y, 0.05 + DOUBT).log_marginal_likelihood() - 7.5 * np.log(2 * np.pi)
    assert part(0)(logs) == pytest.approx(expected)
    assert check_grad(part(0), part(1), logs) < 1e-4


@pytest.mark.parametrize("goal", [Goal(1), Goal(-1), Goal(value=0.7)])
def test_acquisitions_equal_their_definitions(goal):
    merits = goal.merit(norm(0.3, 0.5).ppf((np.arange(100_000) + 0.5) / 100_000))
    moments = np.array([0.3]), np.array([0.25])
    improvement = np.exp(Acquisition(goal, "ei", 2).score(*moments, -0.2))
    assert improvement == pytest.approx(np.maximum(merits + 0.2, 0).mean(), rel=1e-3)
    bound = Acquisition(goal, "ucb", 2).score(*moments, -0.2)
    assert bound == pytest.approx(merits.mean() + 2 * merits.std(), abs=1e-3)


def test_hopeless_improvements_are_still_ranked():
    scores = log_expected_excess(np.array([-5000.0, -500, -50, 0, 50]), np.ones(5))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_a_shrunken_prediction_is_turned_back_into_its_evidence():
    # A reading of 2 with variance 1, under a prior N(0, 1), gives the prediction N(1, 1/2).
    reach = norm.ppf(0.95) * np.sqrt(0.5)
    estimates = np.array([[1, 0, np.nan], [1 - reach, -3, np.nan], [1 + reach, 3, np.nan]])
    values, variances = evidence_from(Scale(False, 0, 1), estimates)
    assert values[0] == pytest.approx(2)
    assert variances == pytest.approx([1, np.inf, np.inf])
