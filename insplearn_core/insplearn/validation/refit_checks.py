"""Checks beyond the score: more samples, a new batch, a simpler model, and doubtful labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from insplearn.data.dataset import joined_codes
from insplearn.data.folds import Codes, consecutive_folds, random_folds, splits
from insplearn.data.labels import meant_labels
from insplearn.data.spectrum import Array
from insplearn.model.intervals import scaled_errors
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.runtime.errors import InputError, choose
from insplearn.tasks.task import MIN_SAMPLES, Task
from insplearn.validation.cross_validation import hold_out

_CURVE_SHARES = (0.25, 0.5)
_WORTHWHILE_GAIN = 0.05
_DEFAULT_BLOCKS = 4
_MAX_BATCH_FOLDS = 10
_FAR_SIGMAS = 3.5
_STRAY_DECADES = 2.5


@dataclass(frozen=True)
class LearningCurve:
    samples: list[float]
    rmse: list[float]

    @property
    def gain_from_last_doubling(self) -> float:
        return 1 - self.rmse[-1] / self.rmse[-2] if self.rmse[-2] else 0.0

    @property
    def more_would_help(self) -> bool:
        return self.gain_from_last_doubling >= _WORTHWHILE_GAIN


@dataclass(frozen=True)
class BatchScore:
    batches: str
    rmse: float
    rmse_of_mean: float


def learning_curve(
    estimator: RecipeRegressor, task: Task, full_rmse: float, seed: int
) -> LearningCurve | None:
    """The same held-out folds, predicted from a quarter and a half of the training groups."""
    samples, errors = [], []
    for parts in filter(None, (smaller_parts(task, share, seed) for share in _CURVE_SHARES)):
        samples.append(float(np.mean([len(train) for train, _ in parts])))
        errors.append(task.error(hold_out(estimator, task, "Learning curve", parts).predicted))
    full_size = float(np.mean([len(train) for train, _ in splits(task.folds)]))
    return LearningCurve([*samples, full_size], [*errors, full_rmse]) if samples else None


def smaller_parts(task: Task, share: float, seed: int) -> list[tuple[Codes, Codes]]:
    """The folds with a share of their training groups. None, if that is too few or all of them."""
    rank_of_row = np.random.default_rng(seed).permutation(task.groups.max() + 1)[task.groups]
    parts, left_out = [], 0
    for train, test in splits(task.folds):
        ranks = np.unique(rank_of_row[train])
        is_kept = rank_of_row[train] <= ranks[max(round(share * len(ranks)) - 1, 0)]
        parts.append((train[is_kept], test))
        left_out += np.sum(~is_kept)
    return parts if left_out and min(len(train) for train, _ in parts) >= MIN_SAMPLES else []


def batch_folds(task: Task, batch: str | int | None) -> tuple[Codes, str] | None:
    """Batches from a column, or blocks of so many rows, or else quarters of the sheet."""
    if isinstance(batch, str) and not (batch.isdigit() and batch not in task.data.columns):
        column = choose(batch, map(str, task.data.columns), "column")
        linked = joined_codes([task.groups, meant_labels(task.data[column])[0]])
        batches, description = linked, f'the values of "{column}"'
    else:
        rows = len(task.y) / _DEFAULT_BLOCKS if batch is None else max(int(batch), 1)
        batches = consecutive_folds(task.groups, rows)
        description = f"blocks of about {rows:.0f} consecutive rows"
    if len(task.y) - np.bincount(batches).max() >= MIN_SAMPLES:
        return random_folds(batches, _MAX_BATCH_FOLDS, 0), description
    if batch is None:
        return None
    raise InputError(f"With --batch {batch}, one batch holds nearly every sample.")


def batch_score(estimator: RecipeRegressor, task: Task, folds: Codes, batches: str) -> BatchScore:
    predicted = hold_out(estimator, task, "Holding out batches", splits(folds)).predicted
    return BatchScore(
        batches, task.error(predicted), task.error(task.kind.naive_predictions(task.y, folds))
    )


def doubtful_labels(task: Task, predicted: Array, spread: Array) -> pd.DataFrame:
    """Samples that are far from their held-out prediction, or decades from all the rest."""
    y = task.y
    residuals, _ = scaled_errors(y, predicted, spread, task.kind.smallest)
    # The bad labels themselves must not set the scale, but ordinary heavy tails should.
    capped = np.minimum(np.abs(residuals), np.quantile(np.abs(residuals), 0.95))
    sigmas = np.abs(residuals) / (np.sqrt(np.mean(capped**2)) or np.inf)
    # Normal errors would put a sample this far out in one data set of ten.
    is_far = sigmas > max(_FAR_SIGMAS, norm.isf(0.05 / len(y)))
    reasons = np.where(is_far, [f"{s:.1f} typical errors from its prediction" for s in sigmas], "")
    reasons = reasons.astype(object)
    if y.min() > 0:
        low, high = np.quantile(np.log10(y), [0.05, 0.95])
        gaps = np.maximum(low - np.log10(y), np.log10(y) - high)
        for row in np.flatnonzero(gaps > max(_STRAY_DECADES, high - low)):
            reasons[row] = f"{gaps[row]:.0f} orders of magnitude from the other labels"
            sigmas[row] = np.inf
    rows = [row for row in np.argsort(-sigmas, kind="stable") if reasons[row]]
    columns = {"sample": task.data.index, "measured": y, "predicted": predicted, "reason": reasons}
    table = pd.DataFrame(columns).iloc[rows].reset_index(drop=True)
    if sheet_rows := task.data.provenance.get("rows"):
        table.insert(1, "row", table["sample"].map(sheet_rows))
    return table
