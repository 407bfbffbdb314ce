"""The response of the target to the conditions, from measured and from estimated results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from insplearn import InputError
from insplearn.data import Array, suits_logarithm
from insplearn_plugins.campaign.goals import Goal
from insplearn_plugins.campaign.history import History
from insplearn_plugins.campaign.space import Space
from insplearn_plugins.campaign.surrogate import Kernel, Posterior

TargetScale: TypeAlias = Literal["auto", "linear", "log"]

COVERAGE = 0.9
# A search picks where the model is weakest. In simulations, bounds needed this much more room.
_SELECTION_ALLOWANCE = 1.25
# An estimate that explains less of the target's variance than this says nothing of its film.
_LEAST_EXPLAINED = 0.05


@dataclass(frozen=True)
class Scale:
    """Standardises the target, or its logarithm."""

    is_log: bool
    centre: float
    spread: float

    @classmethod
    def learn(cls, y: Array, goal: Goal, wanted: TargetScale) -> "Scale":
        """Left to itself, it takes logarithms of a target that is spread over decades."""
        is_positive = y.min() > 0 and (goal.value is None or goal.value > 0)
        if wanted == "log" and not is_positive:
            raise InputError("--target-scale log needs results, and a goal, above 0.")
        is_log = bool(is_positive and suits_logarithm(y)) if wanted == "auto" else wanted == "log"
        values = np.log(y) if is_log else y
        return cls(is_log, float(values.mean()), float(values.std(ddof=1)))

    def forward(self, y: Array) -> Array:
        return ((np.log(y) if self.is_log else y) - self.centre) / self.spread

    def back(self, standard: Array) -> Array:
        values = self.centre + self.spread * standard
        return np.exp(values) if self.is_log else values


class Response:
    """A Gaussian process on the rows that `is_known`: the measured, and the usefully estimated."""

    def __init__(self, space: Space, history: History, goal: Goal, scale: TargetScale) -> None:
        self.space, measured = space, history.is_measured
        self.scale = Scale.learn(history.y[measured], goal, scale)
        value = None if goal.value is None else float(self.scale.forward(np.array(goal.value)))
        self.goal = Goal(goal.sign, value)
        y, doubt = evidence_from(self.scale, history.estimates)
        y[measured], doubt[measured] = self.scale.forward(history.y[measured]), 0
        self.is_known = known = np.isfinite(doubt)
        self.known_rows = history.rows[known]
        self._data = space.encoded(self.known_rows), y[known], doubt[known]
        self.kernel = Kernel.learn(*self._data, space.owners)

    def posterior(self, spare: int = 0) -> Posterior:
        return Posterior(self.kernel, *self._data, spare)

    def predict(self, rows: Array) -> Array:
        """Three rows: the prediction, and approximate 90% bounds of what one film would measure."""
        posterior, multiple = self._calibrated
        mean, variance = posterior.predict(self.space.encoded(rows))
        reach = multiple * np.sqrt(variance + self.kernel.noise)
        return self.scale.back(np.array([mean, mean - reach, mean + reach]))

    @cached_property
    def _calibrated(self) -> tuple[Posterior, float]:
        """Suggestions lie among the best rows, so those rows' left-out errors set the width."""
        posterior, y = self.posterior(), self._data[1]
        best = np.argsort(-self.goal.merit(y))[: max(5, len(y) // 4)]
        error = np.sqrt(np.mean(posterior.left_out_scores()[best] ** 2))
        of_best, of_all = stdtrit([len(best), len(y) - 1], (1 + COVERAGE) / 2)
        return posterior, _SELECTION_ALLOWANCE * float(max(error * of_best, of_all))


def evidence_from(scale: Scale, estimates: Array) -> tuple[Array, Array]:
    """What predictions with 90% bounds are worth as measurements: a value, and its variance.

    A prediction N(m, s²) has been drawn towards the targets' own N(0, 1). Dividing that out leaves
    what the spectrum itself says, N(m / (1 − s²), s² / (1 − s²)), taking both to be normal.
    """
    predicted, lower, upper = estimates
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = scale.forward(predicted)
        above = scale.forward(upper) - mean
        reach = np.where(lower > 0 if scale.is_log else True, mean - scale.forward(lower), above)
        variance = ((reach + above) / 2 / ndtri((1 + COVERAGE) / 2)) ** 2
        is_useful = variance < 1 - _LEAST_EXPLAINED
        return mean / (1 - variance), np.where(is_useful, variance / (1 - variance), np.inf)
