"""Nested cross-validation: the whole recipe is fitted again for each fold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from insplearn.data.dataset import Dataset, Role
from insplearn.data.folds import Codes, splits
from insplearn.data.spectrum import Array, Spectrum
from insplearn.grid import Grid
from insplearn.model.intervals import Calibration
from insplearn.progress import track
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.recipe import recipe_for
from insplearn.registry.components import RecipeRole
from insplearn.tasks.task import Task


@dataclass(frozen=True)
class HeldOut:
    """Each row's prediction by a model that never saw it, or NaN if it was never held out."""

    predicted: Array
    spread: Array


def hold_out(
    estimator: RecipeRegressor,
    task: Task,
    description: str = "Cross-validating",
    parts: Iterable[tuple[Codes, Codes]] | None = None,
) -> HeldOut:
    """Fit on the training rows of each part, by default the task's folds, and predict the rest."""
    parts = list(splits(task.folds) if parts is None else parts)
    predicted, spread = np.full((2, len(task.y)), np.nan)
    with track(description, len(parts)) as advance:
        for train, test in parts:
            model = fit_part(estimator, task, train, test)
            predicted[test], spread[test] = model.predict(task.data.iloc[test], return_std=True)
            advance()
    return HeldOut(predicted, spread)


def fit_part(estimator: RecipeRegressor, task: Task, train: Codes, test: Codes) -> RecipeRegressor:
    """A fresh copy of the estimator, fitted on the rows `train` and able to predict `test`."""
    training, y = task.training(train)
    return clone(estimator).fit(_covering(training, task.data.iloc[test]), y)


def fold_calibrations(task: Task, held: HeldOut) -> Iterator[tuple[Codes, Calibration]]:
    """Each fold's rows, with a calibration on the errors of the other folds."""
    for others, fold in splits(task.folds):
        predicted, spread = held.predicted[others], held.spread[others]
        yield (
            fold,
            Calibration.learn(
                task.y[others], predicted, spread, task.groups[others], task.kind.is_log
            ),
        )


def held_out_bounds(task: Task, held: HeldOut, coverage: float) -> Array:
    """Lower and upper bounds, for which no row's own error was seen."""
    bounds = np.empty((2, len(task.y)))
    for fold, calibration in fold_calibrations(task, held):
        bounds[:, fold] = calibration.bounds(held.predicted[fold], held.spread[fold], coverage)
    return bounds


# By their keys in the JSON.
_BASELINES: dict[str, tuple[Role, RecipeRole]] = {
    "conditions": ("condition", "conditions-baseline"),
    "pls": ("channel", "spectra-baseline"),
}


def baseline_predictions(task: Task, seed: int) -> dict[str, Array]:
    """The mean, the conditions alone and PLS, on the task's folds, where they apply and exist."""
    predictions = {"mean": task.naive_predictions}
    for name, (inputs, role) in _BASELINES.items():
        if task.data.having(inputs) and (recipe := recipe_for(role)):
            estimator = recipe.build(seed)
            predictions[name] = hold_out(estimator, task, f"Baseline: {name}").predicted
    return predictions


def _covering(training: Dataset, new: Dataset) -> Dataset:
    """The training rows, cut to the range of the new ones where those are shorter.

    A model refuses a spectrum that does not cover its range. Its user would then train on the
    shorter range, and so does each fold. Only the new spectra's end points are looked at.
    """
    for channel in training.having("channel"):
        if len({(s.x[0], s.x[-1], s.x_unit) for s in [*training[channel], *new[channel]]}) == 1:
            continue
        convention = Inputs().fit(training[[channel]]).conventions_[channel]
        old, fresh = ([convention.apply(s) for s in part[channel]] for part in (training, new))
        grid = Grid.shared_by(old)
        low, high = max(s.x[0] for s in fresh), min(s.x[-1] for s in fresh)
        if low > grid.low or high < grid.high:
            Grid.shared_by(old + fresh)  # Names the two files, if nothing is left.
            training = training.assign(**{channel: _cut(old, low, high)})
    return training


def _cut(spectra: Sequence[Spectrum], low: float, high: float) -> list[Spectrum]:
    masks = [(spectrum.x >= low) & (spectrum.x <= high) for spectrum in spectra]
    return [s.replace(x=s.x[mask], y=s.y[mask]) for s, mask in zip(spectra, masks, strict=True)]
