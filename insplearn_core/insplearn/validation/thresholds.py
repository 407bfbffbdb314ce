"""How often a model puts a sample on the wrong side of a threshold, beside naive guesses."""

from dataclasses import dataclass

import numpy as np

from insplearn.data.spectrum import Array
from insplearn.tasks.task import Task
from insplearn.validation.cross_validation import HeldOut, fold_calibrations

GUESSES = {
    "uniform": "a uniform guess",
    "random_label": "a random label",
    "commoner_side": "always the commoner side",
}
_THRESHOLDS = 100


@dataclass(frozen=True)
class ThresholdCurve:
    """The share of wrong answers at each threshold, for "model" and for each of `GUESSES`."""

    thresholds: Array
    errors: dict[str, Array]

    @property
    def mean_errors(self) -> dict[str, float]:
        return {name: float(errors.mean()) for name, errors in self.errors.items()}


def threshold_curve(task: Task, held: HeldOut, thresholds: Array | None = None) -> ThresholdCurve:
    """The model answers "above" where that has a chance over a half.

    By default the thresholds are evenly spaced over the labels' range. The first two guesses are
    those of Roch et al., as expected values. The third is the best answer that needs no spectrum.
    """
    low, span = task.y.min(), np.ptp(task.y)
    if thresholds is None:
        thresholds = low + span * (np.arange(_THRESHOLDS) + 0.5) / _THRESHOLDS
    is_above = task.y > thresholds[:, None]
    answers = np.empty_like(is_above)
    for rows, calibration in fold_calibrations(task, held):
        chances = calibration.chance_above(
            held.predicted[rows], held.spread[rows], thresholds[:, None]
        )
        answers[:, rows] = chances > 0.5
    share = is_above.mean(axis=1)
    says_above = {
        "uniform": 1 - (thresholds - low) / span,
        "random_label": share,
        "commoner_side": share > 0.5,
    }
    errors = {name: share * (1 - p) + (1 - share) * p for name, p in says_above.items()}
    return ThresholdCurve(thresholds, {"model": np.mean(answers != is_above, axis=1)} | errors)
