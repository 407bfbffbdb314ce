"""From a data set to a validated model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from insplearn.checking.findings import faults_of
from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import numbers_of
from insplearn.data.spectrum import Array
from insplearn.fitting.result import Result
from insplearn.loading import Data, dataset_of
from insplearn.model.fitted import Model, TargetModel, train
from insplearn.model.intervals import DEFAULT_COVERAGE, Calibration, check_coverage
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.recipe import DEFAULT_RECIPE, Recipe, load_recipe, recipe_for
from insplearn.runtime.errors import InputError, choose
from insplearn.sheets.dataset_numbers import numbers_in
from insplearn.tasks.simulated_rows import with_simulated
from insplearn.tasks.task import Task, assign_roles, make_task
from insplearn.validation import refit_checks as checks
from insplearn.validation.cross_validation import (
    baseline_predictions,
    held_out_bounds,
    hold_out,
)
from insplearn.validation.drift import check_drift
from insplearn.validation.evaluation import Evaluation
from insplearn.validation.stray_zeros import without_stray_zeros
from insplearn.validation.thresholds import threshold_curve


def fit(
    data: Data,
    target: str | Sequence[str] | None = None,
    *,
    conditions: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    simulated: Data | None = None,
    recipe: str | os.PathLike[str] | Mapping[str, Any] | Recipe = DEFAULT_RECIPE,
    group: str | None = None,
    folds: str | None = None,
    n_folds: int = 5,
    batch: str | int | None = None,
    expert: Sequence[str] = (),
    extras: bool | None = None,
    baselines: bool = True,
    target_scale: str | None = None,
    coverage: float = DEFAULT_COVERAGE,
    seed: int = 0,
) -> Result:
    """Cross-validate a recipe beside three baselines, then fit it on all the samples.

    `folds` and `batch` name columns; `batch` may also be a number of consecutive rows. `expert`
    names columns to set beside the found features. `extras` adds a learning curve, held-out
    batches and the compact model; by default the recipe decides. Without `baselines`, the mean
    is the only one. `simulated` samples are trained on too, but never scored.
    """
    check_coverage(coverage)
    chosen = load_recipe(recipe)
    if target_scale is not None:
        chosen = load_recipe(chosen.model_dump() | {"target_scale": target_scale})
    estimator = chosen.build(seed)
    data = dataset_of(data, conditions=conditions, channels=channels)
    data = assign_roles(data, target, conditions, channels, group)
    expert = [choose(name, map(str, data.columns), "column") for name in expert]
    tasks = [
        make_task(data, name, folds=folds, n_folds=n_folds, seed=seed)
        for name in _in_order_given(data.having("target"), target)
    ]
    if simulated is not None:
        tasks = [with_simulated(task, dataset_of(simulated)) for task in tasks]
    tasks = [without_stray_zeros(task, chosen.target_scale) for task in tasks]
    wants_extras = chosen.extras if extras is None else extras
    evaluations, parts = {}, {}
    for task in tasks:
        batches = checks.batch_folds(task, batch) if wants_extras or batch is not None else None
        reference = _reference_features(task, chosen, expert)
        held = hold_out(estimator, task)
        training, y = task.training()
        fitted, domain = train(chosen, seed, training, y)
        task = task.as_fitted(is_log := fitted.is_log_)
        calibration = Calibration.learn(task.y, held.predicted, held.spread, task.groups, is_log)
        error = task.error(held.predicted)
        found = Evaluation(
            task=task,
            predicted=held.predicted,
            bounds=held_out_bounds(task, held, coverage),
            coverage_asked=coverage,
            thresholds=threshold_curve(task, held),
            baseline_predictions=_baselines(estimator, task, seed)
            if baselines
            else {"mean": task.naive_predictions},
            doubtful_labels=checks.doubtful_labels(task, held.predicted, held.spread),
            reference_features=reference,
            batch=checks.batch_score(estimator, task, *batches) if batches else None,
            learning_curve=checks.learning_curve(estimator, task, error, seed)
            if wants_extras
            else None,
            compact_rmse=_compact_rmse(task, seed) if wants_extras else None,
            assumptions=_assumptions(task, fitted, calibration, coverage),
        )
        if found.has_shuffled_skill:
            drift, notes = check_drift(estimator, task, held.predicted)
            found = replace(found, drift=drift, assumptions=[*found.assumptions, *notes])
        evaluations[task.target] = found
        parts[task.target] = TargetModel(
            task.target,
            training,
            y,
            fitted,
            domain,
            calibration,
            found.verdict,
            found.has_skill,
        )
    return Result(Model(chosen, seed, parts), evaluations)


def _in_order_given(targets: list[str], given: str | Sequence[str] | None) -> list[str]:
    if given is None or isinstance(given, str | int):
        return targets
    return list(dict.fromkeys(choose(name, targets, "target") for name in given))


def _baselines(estimator: RecipeRegressor, task: Task, seed: int) -> dict[str, Array]:
    """None of them sees a simulated sample."""
    measured = replace(task, simulated=None)
    rivals = baseline_predictions(measured, seed)
    if task.simulated:
        rivals["measured_alone"] = hold_out(estimator, measured, "Measured alone").predicted
    return rivals


def _assumptions(
    task: Task, fitted: RecipeRegressor, calibration: Calibration, coverage: float
) -> list[Assumption]:
    found = [*faults_of(task), *task.assumptions, *fitted.assumptions_]
    if not calibration.supports(coverage):
        message = (
            f"There are too few independent samples for {coverage:.0%} intervals. "
            "They reach to the largest error seen, and may cover less."
        )
        found.append(Assumption("validation", message))
    return list(dict.fromkeys(found))


def _compact_rmse(task: Task, seed: int) -> float | None:
    if not task.data.having("channel") or (recipe := recipe_for("compact")) is None:
        return None
    compact = recipe.build(seed)
    return task.error(hold_out(compact, task, "Compact model").predicted)


def _reference_features(task: Task, recipe: Recipe, columns: Sequence[str]) -> pd.DataFrame:
    """The expert's features, for the report alone: the named columns, or else the recipe's."""
    if columns:
        return pd.DataFrame({name: numbers_in(task.data, name, empty_ok=True) for name in columns})
    step = recipe.build_reference()
    if step is None:
        return pd.DataFrame()
    try:
        found = numbers_of(step.measure_while_fitting(Inputs().fit_transform(task.data), None))
    except InputError:  # The expert's windows belong to another material or modality.
        return pd.DataFrame()
    return found.loc[:, found.notna().mean() > 0.5].reset_index(drop=True)
