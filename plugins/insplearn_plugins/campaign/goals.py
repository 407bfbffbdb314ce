"""What a campaign is after, and how much an experiment promises towards it."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import erfcx, ndtr

from insplearn import InputError
from insplearn.data import Array
from insplearn.sheets import parse_number

Method: TypeAlias = Literal["ucb", "ei"]

_DIRECTIONS = {
    stem + ending: sign
    for stem, sign in (("max", 1), ("min", -1))
    for ending in ("", "imise", "imize", "imum")
}
# In standard deviations of the target. Once a value is hit, improving on it means hitting it again.
_CLOSE_ENOUGH = 0.05


@dataclass(frozen=True)
class Goal:
    """To go as far as possible in the direction of `sign`, or else to hit `value`."""

    sign: int = 1
    value: float | None = None

    @classmethod
    def of(cls, goal: "str | float | Goal") -> "Goal":
        if isinstance(goal, Goal):
            return goal
        text = str(goal).strip().lower()
        if text in _DIRECTIONS:
            return cls(_DIRECTIONS[text])
        if "," in text or (value := parse_number(text)) is None:
            raise InputError(f'--goal is max, min, or a number to hit such as 2.5, not "{goal}".')
        return cls(value=value)

    def __str__(self) -> str:
        if self.value is not None:
            return f"closest to {self.value:g}"
        return "highest" if self.sign > 0 else "lowest"

    def merit(self, y: Array) -> Array:
        """Higher is better."""
        return self.sign * y if self.value is None else -np.abs(y - self.value)

    def merit_range(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The worst and the best merit within each interval."""
        ends = self.merit(np.array([lower, upper]))
        if self.value is None:
            return ends.min(axis=0), ends.max(axis=0)
        return ends.min(axis=0), self.merit(np.clip(self.value, lower, upper))


@dataclass(frozen=True)
class Acquisition:
    """Scores experiments from their mean and variance, for a standardised target."""

    goal: Goal
    method: Method
    explore: float

    def __post_init__(self) -> None:
        if self.method not in ("ucb", "ei") or not 0 <= self.explore < math.inf:
            raise InputError("--acquisition is ucb or ei, and --explore a number of 0 or more.")

    def score(self, mean: Array, variance: Array, best_merit: float) -> Array:
        """The merit's upper confidence bound, or the logarithm of its expected improvement."""
        merit, deviation = self.goal.merit(mean), np.sqrt(variance)
        if self.method == "ucb":
            if self.goal.value is not None:
                merit, deviation = _folded(merit, deviation)
            return merit + self.explore * deviation
        if self.goal.value is None:
            return log_expected_excess(merit - best_merit, deviation)
        # The gain is a triangle about the value, which is the sum of three ramps.
        reach = max(-best_merit, _CLOSE_ENOUGH)
        near, peak, far = (log_expected_excess(merit + k * reach, deviation) for k in (1, 0, -1))
        return near + np.log(np.maximum(1 - 2 * np.exp(peak - near) + np.exp(far - near), 1e-300))

    def total(self, scores: Array) -> float:
        """The worth of a whole batch."""
        return float(scores.sum() if self.method == "ucb" else np.logaddexp.reduce(scores))


def log_expected_excess(mean: Array, deviation: Array) -> Array:
    """log E[max(0, Y)] for a normal Y, without underflow far below zero."""
    z = np.maximum(mean / deviation, -1e5)
    size, log_density = np.minimum(np.abs(z), 1e5), -z * z / 2 - math.log(2 * math.pi) / 2
    tail = log_density + np.log1p(-size * math.sqrt(math.pi / 2) * erfcx(size / math.sqrt(2)))
    above = np.log(np.maximum(z, 0) + np.exp(tail) + 1e-300)
    return np.log(deviation) + np.where(z > 0, above, tail)


def _folded(merit: Array, deviation: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of −|Y − value|."""
    z = merit / deviation
    distance = deviation * math.sqrt(2 / math.pi) * np.exp(-z * z / 2) - merit * (1 - 2 * ndtr(z))
    return -distance, np.sqrt(np.maximum(merit**2 + deviation**2 - distance**2, 0))
