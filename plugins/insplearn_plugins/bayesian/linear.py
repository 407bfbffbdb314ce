"""Bayesian linear regression, whose posterior has a closed form."""

from typing import Any

import numpy as np

from insplearn.spectrum import Array
from insplearn_plugins.bayesian.base import BayesianModel, Parts

_RATIOS = 10 ** np.arange(-9, 3, 0.1)


class BayesianLinear(BayesianModel):
    """A Gaussian prior on each weight, and Gaussian noise.

    `regularisation` is the noise's variance over the prior's, for each training row. By default it
    is the one of greatest marginal likelihood.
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
        errors = []
        for train, test in parts:
            self._solve(table[train], y[train], settings["regularisation"])
            errors.append(np.mean((y[test] - self._at_means(table[test])) ** 2))
        self._solve(table, y, settings["regularisation"])
        return float(np.mean(errors))

    def _solve(self, table: Array, y: Array, regularisation: float | None) -> None:
        variances, directions = np.linalg.eigh(table.T @ table)
        moments = y @ table @ directions
        ratios = len(y) * (_RATIOS if regularisation is None else np.array([regularisation]))
        precisions = np.maximum(variances, 0) + ratios[:, None]
        noises = np.maximum(y @ y - np.sum(moments**2 / precisions, axis=1), 1e-12) / len(y)
        best = np.argmin(len(y) * np.log(noises) + np.log(precisions / ratios[:, None]).sum(axis=1))
        self.noise_ = float(np.sqrt(noises[best]))
        self.weights_ = directions @ (moments / precisions[best])
        # The symmetric root of the covariance does not hang on the eigenvectors' signs.
        self.root_ = (directions * self.noise_ / np.sqrt(precisions[best])) @ directions.T

    def _draws(self, table: Array) -> tuple[Array, Array]:
        means = (self.weights_ + self._normals(len(self.weights_)) @ self.root_) @ table.T
        return means, np.full_like(means, self.noise_)

    def _at_means(self, table: Array) -> Array:
        return table @ self.weights_
