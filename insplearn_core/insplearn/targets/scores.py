"""Scores of predictions, their spread, and whether they beat the mean."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import kendalltau

from insplearn.data.folds import Codes
from insplearn.data.spectrum import Array

_RESAMPLES = 200
_MIN_GROUPS_TO_RESAMPLE = 5
_SKILL_CONFIDENCE = 0.975
_SKILL_MARGIN = 0.02


@dataclass(frozen=True)
class Scores:
    """Kendall's tau and Pearson's r are NaN where either side is constant."""

    rmse: float
    mae: float
    r2: float
    kendall: float
    pearson: float


def rmse(measured: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean((measured - predicted) ** 2)))


def score(measured: Array, predicted: Array) -> Scores:
    """RMSE, MAE, R², Kendall's τ and Pearson's r; NaN where constant values leave none."""
    error = rmse(measured, predicted)
    varies = np.ptp(measured) > 0
    both_vary = varies and np.ptp(predicted) > 0
    return Scores(
        rmse=error,
        mae=float(np.mean(np.abs(measured - predicted))),
        r2=float(1 - error**2 / np.var(measured)) if varies else np.nan,
        kendall=float(kendalltau(measured, predicted).statistic) if both_vary else np.nan,
        pearson=float(np.corrcoef(measured, predicted)[0, 1]) if both_vary else np.nan,
    )


def score_spread(measured: Array, predicted: Array, groups: Codes) -> Scores:
    """Each score's standard deviation when whole groups are drawn again with replacement."""
    draws = [np.repeat(np.arange(len(groups)), counts) for counts in _bootstrap_counts(groups)]
    table = np.ma.masked_invalid(
        [[*vars(score(measured[r], predicted[r])).values()] for r in draws]
    )
    return Scores(*table.std(axis=0).filled(np.nan).tolist())


def beats(measured: Array, predicted: Array, rival: Array, groups: Codes) -> bool:
    """Whether the RMSE is 2% below the rival's, and lower in 97.5% of bootstrap draws of groups."""
    gains = (measured - rival) ** 2 - (measured - predicted) ** 2
    is_steady = np.mean(_bootstrap_counts(groups) @ gains > 0) >= _SKILL_CONFIDENCE
    is_clear = rmse(measured, predicted) <= (1 - _SKILL_MARGIN) * rmse(measured, rival)
    return bool(is_steady and is_clear)


def _bootstrap_counts(groups: Codes) -> Codes:
    labels, codes = np.unique(groups, return_inverse=True)
    if len(labels) < _MIN_GROUPS_TO_RESAMPLE:
        codes = np.arange(len(groups))
    n_units = codes.max() + 1
    chances = np.full(n_units, 1 / n_units)
    return np.random.default_rng(0).multinomial(n_units, chances, size=_RESAMPLES)[:, codes]
