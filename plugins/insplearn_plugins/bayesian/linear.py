"""Bayesian linear regression, whose posterior has a closed form."""

from typing import Any

import numpy as np

from insplearn.data import Array
from insplearn_plugins.bayesian.base import BayesianModel, Parts

_RATIOS = 10 ** np.arange(-8, 3, 0.25)


class BayesianLinear(BayesianModel):
    """A Gaussian prior on each weight, and Gaussian noise.

    `regularisation` is the noise's variance over the prior's, for each training row. By default it
    is the best on held-out groups: the marginal likelihood overfits where errors have heavy tails.
    """

    sees_curvatures = False

    def __init__(
        self,
        regularisation: float | None = None,
        points: int = 256,
        trials: int = 0,
        random_state: int | None = None,
    ) -> None:
        self.regularisation = regularisation
        self.points = points
        self.trials = trials
        self.random_state = random_state

    def _learn(self, table: Array, y: Array, parts: Parts, settings: dict[str, Any]) -> float:
        ratios = np.atleast_1d(settings["regularisation"] or _RATIOS)
        errors = np.zeros(len(ratios))
        for train, test in parts:
            weights = _posteriors(table[train], y[train], ratios)[0]
            errors += np.sum((weights @ table[test].T - y[test]) ** 2, axis=1) / len(y)
        (self.weights_,), (precisions,), directions = _posteriors(
            table, y, ratios[[errors.argmin()]]
        )
        self.noise_ = float(np.sqrt(max(y @ (y - table @ self.weights_), 1e-12) / len(y)))
        # The symmetric root of the covariance does not hang on the eigenvectors' signs.
        self.root_ = (directions * self.noise_ / np.sqrt(precisions)) @ directions.T
        return float(errors.min())

    def _draws(self, table: Array) -> tuple[Array, Array]:
        means = (self.weights_ + self._normals(len(self.weights_)) @ self.root_) @ table.T
        return means, np.full_like(means, self.noise_)

    def _at_means(self, table: Array) -> Array:
        return table @ self.weights_


def _posteriors(table: Array, y: Array, ratios: Array) -> tuple[Array, Array, Array]:
    """For each ratio, the mean weights and the precisions times the noise; then their axes."""
    variances, directions = np.linalg.eigh(table.T @ table)
    precisions = np.maximum(variances, 0) + len(y) * ratios[:, None]
    return (y @ table @ directions / precisions) @ directions.T, precisions, directions
