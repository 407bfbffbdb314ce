"""Whether a shuffled score is skill, or only the likeness of samples made at about one time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from insplearn.assumptions import Assumption
from insplearn.estimator import RecipeRegressor
from insplearn.folds import Codes
from insplearn.intervals import made_positive
from insplearn.metrics import rmse
from insplearn.ordering import Order, carrying_order, sorted_by
from insplearn.spectrum import Array
from insplearn.task import MIN_SAMPLES, Task
from insplearn.validation import hold_out

__all__ = ["Drift", "check_drift"]

_BLOCKS = 5
_RECENT_ROWS = 3
_CLEARLY_LOWER = 0.6
_FOLLOWS = 2.5

Parts = list[tuple[Codes, Codes]]


@dataclass(frozen=True)
class Drift:
    """Each later block of samples, predicted from those before it in `order`."""

    order: str
    has_skill: bool
    rmse: float
    rmse_of_mean: float


def check_drift(
    estimator: RecipeRegressor, task: Task, shuffled: Array, is_log: bool
) -> tuple[Drift | None, list[Assumption]]:
    """Test a model that has skill on shuffled folds. It is refitted only if order may explain that.

    The skill is real if the model follows the changes from each sample to the next, which
    unrelated drifts do not share, or if it predicts later samples far better than order does.
    """

    def scaled(values: Array) -> Array:
        return np.log(made_positive(values, task.y.min())) if is_log else values

    y = scaled(task.y)
    order = carrying_order(task, y)
    if order is None or _beats_neighbours(y, scaled(shuffled), order.rows):
        return None, []
    if column := sorted_by(task, y, order):
        message = (
            f'"{column}" follows {order.name}, as in a series or a sorted sheet. Order alone '
            "cannot tell that from drift, so the score stands. If the samples were measured in "
            "that order, check the model on some measured in another."
        )
        return None, [Assumption("validation", message)]
    blocks = _blocks(task.groups, order)
    forward = _trainable(
        [(np.concatenate(blocks[:i]), blocks[i]) for i in range(1, len(blocks))], y
    )
    if not forward:
        return None, []
    predicted = hold_out(estimator, task, "Predicting later samples", forward).predicted
    ahead = scaled(predicted)
    has_skill = _beats_order(y, ahead, forward) or _follows_changes(y, ahead, forward)
    if not has_skill:
        # The first blocks are little to learn from, so each block gets a chance with all the rest.
        around = _trainable([(np.setdiff1d(order.rows, block), block) for block in blocks], y)
        from_rest = hold_out(estimator, task, "Holding out blocks", around).predicted
        has_skill = _follows_changes(y, scaled(from_rest), around)
    later = np.concatenate([test for _, test in forward])
    means = np.concatenate([np.full(len(test), task.y[train].mean()) for train, test in forward])
    errors = rmse(task.y[later], predicted[later]), rmse(task.y[later], means)
    drift = Drift(order.name, has_skill, *errors)
    message = (
        f'"{task.target}" drifts with {order.name}, which shuffled folds reward. Predicting later '
        f"samples from earlier ones, the RMSE is {drift.rmse:.3g}; the mean's is then "
        f"{drift.rmse_of_mean:.3g}."
    )
    return drift, [Assumption("validation", message)]


def _blocks(groups: Codes, order: Order) -> list[Codes]:
    """Runs of about equal numbers of whole groups."""
    position = pd.factorize(groups[order.rows])[0]
    block = position * _BLOCKS // (position.max() + 1)
    return [order.rows[block == each] for each in range(_BLOCKS)]


def _trainable(parts: Parts, y: Array) -> Parts:
    return [
        (train, test) for train, test in parts if len(train) >= MIN_SAMPLES and np.ptp(y[train])
    ]


def _beats_neighbours(y: Array, predicted: Array, rows: Codes) -> bool:
    """Whether errors are typically far below the best that the adjacent targets could give."""
    y, predicted = _without_repeats(y, predicted, rows)
    if len(y) < MIN_SAMPLES:
        return False
    guesses = np.array([y[:-2], y[2:], (y[:-2] + y[2:]) / 2])
    from_neighbours = np.median(np.abs(guesses - y[1:-1]).min(axis=0))
    return bool(np.median(np.abs(y - predicted)) < _CLEARLY_LOWER * from_neighbours)


def _beats_order(y: Array, predicted: Array, forward: Parts) -> bool:
    """Whether the RMSE is far below those of the earlier targets' mean, last level and trend."""
    errors = []
    for train, test in forward:
        trend = np.polynomial.Polynomial.fit(np.arange(len(train)), y[train], 1)
        guesses = predicted[test], y[train].mean(), y[train[-_RECENT_ROWS:]].mean()
        ahead = trend(len(train) + np.arange(len(test)))
        errors.append([np.sum((y[test] - guess) ** 2) for guess in (*guesses, ahead)])
    own, *rivals = np.sqrt(np.sum(errors, axis=0))
    return bool(own < _CLEARLY_LOWER * min(rivals))


def _follows_changes(y: Array, predicted: Array, parts: Parts) -> bool:
    """Whether predicted and measured steps between neighbours agree in rank, beyond chance.

    The correlation's variance is Bartlett's, since steps of noise or of smooth curves are serial.
    """
    steps = [np.diff(_without_repeats(y, predicted, test)) for _, test in parts]
    ranks = rankdata(np.concatenate(steps, axis=1), axis=1)
    count = ranks.shape[1]
    if count < 4 or not np.ptp(ranks, axis=1).all():
        return False
    a, b = (ranks - ranks.mean(axis=1, keepdims=True)) / ranks.std(axis=1, keepdims=True)
    serial = sum((a[k:] @ a[:-k]) * (b[k:] @ b[:-k]) for k in range(1, count // 5 + 1)) / count**2
    independent = count / max(1, 1 + 2 * serial)
    correlation = np.clip(a @ b / count, -0.999, 0.999)
    return bool(np.arctanh(correlation) * np.sqrt(max(independent - 3, 0)) > _FOLLOWS)


def _without_repeats(y: Array, predicted: Array, rows: Codes) -> Array:
    """Measured and predicted values, averaged over adjacent rows of one target."""
    runs = np.append(0, np.cumsum(np.diff(y[rows]) != 0))
    return np.array([np.bincount(runs, v[rows]) for v in (y, predicted)]) / np.bincount(runs)
