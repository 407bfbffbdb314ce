"""Whether a shuffled score is skill, or only the likeness of samples made at about one time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata

from insplearn.data.assumptions import Assumption
from insplearn.data.folds import Codes
from insplearn.data.spectrum import Array
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.tasks.ordering import Order, carrying_order, sorted_by
from insplearn.tasks.task import MIN_SAMPLES, Task
from insplearn.validation.cross_validation import hold_out

_BLOCKS = 5
_NEAREST_ROWS = 3
_CLEARLY_LOWER = 0.6
_FOLLOWS = 2.7
_JUMP = 5

Parts = list[tuple[Codes, Codes]]


@dataclass(frozen=True)
class Drift:
    """Each later block of samples, predicted from those before it in `order`."""

    order: str
    has_skill: bool
    rmse: float
    rmse_of_mean: float


def check_drift(
    estimator: RecipeRegressor, task: Task, shuffled: Array
) -> tuple[Drift | None, list[Assumption]]:
    """Test a model that has skill on shuffled folds. It is refitted only if order may explain that.

    The skill is real if the model follows the changes from each sample to the next, which
    unrelated drifts do not share, or if it predicts later samples far better than order does.
    """
    scaled = task.kind.on_scale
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

    def is_real(predicted: Array, parts: Parts) -> bool:
        held = scaled(predicted)
        return _beats_order(y, held, order, parts) or _follows_changes(y, held, parts)

    blocks = _blocks(task.groups, order)
    forward = _trainable(
        [(np.concatenate(blocks[:i]), blocks[i]) for i in range(1, len(blocks))], y
    )
    if not forward:
        return None, []
    predicted = hold_out(estimator, task, "Predicting later samples", forward).predicted
    has_skill = is_real(predicted, forward)
    if not has_skill:
        # The first blocks are little to learn from, so each block gets a chance with all the rest.
        around = _trainable([(order.rows[~np.isin(order.rows, b)], b) for b in blocks], y)
        has_skill = is_real(
            hold_out(estimator, task, "Holding out blocks", around).predicted, around
        )
    later = np.concatenate([test for _, test in forward])
    means = np.concatenate([np.full(len(test), task.y[train].mean()) for train, test in forward])
    errors = [task.kind.error(task.y[later], each) for each in (predicted[later], means)]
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


def _beats_order(y: Array, predicted: Array, order: Order, parts: Parts) -> bool:
    """Whether the RMSE is far below those of the known targets' mean, trend and nearest levels."""
    position, errors = np.argsort(order.rows), []
    for train, test in parts:
        known, asked = position[train], position[test]
        trend = np.polynomial.Polynomial.fit(known, y[train], 1)
        nearest = np.interp(asked, known, uniform_filter1d(y[train], _NEAREST_ROWS))
        guesses = predicted[test], y[train].mean(), trend(asked), nearest
        errors.append([np.sum((y[test] - guess) ** 2) for guess in guesses])
    own, *rivals = np.sqrt(np.sum(errors, axis=0))
    return bool(own < _CLEARLY_LOWER * min(rivals))


def _follows_changes(y: Array, predicted: Array, parts: Parts) -> bool:
    """Whether predicted and measured steps between neighbours agree in rank, beyond chance.

    A step is what the sample before does not foretell: a plain difference in a walk, and nearly
    the whole value under a weak drift. The correlation's variance is Bartlett's, for serial data.
    """
    runs = [_without_repeats(y, predicted, test) for _, test in parts]
    runs = [run for run in runs if run.shape[1] > 2]
    if sum(run.shape[1] - 1 for run in runs) < MIN_SAMPLES:
        return False
    memory = 1 - np.mean(np.hstack([np.diff(run[0]) for run in runs]) ** 2) / (2 * np.var(y))
    changes = [run[:, 1:] - max(memory, 0) * run[:, :-1] for run in runs]
    steps = np.hstack([each - np.median(each, axis=1, keepdims=True) for each in changes])
    # A new batch makes the target and the spectra jump at once, related or not.
    is_jump = np.abs(steps[0]) > _JUMP * np.median(np.abs(steps[0]))
    ranks = rankdata(steps[:, ~is_jump], axis=1)
    count = ranks.shape[1]
    if not np.ptp(ranks, axis=1).all():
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
